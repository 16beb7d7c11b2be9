package setting

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Source is where a value came from. A higher one wins.
type Source int

// The sources, weakest first.
const (
	Unset Source = iota
	Adopted
	ByPolicy // the first value that PolicyFile permits, where it does not permit the default
	EnvFile
	Environment
	Flag
)

func (s Source) String() string {
	return [...]string{"default", "adopted", PolicyFile, "env file", "environment", "flag"}[s]
}

// Value is a variable's text and its origin.
type Value struct {
	Text   string
	Source Source
}

// Settings is every variable in force. In the supervisor that includes the whole
// environment and so the keys; the jails get Public. Once loaded it is copied, never changed.
type Settings struct {
	Values map[string]Value
	Dirs   Dirs
	// Args is what follows the flags.
	Args []string
	// Warnings are lines for stderr, such as a misspelt variable.
	Warnings []string
	Bounds   Bounds

	keys     []string       // see WithKeys
	envLines map[string]int // where the env file sets each variable
	filed    *Settings      // the env file alone, with what stronger sources override
}

// Load resolves flags, then environ, then the env file, and checks every value.
func Load(args, environ []string) (*Settings, error) {
	s := &Settings{Values: make(map[string]Value, len(environ))}
	for _, pair := range environ {
		name, text, _ := strings.Cut(pair, "=")
		s.offer(name, text, Environment)
	}
	s.Dirs = findDirs(s)
	if err := s.parseFlags(args); err != nil {
		return nil, err
	}
	if err := s.readEnvFile(); err != nil {
		return nil, err
	}
	return s, s.check()
}

// offer sets a variable unless a stronger source has. Empty text sets nothing.
func (s *Settings) offer(name, text string, source Source) {
	if source != Flag {
		text = strings.TrimSpace(text)
	}
	if text != "" && s.Values[name].Source <= source {
		s.Values[name] = Value{text, source}
	}
}

// Var gives any variable by name, such as a provider's key.
func (s *Settings) Var(name string) string { return s.Values[name].Text }

// Has reports whether the user chose a value for the entry.
func (s *Settings) Has(e *Entry) bool { return s.Values[e.Key()].Source != Unset }

// With is a copy in which the entry has another value, as if given by flag.
func (s *Settings) With(e *Entry, text string) (*Settings, error) {
	changed := s.clone()
	delete(changed.Values, e.Key())
	changed.offer(e.Key(), strings.TrimSpace(text), Flag)
	return changed, changed.checkEntry(e)
}

// WithModel is a copy with the provider and the model that were found, where the user chose none.
// Unless keepModel, the user's model goes first.
func (s *Settings) WithModel(found ModelRef, keepModel bool) *Settings {
	changed := s.clone()
	if !keepModel {
		delete(changed.Values, Model.Name)
	}
	changed.offer(ProviderID.Name, found.Provider, Adopted)
	changed.offer(Model.Name, found.Model, Adopted)
	return changed
}

// WithVar is a copy in which a variable that is not set has this value.
func (s *Settings) WithVar(name, text string) *Settings {
	changed := s.clone()
	changed.offer(name, text, Adopted)
	return changed
}

func (s *Settings) clone() *Settings {
	copied := *s
	copied.Values = maps.Clone(s.Values)
	return &copied
}

// Public is the copy that a jailed process may hold: the table without its secrets.
func (s *Settings) Public() *Settings {
	public := &Settings{Values: map[string]Value{}, Dirs: s.Dirs, Args: s.Args, Bounds: s.Bounds}
	for _, e := range table {
		if s.Has(e) && !e.Secret {
			public.Values[e.Key()] = s.Values[e.Key()]
		}
	}
	return public
}

func (s *Settings) check() error {
	known := make(map[string]bool, len(table))
	for _, e := range table {
		known[e.Name] = true
		if err := s.checkEntry(e); err != nil {
			return err
		}
	}
	for name := range s.Values {
		if strings.HasPrefix(name, Prefix) && !known[name] {
			s.Warnings = append(s.Warnings, name+" is not a setting"+DidYouMean(name, slices.Sorted(maps.Keys(known))))
		}
	}
	slices.Sort(s.Warnings)
	return nil
}

// Prefix starts the name of every variable in the table.
const Prefix = "NULLRAY_"

func (s *Settings) checkEntry(e *Entry) error {
	value := s.Values[e.Key()]
	if value.Source == Unset {
		return nil
	}
	err := e.check(value.Text)
	switch {
	case err == nil:
		return nil
	case e.Secret:
		return fmt.Errorf("%s: %w", e.Key(), err)
	case value.Source == Flag && e.Flag != "":
		return fmt.Errorf("--%s %q: %w", e.Flag, value.Text, err)
	case value.Source == EnvFile:
		return fmt.Errorf("%s:%d: %s=%q: %w", s.Dirs.EnvFile(), s.envLines[e.Name], e.Name, value.Text, err)
	}
	return fmt.Errorf("%s=%q: %w", e.Name, value.Text, err)
}
