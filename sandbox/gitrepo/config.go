package gitrepo

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"slices"
	"strings"

	"nullray/sandbox/gitconfig"
	"nullray/sandbox/safefile"
)

// A config can include itself, many times over, so files and bytes are counted and not their depth.
const (
	maxConfigFiles = 100
	// MaxConfigBytes is also the most that one file may have.
	MaxConfigBytes = 4 << 20
)

// Config is one file of settings. One that is missing has no entries.
type Config struct {
	Path    string
	Entries gitconfig.File
	// Broken means that git may read more in it than Entries has.
	Broken bool
	// LoginInComment means that a setting which is commented out holds a credential.
	LoginInComment bool
	size           int
}

// ReadConfig reads one file, without those that it includes.
func ReadConfig(path string) Config {
	text, err := safefile.Read(path, MaxConfigBytes)
	config := ParseConfig(path, string(text))
	config.Broken = config.Broken || errors.Is(err, safefile.ErrTooLarge)
	return config
}

// ParseConfig is ReadConfig for a file that has been read.
func ParseConfig(path, text string) Config {
	entries, err := gitconfig.Parse(text)
	return Config{Path: path, Entries: entries, Broken: err != nil, LoginInComment: hasLoginInComment(text), size: len(text)}
}

// HoldsCredentials reports whether commands must not read the file as it is.
func (c Config) HoldsCredentials() bool {
	return c.LoginInComment || slices.ContainsFunc(c.Entries, holdsCredential)
}

func hasLoginInComment(text string) bool {
	for line := range strings.Lines(text) {
		at := strings.IndexAny(line, "#;")
		if at < 0 {
			continue
		}
		comment := strings.TrimLeft(line[at:], "#; \t")
		name, value, _ := strings.Cut(comment, "=")
		isSetting := strings.TrimSpace(value) != "" && len(strings.Fields(name)) == 1
		if withoutUserInfo(comment) != comment || isSetting && holdsCredential(gitconfig.Entry{Name: strings.ToLower(strings.TrimSpace(name))}) {
			return true
		}
	}
	return false
}

func (r Reader) read(path string) Config {
	if r.Read != nil {
		return r.Read(path)
	}
	return ReadConfig(path)
}

// Setting is an entry, and the file that it came from.
type Setting struct {
	gitconfig.Entry
	File string
}

// Included gives the file that an entry includes, whatever its condition, or "".
func (r Reader) Included(s Setting) string {
	if s.Key() != "include.path" && s.Key() != "includeif.path" || s.Value == "" {
		return ""
	}
	return from(s.File[:strings.LastIndexByte(s.File, '/')], r.expandHome(s.Value))
}

// readAll reads files with all that they include under any condition, since a
// condition can come to hold: the user changes branch, or adds a remote.
func (r Reader) readAll(paths ...string) (configs []Config) {
	seen, bytes := map[string]bool{}, 0
	for i := 0; i < len(paths) && len(configs) < maxConfigFiles && bytes < MaxConfigBytes; i++ {
		if seen[paths[i]] {
			continue
		}
		seen[paths[i]] = true
		config := r.read(paths[i])
		configs, bytes = append(configs, config), bytes+config.size
		for _, e := range config.Entries {
			if included := r.Included(Setting{e, config.Path}); included != "" {
				paths = append(paths, included)
			}
		}
	}
	return configs
}

func byPath(configs []Config) map[string]Config {
	found := map[string]Config{}
	for _, config := range configs {
		found[config.Path] = config
	}
	return found
}

// inForce gives the settings that git takes from these files, in order. read is what readAll gave for them.
func (r Reader) inForce(read []Config, now circumstances, paths ...string) (settings []Setting) {
	configs := byPath(read)
	filesLeft, bytesLeft := maxConfigFiles, MaxConfigBytes
	var take func(path string)
	take = func(path string) {
		if filesLeft <= 0 || bytesLeft <= 0 {
			return
		}
		filesLeft, bytesLeft = filesLeft-1, bytesLeft-configs[path].size
		for _, e := range configs[path].Entries {
			setting := Setting{e, path}
			included := r.Included(setting)
			switch {
			case included == "":
				settings = append(settings, setting)
			case e.Section == "include" || r.conditionOf(setting).holds(now):
				take(included)
			}
		}
	}
	for _, path := range paths {
		take(path)
	}
	return settings
}

func (r Reader) expandHome(path string) string {
	for _, home := range [...]string{"~/", "$HOME/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(path, home); ok && r.Home != "" {
			return r.Home + "/" + rest
		}
	}
	if name, rest, _ := strings.Cut(path, "/"); len(name) > 1 && name[0] == '~' {
		if account, err := user.Lookup(name[1:]); err == nil {
			return account.HomeDir + "/" + rest
		}
	}
	return path
}

// expandWord is expandHome for a word that a shell reads. A variable that is not known leaves a $.
func (r Reader) expandWord(word string) string {
	return os.Expand(r.expandHome(word), func(name string) string {
		name, otherwise, _ := strings.Cut(name, ":-")
		return cmp.Or(r.Variables[name], r.expandHome(otherwise), "$")
	})
}
