package extensions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nullray/profiles/setting"
)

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

func valueOf(s *setting.Settings, v variable) string { return cmp.Or(s.Var(v.name), v.fallback) }

// Fill replaces the variables in text.
func Fill(s *setting.Settings, text string) string {
	before, v, after, found := cutVariable(text)
	if !found {
		return text
	}
	return before + valueOf(s, v) + Fill(s, after)
}

// CheckSet names the first variable in the texts that has no value.
func CheckSet(s *setting.Settings, texts ...string) error {
	for _, v := range variablesIn(texts...) {
		if valueOf(s, v) == "" && !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, v.name+":-}") }) {
			return fmt.Errorf("%s is not set", v.name)
		}
	}
	return nil
}

// checkNoKey refuses texts that would hand a provider's or search backend's key to another party.
func checkNoKey(s *setting.Settings, texts ...string) error {
	for _, v := range variablesIn(texts...) {
		if s.Var(v.name) != "" && s.IsKey(v.name) {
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

func secretsIn(s *setting.Settings, texts ...string) (values []string) {
	for _, name := range keysIn(texts...) {
		values = append(values, s.Var(name))
	}
	return values
}
