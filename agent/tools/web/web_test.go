package web

import (
	"strings"
	"testing"
	"unicode/utf8"

	"nullray/profiles/extensions"
)

// Each answer has the shape that the service's documentation or clients give.
func TestEachBuiltinReadsItsAnswer(t *testing.T) {
	const item = `"title":"T","url":"https://example.com/",`
	all, _ := extensions.BuiltinBackends()
	for id, body := range map[string]string{
		"searxng":     `{"results":[{` + item + `"content":"S"}]}`,
		"tavily":      `{"results":[{` + item + `"content":"S"}]}`,
		"brave":       `{"web":{"results":[{` + item + `"description":"<strong>S</strong>"}]}}`,
		"exa":         `{"results":[{` + item + `"text":"S"}]}`,
		"kagi":        `{"data":{"search":[{` + item + `"snippet":"S"}]}}`,
		"kagi-enrich": `{"data":[{"t":0,` + item + `"snippet":"S"},{"t":1,"list":["related"]}]}`,
		"parallel":    `{"results":[{` + item + `"excerpts":["S","more"]}]}`,
		"tinyfish":    `{"results":[{` + item + `"snippet":"S"}]}`,
		"mojeek":      `{"response":{"results":[{` + item + `"desc":"S"}]}}`,
		"marginalia":  `{"results":[{` + item + `"description":"S"}]}`,
		"firecrawl":   `{"data":{"web":[{` + item + `"description":"S"}]}}`,
		"opensearch":  `<rss><channel><item><title>T</title><link>https://example.com/</link><description>S</description></item></channel></rss>`,
	} {
		hits, err := readHits(all[id].Reading, []byte(body))
		if err != nil || len(hits) != 1 || hits[0].title+hits[0].url+hits[0].snippet != "Thttps://example.com/S" {
			t.Errorf("%s: %v %v", id, hits, err)
		}
	}
	for _, place := range []string{`"repo":"o/r","path":"a.go"`, `"repo":{"raw":"o/r"},"path":{"raw":"a.go"}`} {
		hits, err := readHits(all["grepapp"].Reading, []byte(`{"hits":{"hits":[{`+place+`,"content":{"snippet":"<pre>a &lt; <mark>b</mark></pre>"}}]}}`))
		if err != nil || hits[0].url != "https://github.com/o/r/blob/HEAD/a.go" || hits[0].snippet != "a < b" {
			t.Errorf("grepapp: %v %v", hits, err)
		}
	}
}

// Brave leaves "web" out of an answer that has no results.
func TestNoResultsAreNoFault(t *testing.T) {
	all, _ := extensions.BuiltinBackends()
	if hits, err := readHits(all["brave"].Reading, []byte(`{"type":"search","query":{}}`)); err != nil || hits != nil {
		t.Errorf("%v %v", hits, err)
	}
}

func TestADescriptionMayListSeveralRoles(t *testing.T) {
	u, err := readDescription([]byte(`<d><Url type="application/rss+xml" rel="self" template="a"/><Url type="application/rss+xml" rel="collection results" template="b"/></d>`))
	if err != nil || u.Template != "b" {
		t.Errorf("%v %v", u, err)
	}
}

func TestAPageCannotSwellWithoutBound(t *testing.T) {
	for name, body := range map[string]string{
		"nested": strings.Repeat("<blockquote><ul><li>", 50_000) + "x",
		"spans":  "<table>" + strings.Repeat(`<tr><td colspan="99999999" rowspan="99999999">x`, 50),
	} {
		if text, _ := (page{ContentType: "text/html", Body: []byte(body)}).markdown(); len(text) > 10_000 {
			t.Errorf("%s: %d bytes", name, len(text))
		}
	}
}

func TestAPageWithUnclosedTagsKeepsItsText(t *testing.T) {
	text, err := page{ContentType: "text/html", Body: []byte(strings.Repeat("<div>row", 600) + "<p>last")}.markdown()
	if err != nil || !strings.HasSuffix(text, "row row last") {
		t.Errorf("got %.40q, %v", text, err)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(`[{"title":"a\nb","url":"https://example.com/a\u0020b"},{"url":"javascript:x"}]`)
	f.Add(`<feed><entry><link href="http://a/"/></entry></feed>`)
	f.Add("\xff\xfe<\x00p\x00>\x00")
	f.Fuzz(func(t *testing.T, body string) {
		for _, format := range []string{extensions.AnswerJSON, extensions.AnswerFeed} {
			hits, _ := readHits(extensions.Reading{Format: format}, []byte(body))
			for _, h := range hits {
				if !strings.HasPrefix(h.url, "http") || strings.Contains(h.title+h.url+h.snippet, "\n") {
					t.Errorf("%q", h)
				}
			}
		}
		if text, _ := (page{ContentType: "text/html", Body: []byte(body)}).markdown(); !utf8.ValidString(text) {
			t.Errorf("%q", text)
		}
	})
}
