package inspector

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"nullray/profiles/setting"
)

// permittedValue is a string, or a number or a boolean as it is written.
type permittedValue string

func (v *permittedValue) UnmarshalText(text []byte) error {
	*v = permittedValue(strings.TrimSpace(string(text)))
	return nil
}

// parseBounds refuses whatever it does not know, since that may be meant to forbid something.
func parseBounds(text string) (setting.Bounds, error) {
	var file struct {
		Allow map[string][]permittedValue `toml:"allow"`
		Deny  struct {
			Rules []string `toml:"rules"`
		} `toml:"deny"`
	}
	meta, err := toml.Decode(text, &file)
	if err != nil {
		return setting.Bounds{}, err
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return setting.Bounds{}, fmt.Errorf("unknown key %q; use settings and %s under [allow], and rules under [deny]", unknown[0].String(), setting.ServersBound)
	}
	if twice := givenTwice(meta); twice != nil {
		return setting.Bounds{}, fmt.Errorf("%q is given twice; merge the two", twice.String())
	}
	bounds := setting.Bounds{Allow: map[string][]string{}, Deny: file.Deny.Rules}
	for _, key := range slices.Sorted(maps.Keys(file.Allow)) {
		values := []string{}
		for _, value := range file.Allow[key] {
			values = append(values, string(value))
		}
		name, err := checkPermitted(key, values)
		if err != nil {
			return setting.Bounds{}, fmt.Errorf("%s%s: %w", lineOfKey(text, key), key, err)
		}
		bounds.Allow[name] = values
	}
	return bounds, nil
}

// checkPermitted gives the name that a key stands for, in whichever letter case.
func checkPermitted(key string, values []string) (string, error) {
	if strings.EqualFold(key, setting.ServersBound) {
		return setting.ServersBound, nil
	}
	var names []string
	for _, entry := range setting.Table() {
		names = append(names, entry.Name)
		if key != "" && strings.EqualFold(entry.Name, key) {
			return entry.Name, checkValues(entry, values)
		}
	}
	return "", errors.New("there is no such setting" + setting.DidYouMean(key, names))
}

func checkValues(entry *setting.Entry, values []string) error {
	if len(values) == 0 && !entry.IsList {
		return errors.New("permit at least one value")
	}
	for _, value := range values {
		if err := entry.CheckValue(value); err != nil && (entry.IsList || !strings.HasSuffix(value, "*")) {
			return fmt.Errorf("%q: %w", value, err)
		}
		if entry.IsList && (value == "" || strings.Contains(value, ",")) {
			return fmt.Errorf("%q: give each item as a value of its own", value)
		}
	}
	return nil
}
