package proxy

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"nullray/profiles/setting"
)

// redirectingHeaders have frameworks and front ends take a request for another.
var redirectingHeaders = []string{
	"x-http-method-override", "x-http-method", "x-method-override", "x-original-method",
	"x-original-url", "x-original-uri", "x-rewrite-url", "x-forwarded-uri", "x-forwarded-prefix", "x-host", "x-forwarded-server",
}

// asJudged gives a request as its server will read it. It may read the body, and then replaces it.
func asJudged(r *http.Request) setting.Request {
	judged := setting.Request{Method: r.Method, Path: plainPath(r.URL.EscapedPath())}
	onlyAsks := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case redirects(r):
		judged.Method += " with an override"
	case r.Header.Get("Upgrade") != "":
		judged.Method += " with an upgrade"
	case onlyAsks && r.Body != nil && r.Body != http.NoBody:
		judged.Method += " with a body"
	default:
		judged.GitFetch = isGitFetch(r)
	}
	return judged
}

func redirects(r *http.Request) bool {
	for name := range r.Header {
		// CGI and its heirs cannot tell "_" from "-".
		if slices.Contains(redirectingHeaders, strings.ReplaceAll(strings.ToLower(name), "_", "-")) {
			return true
		}
	}
	return slices.ContainsFunc(strings.FieldsFunc(unescapeFully(r.URL.RawQuery), func(c rune) bool { return c == '&' || c == ';' }),
		func(pair string) bool { return strings.HasPrefix(strings.ToLower(pair), "_method=") })
}

// plainPath spells a path as rules do. It gives "" for one that some server may take out of the
// folder that it seems to be in: they differ on backslashes, on ";", and on how often they decode.
func plainPath(escaped string) string {
	decoded := unescapeFully(escaped)
	if !utf8.ValidString(decoded) || strings.ContainsFunc(decoded, isConfusing) {
		return ""
	}
	for segment := range strings.FieldsFuncSeq(decoded, func(c rune) bool { return c == '/' || c == '\\' }) {
		name := segment[:strings.IndexAny(segment+";", ";?#")]
		if strings.Contains(name, "..") && strings.Trim(name, ". ") == "" {
			return ""
		}
	}
	segments := strings.Split(escaped, "/")
	for i, segment := range segments {
		once, err := url.PathUnescape(segment)
		if err != nil {
			return ""
		}
		segments[i] = url.PathEscape(once)
	}
	return "/" + strings.Join(segments[1:], "/")
}

// isConfusing marks controls, and the characters that Unicode's normal forms turn into dots and slashes.
func isConfusing(c rune) bool {
	return unicode.IsControl(c) || strings.ContainsRune("\u2024\u2025\u2026\ufe30\ufe52\ufe68\uff0e\uff0f\uff3c", c)
}

// unescapeFully decodes until no escape is left, in one pass. What is no escape stays as it is.
func unescapeFully(text string) string {
	decoded := make([]byte, 0, len(text))
	for i := range len(text) {
		decoded = append(decoded, text[i])
		for len(decoded) >= 3 && decoded[len(decoded)-3] == '%' {
			character, err := url.PathUnescape(string(decoded[len(decoded)-3:]))
			if err != nil {
				break
			}
			decoded = append(decoded[:len(decoded)-3], character...)
		}
	}
	return string(decoded)
}
