package extensions

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"nullray/profiles/setting"
)

// The placeholders in a backend's URL, headers and body.
const (
	PlaceQuery = "{query}"
	placeLimit = "{limit}"
	PlaceURL   = "{url}"
)

// Query is what the agent may say about a request to a backend.
type Query struct {
	Text  string
	Limit int
	// URL is the page for a fetch backend, or what an OpenSearch description names.
	URL string
}

// Request builds the request for a query, and lists the secrets that it put in.
func (b Backend) Request(s *setting.Settings, q Query) (*http.Request, []string, error) {
	header := http.Header{"Accept": {"application/json, */*;q=0.5"}}
	secrets := secretsIn(s, b.URL, string(b.Body))
	for name, value := range b.Headers {
		header.Set(name, q.fill(s, value, verbatim, url.QueryEscape))
		secrets = append(secrets, headerSecrets(s, name, value)...)
	}
	body, method := b.body(s, q, header), http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := newRequest(cmp.Or(b.Method, method), b.address(s, q), body)
	if err != nil {
		return nil, nil, err
	}
	secrets = append(secrets, URLSecrets(request.URL)...)
	for name := range header {
		request.Header[name] = header[name]
	}
	if b.Format == AnswerOpenSearch && q.URL != "" {
		named, err := request.URL.Parse(q.URL)
		if err != nil || !strings.EqualFold(named.Host, request.URL.Host) {
			return nil, nil, errors.New(`its description names another host; add a backend with that URL and the "format" feed`)
		}
		request.URL.Path = named.Path
		request.URL.RawPath = named.RawPath
		request.URL.RawQuery = named.RawQuery
	}
	return request, secrets, nil
}

func (b Backend) address(s *setting.Settings, q Query) string {
	path, query, hasQuery := strings.Cut(b.URL, "?")
	base := verbatim
	if strings.Contains(path, "}/") {
		base = func(text string) string { return strings.TrimSuffix(text, "/") }
	}
	// A dot is escaped too, so that ".." cannot climb the path.
	path = q.fill(s, path, base, func(text string) string { return strings.ReplaceAll(url.PathEscape(text), ".", "%2E") })
	if !hasQuery {
		return path
	}
	return path + "?" + q.fill(s, query, url.QueryEscape, url.QueryEscape)
}

// body is JSON, or a string that holds a template of JSON or of a form.
func (b Backend) body(s *setting.Settings, q Query, header http.Header) string {
	var template string
	if err := json.Unmarshal(b.Body, &template); err != nil {
		template = strings.ReplaceAll(string(b.Body), `"`+placeLimit+`"`, placeLimit)
	}
	if template == "" {
		return ""
	}
	kind, escape := "application/x-www-form-urlencoded", url.QueryEscape
	if strings.IndexAny(strings.TrimSpace(template), "{[") == 0 {
		kind, escape = "application/json", escapeJSON
	}
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), kind))
	return q.fill(s, template, escape, escape)
}

// fill makes one pass, so that a query which holds ${NAME} stays as it is.
func (q Query) fill(s *setting.Settings, template string, escapeVariable, escapeQuery func(string) string) string {
	before, v, after, found := cutVariable(template)
	text := strings.NewReplacer(PlaceQuery, escapeQuery(q.Text), PlaceURL, escapeQuery(q.URL), placeLimit, strconv.Itoa(q.Limit)).Replace(before)
	if !found {
		return text
	}
	return text + escapeVariable(valueOf(s, v)) + q.fill(s, after, escapeVariable, escapeQuery)
}

func verbatim(text string) string { return text }

func escapeJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}
