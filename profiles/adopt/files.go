package adopt

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/joho/godotenv"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"nullray/profiles/userfile"
	"nullray/sandbox/safefile"
)

// document is a file of any format, as JSON. It is empty if the file is missing or broken.
type document struct {
	gjson.Result
	path string
}

func (d document) text(path string) string { return strings.TrimSpace(d.Get(path).String()) }

func (d document) key(path string) key { return key{value: d.text(path), file: d.path} }

// each calls visit with the members of an object, or the items of a list, in order.
func (d document) each(path string, visit func(name string, member document)) {
	if all := d.Get(path); all.Type == gjson.JSON {
		all.ForEach(func(name, member gjson.Result) bool { visit(name.Str, document{member, d.path}); return true })
	}
}

// dir is the folder that a variable names, or else the one under $HOME.
func (s *scan) dir(variable, underHome string) string {
	return s.toolDir(variable, s.settings.Dirs.Home, underHome)
}

func (s *scan) toolDir(variable, parent, name string) string {
	if dir := s.settings.Var(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(parent, name)
}

func (s *scan) configDir() string { return s.dir("XDG_CONFIG_HOME", ".config") }

func (s *scan) dataDir() string { return s.dir("XDG_DATA_HOME", ".local/share") }

func (s *scan) short(path string) string {
	if rest, under := strings.CutPrefix(path, s.settings.Dirs.Home+"/"); under {
		return "~/" + rest
	}
	return path
}

func (s *scan) open(dir, name string) document {
	path := filepath.Join(dir, name)
	text, err := userfile.ReadText(path)
	if safefile.IsAbsent(err) {
		return document{}
	}
	if err != nil {
		s.skip(path, "cannot be read: "+strings.TrimPrefix(err.Error(), "open "+path+": "))
		return document{}
	}
	format, data, err := toJSON(path, text)
	if err != nil {
		// A parser's own message may quote the line, and the line may hold a key.
		line := regexp.MustCompile(`line \d+`).FindString(err.Error())
		s.skip(path, strings.TrimPrefix(line+": not valid "+format, ": "))
		return document{}
	}
	return document{gjson.ParseBytes(data), path}
}

func toJSON(path, text string) (format string, data []byte, err error) {
	var tree map[string]any
	switch filepath.Ext(path) {
	case ".toml":
		format, err = "TOML", toml.Unmarshal([]byte(text), &tree)
	case ".yaml", ".yml":
		format, err = "YAML", yaml.Unmarshal([]byte(text), &tree)
	case ".env":
		pairs, err := godotenv.Unmarshal(text)
		data, _ = json.Marshal(pairs)
		return "NAME=value lines", data, err
	case ".txt":
		data, err = json.Marshal(text)
		return "text", data, err
	default:
		data, err = userfile.DecodeJSON[json.RawMessage]("", text)
		return "JSON", data, err
	}
	if err == nil {
		data, err = json.Marshal(tree)
	}
	return format, data, err
}

// noteLogin names a file of sign-in tokens, if there is one. It is not opened.
func (s *scan) noteLogin(tool, kind, path string) {
	if _, err := os.Stat(path); err == nil {
		s.login(tool, kind, path)
	}
}

// variable is a key that a file names rather than holds.
func (s *scan) variable(name string, in document) key {
	s.found.Variables = append(s.found.Variables, name)
	return key{s.settings.Var(name), name, in.path}
}

// expandKey reads a key that may be $NAME, ${NAME} or {env:NAME}. One that is only
// partly a reference, or refers to a file, is left.
func (s *scan) expandKey(d document, path string) key {
	text := d.text(path)
	for _, form := range [][2]string{{"${", "}"}, {"{env:", "}"}, {"$", ""}} {
		if name, found := strings.CutPrefix(text, form[0]); found {
			return s.variable(strings.TrimSuffix(name, form[1]), d)
		}
	}
	if strings.ContainsAny(text, "${") {
		return key{}
	}
	return d.key(path)
}

// expandBase fills in variables that hold a URL. Any other could be a key.
func (s *scan) expandBase(d document, path string) string {
	return os.Expand(strings.ReplaceAll(d.text(path), "{env:", "${"), func(name string) string {
		if value := s.settings.Var(name); strings.Contains(value, "://") {
			return value
		}
		return "\x00" // which no URL may hold, so the entry is skipped
	})
}
