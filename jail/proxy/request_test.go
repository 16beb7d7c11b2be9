package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"nullray/profiles/setting"
)

func admits(t testing.TB, rule string, r *http.Request) bool {
	parsed, err := setting.ParseRule(rule)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Admits(asJudged(r))
}

func TestPathsAreJudgedAsServersReadThem(t *testing.T) {
	for want, targets := range map[bool]string{
		true: "/v1/search /v1/search/ /v1/search?q=../x /v1/%73earch /v1/search/@scope%2fname /v1/search/a..b /v1/search/100%25",
		false: `/ /v1 /v1/searchx /v1/Search /v1//search /v1%2fsearch /v1/search%2f /v1/search/../admin /v1/search/%2e%2e/admin /v1/search/..%2fadmin
			/v1/search/%252e%252e%252fadmin /v1/search/..;/admin /v1/search/..%5cadmin /v1/search/%c0%ae%c0%ae/admin /v1/search/.%09./admin
			/v1/search/..%20/admin /v1/search/%ef%bc%8e%ef%bc%8e/admin /v1/search/%25%32%65./admin /v1/search;x/../admin /v1/search?_method=DELETE`,
	} {
		for target := range strings.FieldsSeq(targets) {
			if admits(t, "POST a.example/v1/search", httptest.NewRequest(http.MethodPost, target, nil)) != want {
				t.Errorf("%s: admitted is not %t", target, want)
			}
		}
	}
}

func pktLines(lines ...string) (body string) {
	for _, line := range lines {
		body += fmt.Sprintf("%04x%s\n", len(line)+5, line)
	}
	return body + "0000"
}

func gzipped(text string) string {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, text)
	_ = packer.Close()
	return packed.String()
}

func TestWhatCountsAsADownload(t *testing.T) {
	const git, fetch = "Content-Type: application/x-git-upload-pack-request", "/r.git/git-upload-pack"
	want := "want " + strings.Repeat("a", 40)
	for _, c := range []struct {
		method, target, headers, body string
		download                      bool
	}{
		{"GET", "/", "", "", true},
		{"HEAD", "/", "", "", true},
		{"GET", "/", "", "data", false},
		{"GET", "/", "X_HTTP_Method_Override: PUT", "", false},
		{"GET", "/", "Upgrade: websocket", "", false},
		{"PUT", "/", "", "", false},
		{"POST", fetch, git, pktLines("command=fetch", "agent=git/2.39", want, "done"), true},
		{"POST", fetch, git, pktLines(want + " multi_ack_detailed side-band-64k agent=git/2.39"), true},
		{"POST", fetch, git + "\nContent-Encoding: gzip", gzipped(pktLines(want)), true},
		{"POST", fetch, git + "\nContent-Encoding: gzip", gzipped(pktLines(want)) + "a file", false},
		{"POST", fetch, git, pktLines(want, "the text of a file"), false},
		{"POST", fetch, git, pktLines(want) + "a file", false},
		{"POST", "/r.git/git-receive-pack", git, pktLines(want), false},
	} {
		r := httptest.NewRequest(c.method, c.target, strings.NewReader(c.body))
		if c.body == "" {
			r.Body = http.NoBody
		}
		for line := range strings.Lines(c.headers) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
			r.Header.Set(name, value)
		}
		if admits(t, "GET a.example", r) != c.download {
			t.Errorf("%+v is judged otherwise", c)
		}
		if left, _ := io.ReadAll(r.Body); string(left) != c.body {
			t.Errorf("%+v lost its body", c)
		}
	}
}

// However often a server decodes an admitted path, and whichever slashes it knows, that stays below the rule's.
func FuzzPathRule(f *testing.F) {
	for _, seed := range []string{"/v1/search/a", "/v1/search/%252e./x", `/v1/search/..\x`, "/v1/search/..;a/x", "/v1/%73earch//x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		address, err := url.ParseRequestURI(target)
		if err != nil || !admits(t, "GET a.example/v1/search", &http.Request{Method: http.MethodGet, URL: address}) {
			return
		}
		read := address.EscapedPath()
		for range 4 {
			read, err = url.PathUnescape(read)
			if err != nil {
				return
			}
			for _, variant := range []string{read, strings.ReplaceAll(read, `\`, "/"), strings.ReplaceAll(read, ";", "/")} {
				if cleaned := path.Clean(variant); !strings.HasPrefix(cleaned+"/", "/v1/search/") && !strings.Contains(read, ";..") {
					t.Fatalf("%q is admitted, and can be read as %q", target, cleaned)
				}
			}
		}
	})
}

func FuzzFetchLines(f *testing.F) {
	f.Add([]byte(pktLines("command=ls-refs", "peel", "ref-prefix HEAD")))
	f.Fuzz(func(t *testing.T, body []byte) {
		if onlyFetchLines(body) && bytes.ContainsAny(body, "\x00\r") {
			t.Fatalf("%q passes for git's", body)
		}
	})
}
