package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"nullray/agent/internal/shorten"
	"nullray/profiles/extensions"
)

const (
	maxTitle   = 200
	maxSnippet = 500
	maxURL     = 2000
)

type hit struct {
	title, url, snippet string
	from                []string // the backends that gave it
}

// readHits gives a backend's results that have a web address, each on one line.
func readHits(r extensions.Reading, body []byte) (hits []hit, err error) {
	read := readJSON
	if r.Format != extensions.AnswerJSON {
		read, r.HTML = readFeed, true
	}
	found, err := read(r, body)
	for _, h := range found {
		address, err := url.Parse(strings.TrimSpace(h.url))
		if err != nil || !extensions.IsWebURL(address) || len(h.url) > maxURL {
			continue
		}
		if r.HTML {
			h.title, h.snippet = stripMarkup(h.title), stripMarkup(h.snippet)
		}
		hits = append(hits, hit{cmp.Or(shorten.Line(h.title, maxTitle), address.Host), address.String(), shorten.Line(h.snippet, maxSnippet), []string{r.ID}})
	}
	if len(found) > 0 && len(hits) == 0 {
		return nil, errors.New(`none of its results has a URL; the user can check its "map"`)
	}
	return hits, err
}

func readJSON(r extensions.Reading, body []byte) (hits []hit, err error) {
	if !json.Valid(body) {
		return nil, fmt.Errorf("its answer is not JSON: %s", shorten.Line(stripMarkup(string(body)), 200))
	}
	results := gjson.GetBytes(body, cmp.Or(r.ResultsPath, "@this"))
	if !results.IsArray() {
		return nil, fmt.Errorf("its answer has no list at %q: %s", r.ResultsPath, shorten.Line(string(body), 200))
	}
	results.ForEach(func(_, result gjson.Result) bool {
		hits = append(hits, hit{
			title: pick(result, cmp.Or(r.Map.Title, "title")), url: pick(result, cmp.Or(r.Map.URL, "url")),
			snippet: pick(result, cmp.Or(r.Map.Snippet, "snippet")),
		})
		return len(hits) < 10*maxCount
	})
	return hits, nil
}

// pick reads a path, or fills a text that has paths in braces.
func pick(result gjson.Result, mapping string) string {
	if !strings.Contains(mapping, "{") {
		return result.Get(mapping).String()
	}
	return fillBraces(mapping, func(path string) string { return result.Get(path).String() })
}

func fillBraces(template string, value func(name string) string) string {
	var text strings.Builder
	for {
		before, rest, _ := strings.Cut(template, "{")
		name, after, found := strings.Cut(rest, "}")
		if !found {
			return text.String() + template
		}
		text.WriteString(before + value(name))
		template = after
	}
}

func decodeXML[T any](body []byte) (value T, err error) {
	decoder := xml.NewDecoder(bytes.NewReader(body))
	decoder.CharsetReader, decoder.Entity = charset.NewReaderLabel, xml.HTMLEntity
	err = decoder.Decode(&value)
	return value, err
}

// feedItem is an item of RSS or an entry of Atom.
type feedItem struct {
	Title string `xml:"title"`
	Links []struct {
		Text string `xml:",chardata"`
		Href string `xml:"href,attr"`
		Rel  string `xml:"rel,attr"`
	} `xml:"link"`
	Description string `xml:"description"`
	Summary     string `xml:"summary"`
	Content     string `xml:"content"`
}

func readFeed(_ extensions.Reading, body []byte) (hits []hit, err error) {
	feed, err := decodeXML[struct {
		XMLName xml.Name
		Items   []feedItem `xml:"channel>item"`
		Entries []feedItem `xml:"entry"`
	}](body)
	if err != nil || feed.XMLName.Local != "rss" && feed.XMLName.Local != "feed" {
		return nil, fmt.Errorf("its answer is not RSS or Atom: %s", shorten.Line(stripMarkup(string(body)), 200))
	}
	for _, item := range slices.Concat(feed.Items, feed.Entries) {
		h := hit{title: item.Title, snippet: cmp.Or(item.Description, item.Summary, item.Content)}
		for _, link := range item.Links {
			if link.Rel == "" || link.Rel == "alternate" {
				h.url = cmp.Or(h.url, link.Href, link.Text)
			}
		}
		hits = append(hits, h)
	}
	return hits, nil
}

// openSearchURL is a Url element of an OpenSearch description.
type openSearchURL struct {
	Type        string `xml:"type,attr"`
	Rel         string `xml:"rel,attr"`
	Template    string `xml:"template,attr"`
	IndexOffset string `xml:"indexOffset,attr"`
	PageOffset  string `xml:"pageOffset,attr"`
}

func readDescription(body []byte) (openSearchURL, error) {
	description, _ := decodeXML[struct {
		URLs []openSearchURL `xml:"Url"`
	}](body)
	for _, u := range description.URLs {
		isFeed := strings.Contains(u.Type, "rss") || strings.Contains(u.Type, "atom")
		if isFeed && u.Template != "" && slices.Contains(strings.Fields(cmp.Or(u.Rel, "results")), "results") {
			return u, nil
		}
	}
	return openSearchURL{}, errors.New("its URL gives no OpenSearch description that offers RSS or Atom")
}

func (u openSearchURL) fill(query extensions.Query) string {
	values := map[string]string{
		"searchTerms": strings.ReplaceAll(url.QueryEscape(query.Text), "+", "%20"), "count": strconv.Itoa(query.Limit),
		"startIndex": cmp.Or(u.IndexOffset, "1"), "startPage": cmp.Or(u.PageOffset, "1"),
		"language": "*", "inputEncoding": "UTF-8", "outputEncoding": "UTF-8",
	}
	return fillBraces(u.Template, func(name string) string { return values[strings.TrimSuffix(name, "?")] })
}

// stripMarkup gives the text of a piece of HTML.
func stripMarkup(markup string) string {
	var text strings.Builder
	for tokens := html.NewTokenizer(strings.NewReader(markup)); ; {
		switch tokens.Next() {
		case html.ErrorToken:
			return text.String()
		case html.TextToken:
			text.Write(tokens.Text())
		default:
			if tag, _ := tokens.TagName(); slices.Contains([]string{"br", "p", "div", "td", "li", "title"}, string(tag)) {
				text.WriteByte(' ')
			}
		}
	}
}
