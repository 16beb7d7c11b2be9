package extensions

import (
	"cmp"
	_ "embed" // for the builtin backends
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox/inspect"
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

	Chosen  bool `json:"-"` // a file names it
	Project bool `json:"-"` // that file is the project's
}

// Backends is the backends by id.
type Backends map[string]Backend

// BuiltinBackends gives those that nullray knows.
func BuiltinBackends() (Backends, error) {
	var all Backends
	err := json.Unmarshal([]byte(builtinBackends), &all)
	for id, b := range all {
		all[id] = b.Completed(id)
	}
	return all, err
}

// Completed has the defaults filled in.
func (b Backend) Completed(id string) Backend {
	for _, field := range []*string{&b.Kind, &b.Scope, &b.Format, &b.Method, &b.URL, &b.ResultsPath, &b.Map.Title, &b.Map.URL, &b.Map.Snippet, &b.Map.Content} {
		*field = strings.TrimSpace(*field)
	}
	b.ID = id
	b.Kind = strings.ToLower(cmp.Or(b.Kind, KindSearch))
	b.Scope = strings.ToLower(cmp.Or(b.Scope, "web"))
	b.Format = strings.ToLower(cmp.Or(b.Format, AnswerJSON))
	b.Method = strings.ToUpper(b.Method)
	return b
}

// BackendsFile is the inspector's job of parsing a file of backends. It gives those that the file sets.
const BackendsFile inspect.Job[Source, Backends] = SearchFile

// Add takes in the user's file, and after that a project's, which replaces none of the user's backends.
func (all Backends) Add(name, text string, project bool) error {
	added, err := BackendsFile.Parse(Source{Name: name, Text: text, Project: project})
	for id, b := range added {
		if !project || !all[id].Chosen {
			b.Chosen, b.Project = true, project
			all[id] = b
		}
	}
	return err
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
		!named && !b.Chosen && len(variablesIn(b.texts()...)) == 0:
		return errors.New("it is not in " + setting.SearchBackend.Name)
	case b.Project:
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
