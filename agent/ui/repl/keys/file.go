package keys

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"nullray/profiles/setting"
)

// Parse reads the text of keys.ini. A preset that is given wins over the
// file's. name is for errors.
func Parse(name, text string, preset setting.KeyPreset) (*Map, error) {
	var file keyFile
	for i, line := range strings.Split(text, "\n") {
		if err := file.read(line); err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", name, i+1, err)
		}
	}
	m := Preset(cmp.Or(preset, file.preset, setting.KeysDefault))
	for _, binding := range file.bindings {
		m.bind(binding.Action, binding.Keys)
	}
	if m.Key(Submit) == "" {
		return nil, fmt.Errorf("%s: no key is left to send a message; add a line such as submit=ctrl-s", name)
	}
	return m, nil
}

type keyFile struct {
	preset   setting.KeyPreset
	bindings []Binding
}

// read takes one line at a time, since the library does not report line numbers.
func (f *keyFile) read(line string) error {
	if strings.TrimSpace(line) == "" {
		return nil
	}
	parsed, err := ini.LoadSources(ini.LoadOptions{Insensitive: true, IgnoreContinuation: true}, []byte(line))
	if err != nil {
		return errors.New("write action=key, such as help=f1")
	}
	for _, pair := range parsed.Section("").Keys() {
		if err := f.set(strings.ReplaceAll(pair.Name(), "-", "_"), pair.Value()); err != nil {
			return err
		}
	}
	return nil
}

func (f *keyFile) set(name, value string) (err error) {
	if name == "preset" {
		f.preset, err = setting.Keys.Parse(value)
		if err != nil {
			return fmt.Errorf("preset %q: %w", value, err)
		}
		return nil
	}
	var actions []string
	for _, row := range table {
		actions = append(actions, string(row.action))
	}
	if !slices.Contains(actions, name) {
		return fmt.Errorf("%q is not an action%s", name, cmp.Or(setting.DidYouMean(name, actions), "; the manual lists them"))
	}
	binding := Binding{Action: Action(name)}
	for word := range strings.SplitSeq(value, ",") {
		word = strings.ToLower(strings.Join(strings.Fields(word), ""))
		if word == "none" || word == "" {
			continue
		}
		key, err := parseKey(word)
		if err != nil {
			return err
		}
		for _, earlier := range f.bindings {
			if earlier.Action != binding.Action && slices.Contains(earlier.Keys, key) {
				return fmt.Errorf("%s is already given to %s; choose another key", key, earlier.Action)
			}
		}
		binding.Keys = append(binding.Keys, key)
	}
	f.bindings = append(f.bindings, binding)
	return nil
}

const namedKeys = "enter tab esc space backspace delete insert up down left right home end pageup pagedown " +
	"f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12"

// parseKey gives the name under which the Decoder reports a key.
func parseKey(word string) (Key, error) {
	parts := strings.Split(strings.ReplaceAll(word, "+", "-"), "-")
	base, modifiers := parts[len(parts)-1], parts[:len(parts)-1]
	base = cmp.Or(map[string]string{"escape": "esc", "return": "enter", "del": "delete", "pgup": "pageup", "pgdn": "pagedown"}[base], base)
	prefix, known := "", 0
	for _, names := range [...][]string{{"alt", "meta", "m"}, {"ctrl", "control", "c"}, {"shift", "s"}} {
		if slices.ContainsFunc(modifiers, func(given string) bool { return slices.Contains(names, given) }) {
			prefix, known = prefix+names[0]+"-", known+1
		}
	}
	character := len(base) == 1 || base == "space"
	switch key := Key(prefix + base); {
	case known != len(modifiers) || len(base) != 1 && !slices.Contains(strings.Fields(namedKeys), base):
		return "", fmt.Errorf("%q is not a key; write one such as ctrl-l, alt-enter, f2 or none", word)
	case character && (prefix == "" || prefix == "shift-"):
		return "", fmt.Errorf("%q is needed for typing; add ctrl- or alt-", word)
	default:
		// Terminals send these pairs as the same byte.
		return cmp.Or(map[Key]Key{"ctrl-h": "backspace", "ctrl-i": "tab", "ctrl-m": "enter", "ctrl-[": "esc", "alt-space": "alt- "}[key], key), nil
	}
}
