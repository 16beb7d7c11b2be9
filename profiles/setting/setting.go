// Package setting is what the user asked for: one table of settings, which flags, variables
// and the env file fill, and Resolve, which turns them into a run.
package setting

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Group is a heading in --help and the settings reference.
type Group int

// The groups, in the order in which they are shown.
const (
	GroupGeneral Group = iota
	GroupModel
	GroupAgent
	GroupPrint
	GroupReview
	GroupSessions
	GroupSandbox
	GroupTerminal
	GroupHarness
	GroupExtensions
)

// Entry is a row of the settings table. Flags, the env file, --help, completions
// and the reference all come from these rows.
type Entry struct {
	Name    string // the variable, NULLRAY_MODE; empty for a flag alone
	Flag    string // without dashes; empty for a variable alone
	Short   string
	Arg     string // the value's name in help; empty for a switch
	Bare    string // the value of the flag when it is given none
	Default string
	Help    string
	Group   Group
	Secret  bool     // never leaves the supervisor, and is never shown
	Repeat  bool     // the flag may be given again; see Repeated
	Choices []string // filled in by Choice
	// Sets makes the flag a shorthand for other settings' values.
	Sets []Assignment

	check func(string) error
	// spell gives each value one spelling: that of each item, for a list.
	spell  func(string) []string
	IsList bool
}

// Assignment gives a setting a value.
type Assignment struct {
	Entry *Entry
	Value string
}

// Key is how Settings knows the entry.
func (e *Entry) Key() string { return cmp.Or(e.Name, "--"+e.Flag) }

// Setting is an Entry with a type.
type Setting[T any] struct {
	*Entry
	parse func(string) (T, error)
}

// In gives the setting's value: the one chosen, else the default, else zero.
// Load has already refused values that do not parse.
func (s Setting[T]) In(settings *Settings) (value T) {
	if text := cmp.Or(settings.Values[s.Key()].Text, s.Default); text != "" {
		value, _ = s.parse(text)
	}
	return value
}

// Parse reads a value that the user gives later, as in a slash command.
func (s Setting[T]) Parse(text string) (T, error) { return s.parse(strings.TrimSpace(text)) }

var table []*Entry

// Table lists every entry, by group.
func Table() []*Entry {
	return slices.SortedStableFunc(slices.Values(table), func(a, b *Entry) int { return cmp.Compare(a.Group, b.Group) })
}

// Define adds a row whose values parse reads. Its error completes the sentence
// "NAME=value: ...", and says what is accepted.
func Define[T any](e Entry, parse func(string) (T, error)) Setting[T] {
	e.check = func(text string) error { _, err := parse(text); return err }
	if e.spell == nil {
		e.spell = func(text string) []string { value, _ := parse(text); return []string{fmt.Sprint(value)} }
	}
	table = append(table, &e)
	return Setting[T]{&e, parse}
}

// Text defines a free string.
func Text(e Entry) Setting[string] {
	return Define(e, func(text string) (string, error) { return text, nil })
}

// Switch defines a boolean. As a flag it takes no value.
func Switch(e Entry) Setting[bool] {
	e.Bare = "1"
	return Define(e, ParseBool)
}

// ParseBool reads 1/true/yes/on and 0/false/no/off, in any case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, errors.New("use 1, true, yes or on, or 0, false, no or off")
}

// Option is one value of a Choice, with the other names that it goes by.
type Option[T any] struct {
	Value T
	Names []string
}

// Choice defines a setting that takes one of a few names, in any case.
func Choice[T any](e Entry, options ...Option[T]) Setting[T] {
	for _, option := range options {
		e.Choices = append(e.Choices, option.Names...)
	}
	return Define(e, func(text string) (none T, err error) {
		for _, option := range options {
			if slices.ContainsFunc(option.Names, func(name string) bool { return strings.EqualFold(name, text) }) {
				return option.Value, nil
			}
		}
		return none, fmt.Errorf("use one of %s", strings.Join(e.Choices, ", "))
	})
}

// Named is an Option whose value is its first name.
func Named[T ~string](value T, aliases ...string) Option[T] {
	return Option[T]{value, append([]string{string(value)}, aliases...)}
}

// Int defines a whole number from low to high.
func Int(e Entry, low, high int) Setting[int] {
	return Define(e, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("use a whole number from %d to %d", low, high)
		}
		return n, nil
	})
}

// Float defines a number from low to high.
func Float(e Entry, low, high float64) Setting[float64] {
	return Define(e, func(text string) (float64, error) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || n < low || n > high {
			return 0, fmt.Errorf("use a number from %g to %g", low, high)
		}
		return n, nil
	})
}

// Duration defines a span: seconds, or a number with a unit such as 10m.
func Duration(e Entry) Setting[time.Duration] {
	return Define(e, func(text string) (time.Duration, error) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		span, err := time.ParseDuration(strings.ToLower(text))
		if err != nil || span < 0 {
			return 0, errors.New("use seconds, or a time such as 90s or 10m")
		}
		return span, nil
	})
}

// Size defines a count of bytes: 4096, 512M, 1.5GiB. Units are powers of 1024.
func Size(e Entry) Setting[int64] {
	return Define(e, func(text string) (int64, error) {
		number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
		scale := 1.0
		if at := strings.IndexAny(number, "KMGT"); at >= 0 && at == len(number)-1 {
			scale, number = math.Pow(1024, float64(1+strings.IndexByte("KMGT", number[at]))), number[:at]
		}
		n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || math.IsNaN(n) || n < 0 || n*scale > 1<<60 {
			return 0, errors.New("use a size such as 512M or 4G")
		}
		return int64(n * scale), nil
	})
}

// List defines comma-separated items, each of which parse reads.
func List[T any](e Entry, parse func(string) (T, error)) Setting[[]T] {
	parseAll := func(text string) (items []T, err error) {
		for part := range strings.SplitSeq(text, ",") {
			part = strings.TrimSpace(part)
			if part == "" {
				continue
			}
			item, err := parse(part)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}
	e.IsList = true
	e.spell = func(text string) (spellings []string) {
		items, _ := parseAll(text)
		for _, item := range items {
			spellings = append(spellings, fmt.Sprint(item))
		}
		return spellings
	}
	return Define(e, parseAll)
}

// Repeated defines a flag that may be given many times.
func Repeated(e Entry) Setting[[]string] {
	e.Repeat = true
	return Define(e, func(text string) ([]string, error) { return strings.Split(text, repeatSeparator), nil })
}

// No argument can hold a NUL, so it joins a repeated flag's values.
const repeatSeparator = "\x00"
