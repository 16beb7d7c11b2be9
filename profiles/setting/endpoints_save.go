package setting

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/providers"
	"nullray/profiles/userfile"
	"nullray/sandbox/safefile"
)

// SaveEndpoint makes the endpoint the user's choice in the env file, which gets
// mode 0600. The file's other lines stay.
func (s *Settings) SaveEndpoint(e providers.Endpoint) error {
	if s.Dirs.Config == "" {
		return errors.New("there is no config folder to store it in; set HOME")
	}
	pairs := [][2]string{{ProviderID.Name, e.Provider.ID}, {Model.Name, e.Model}, {e.Provider.KeyVars[0], e.Key}}
	if e.Provider.BaseVar != "" && e.Base != e.Provider.Base {
		pairs = append(pairs, [2]string{e.Provider.BaseVar, e.Base})
	}
	text, err := userfile.ReadText(s.Dirs.EnvFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	replaced := []string{BaseURL.Name, APIKey.Name, KeyCommand.Name, e.Provider.BaseVar, e.Provider.TokenVar}
	if e.Headers == "" {
		replaced = append(replaced, Headers.Name, e.Provider.HeadersVar)
	}
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		name, value, _ := s.parseEnvLine(strings.TrimSpace(line))
		at := slices.IndexFunc(pairs, func(pair [2]string) bool { return pair[0] == name })
		switch {
		case at >= 0 && (at < 2 || pairs[at][1] == value):
			continue
		// An earlier key or endpoint is kept, but must not pass to the new provider.
		case at >= 0, name != "" && slices.Contains(replaced, name):
			line = "# before /setup: " + line
		}
		lines = append(lines, line)
	}
	for _, pair := range pairs {
		if strings.ContainsAny(pair[1], "'\\\n") {
			return fmt.Errorf("%s has a quote or a backslash; write it in %s yourself", pair[0], s.Dirs.EnvFile())
		}
		if pair[1] != "" {
			lines = append(lines, pair[0]+"='"+pair[1]+"'")
		}
	}
	return replacePrivate(s.Dirs.EnvFile(), strings.Join(lines, "\n")+"\n")
}

// replacePrivate writes through a symlink, as into a folder of dotfiles.
func replacePrivate(path, text string) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return safefile.Replace(path, []byte(text), 0o600)
}
