package extensions

import (
	"cmp"
	_ "embed" // for the builtin backends
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
)

//go:embed search_providers.json
var builtinBackends string

// SearchFile is the name of the user's and the project's list of backends.
const SearchFile = "search_providers.json"

// The kinds of backend, and the formats of their answers.
const (
	KindSearch = "search"
	KindFetch  = "fetch"

	AnswerJSON       = "json"
	AnswerFeed       = "feed"
	AnswerOpenSearch = "opensearch"
)

// Reading is what the agent knows of a backend: how to read its answers.
type Reading struct {
	ID          string `json:"-"`
	Kind        string
	Scope       string
	Format      string
	ResultsPath string `json:"results_path"`
	Map         struct{ Title, URL, Snippet, Content string }
	HTML        bool // titles and snippets have markup
}

// Backend is an entry of search_providers.json. It may hold keys, so it stays in the supervisor.
type Backend struct {
	Reading
	Method   string
	URL      string
	Headers  map[string]string
	Body     json.RawMessage
	Disabled bool

	chosen  bool // the user named it
	project bool
}

// Backends is the backends by id.
type Backends map[string]Backend

// BuiltinBackends gives those that nullray knows.
func BuiltinBackends() (Backends, error) {
	var all Backends
	err := json.Unmarshal([]byte(builtinBackends), &all)
	for id, b := range all {
		all[id] = b.completed(id)
	}
	return all, err
}

func (b Backend) completed(id string) Backend {
	for _, field := range []*string{&b.Kind, &b.Scope, &b.Format, &b.Method, &b.URL, &b.ResultsPath, &b.Map.Title, &b.Map.URL, &b.Map.Snippet, &b.Map.Content} {
		*field = strings.TrimSpace(*field)
	}
	b.ID, b.Kind, b.Scope = id, strings.ToLower(cmp.Or(b.Kind, KindSearch)), strings.ToLower(cmp.Or(b.Scope, "web"))
	b.Format, b.Method = strings.ToLower(cmp.Or(b.Format, AnswerJSON)), strings.ToUpper(b.Method)
	return b
}

// Add reads a file. The user's entries amend the builtins of the same id. A project's
// stand alone, so that no key goes where the file that was trusted does not show.
func (all Backends) Add(name, text string, project bool) error {
	if _, err := userfile.DecodeJSON[Backends](name, text, true); err != nil {
		return err
	}
	entries, _ := userfile.DecodeJSON[map[string]json.RawMessage](name, text, false)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		id := strings.ToLower(strings.TrimSpace(key))
		b := all[id]
		if project && b.chosen {
			continue
		} else if project {
			b = Backend{project: true}
		}
		err := json.Unmarshal(entries[key], &b)
		b, b.chosen = b.completed(id), true
		if err = cmp.Or(err, b.check()); err != nil {
			return userfile.LineError(name, text, key, fmt.Errorf("backend %q: %w", key, err))
		}
		all[id] = b
	}
	return nil
}

func (b Backend) check() error {
	_, authority, _ := strings.Cut(b.URL, "://")
	if strings.HasPrefix(b.URL, "${") {
		authority = b.URL
	}
	authority = authority[:strings.IndexAny(authority+"/", "/?")]
	place := map[string]string{KindSearch: placeQuery, KindFetch: placeURL}[b.Kind]
	switch {
	case b.Disabled:
	case place == "":
		return errors.New(`use the "kind" search or fetch`)
	case !slices.Contains([]string{AnswerJSON, AnswerFeed, AnswerOpenSearch}, b.Format):
		return errors.New(`use the "format" json, feed or opensearch`)
	case !slices.Contains([]string{"", "GET", "POST"}, b.Method):
		return errors.New(`use the "method" GET or POST`)
	case authority == "":
		return errors.New(`it needs a "url" that starts with http:// or https://`)
	case strings.Count(authority, "{") != strings.Count(authority, "${"):
		return errors.New("a placeholder cannot be part of the host; put it after a / or ?")
	case b.Format != AnswerOpenSearch && !strings.Contains(b.URL+string(b.Body), place):
		return fmt.Errorf("neither its url nor its body has %s", place)
	}
	return nil
}

func (b Backend) texts() []string {
	return append(slices.Collect(maps.Values(b.Headers)), b.URL, string(b.Body))
}

// Fault says why a backend is not ready. One that needs no key is ready only once the user names it.
func (b Backend) Fault(s *setting.Settings) error {
	order := setting.SearchBackend.In(s)
	named := slices.Contains(order, b.ID)
	switch {
	case b.Disabled:
		return errors.New("it is disabled in " + SearchFile)
	case b.Kind == KindSearch && !setting.Search.In(s):
		return errors.New(setting.Search.Name + " is off")
	case b.Kind == KindSearch && !named && !slices.Contains(order, setting.AutoBackend),
		!named && !b.chosen && len(variablesIn(b.texts()...)) == 0:
		return errors.New("it is not in " + setting.SearchBackend.Name)
	case b.project:
		return cmp.Or(CheckSet(s, b.texts()...), checkNoKey(s.WithProviderKeysOnly(), b.texts()...))
	}
	return CheckSet(s, b.texts()...)
}

// Keys names the variables that hold the backend's keys.
func (b Backend) Keys() []string { return keysIn(b.texts()...) }

// SearchKeys is Keys for the builtins and the user's file. It parses neither, since every run needs it.
func SearchKeys(dirs setting.Dirs) []string {
	var users string
	if dirs.Config != "" {
		users, _ = userfile.ReadText(filepath.Join(dirs.Config, SearchFile)) // its faults are told when it is parsed
	}
	return keysIn(builtinBackends, users)
}
