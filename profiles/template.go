package profiles

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// LineError names a JSON file, and the line on which a string first stands in it.
func LineError(name, text, near string, cause error) error {
	at := max(0, strings.Index(text, strconv.Quote(near)))
	return fmt.Errorf("%s: line %d: %w", name, lineAt(text, at), cause)
}

// variable is a ${NAME} or ${NAME:-default}.
type variable struct{ name, fallback string }

// cutVariable splits text around its first variable.
func cutVariable(text string) (before string, v variable, after string, found bool) {
	before, rest, _ := strings.Cut(text, "${")
	inside, after, found := strings.Cut(rest, "}")
	if !found {
		return text, v, "", false
	}
	v.name, v.fallback, _ = strings.Cut(inside, ":-")
	v.name = strings.TrimPrefix(v.name, "env:") // as editors write it
	return before, v, after, true
}

func variablesIn(texts ...string) (all []variable) {
	for _, text := range texts {
		for _, v, rest, found := cutVariable(text); found; _, v, rest, found = cutVariable(rest) {
			all = append(all, v)
		}
	}
	return all
}

func (s *Settings) valueOf(v variable) string { return cmp.Or(s.Var(v.name), v.fallback) }

// fill replaces the variables in text.
func (s *Settings) fill(text string) string {
	before, v, after, found := cutVariable(text)
	if !found {
		return text
	}
	return before + s.valueOf(v) + s.fill(after)
}

// checkSet names the first variable in the texts that has no value.
func (s *Settings) checkSet(texts ...string) error {
	for _, v := range variablesIn(texts...) {
		if s.valueOf(v) == "" && !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, v.name+":-}") }) {
			return fmt.Errorf("%s is not set", v.name)
		}
	}
	return nil
}

// checkNoKey refuses texts that would hand a provider's or search backend's key to another party.
func (s *Settings) checkNoKey(texts ...string) error {
	for _, v := range variablesIn(texts...) {
		if s.Var(v.name) != "" && s.isKey(v.name) {
			return fmt.Errorf("%s is a provider's or search backend's key, which goes to that service alone; use another key, in a variable of its own", v.name)
		}
	}
	return nil
}

// keysIn names the texts' variables, less those that only say where a service is.
func keysIn(texts ...string) (names []string) {
	for _, v := range variablesIn(texts...) {
		if !slices.ContainsFunc([]string{"_URL", "_HOST", "_PORT"}, func(suffix string) bool { return strings.HasSuffix(v.name, suffix) }) {
			names = append(names, v.name)
		}
	}
	return names
}

func (s *Settings) secretsIn(texts ...string) (values []string) {
	for _, name := range keysIn(texts...) {
		values = append(values, s.Var(name))
	}
	return values
}
