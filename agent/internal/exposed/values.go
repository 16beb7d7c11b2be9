package exposed

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/dotenv"
	"nullray/sandbox/pem"
	"nullray/sandbox/safefile"
)

// value is a secret, and the key or file under which it stands.
type value struct {
	Name, Text string
	// OnlyInURL marks a password that is too short or too common to be masked wherever it stands.
	OnlyInURL bool
}

const readValues = wire.Method[wire.None, []value]("exposed.values")

const (
	// maxValues is some forty private keys, each of whose lines is a value.
	maxValues      = 2000
	nameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_."
)

// Serve adds the half that runs in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	readValues.Handle(mux, func(context.Context, wire.None) (values []value, _ error) {
		for _, path := range secretFiles(files.AllowedSecrets()) {
			file, err := files.Open(path)
			if err != nil {
				continue // commands cannot read it either
			}
			text, _ := safefile.ReadAll(file, dotenv.MaxSize)
			_ = file.Close()
			values = append(values, valuesIn(filepath.Base(path), text)...)
		}
		if len(values) > maxValues {
			return nil, fmt.Errorf("they hold more than %d values; name only the files that commands need", maxValues)
		}
		return values, nil
	})
}

// secretFiles takes from a folder what is named like a secret, since it may be a whole project.
func secretFiles(allowed []string) (paths []string) {
	for _, root := range allowed {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil:
			case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
				return fs.SkipDir
			case !entry.IsDir() && (path == root || sandbox.IsSecret(path) || pem.IsNamed(path)):
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// valuesIn picks the secrets in a file. Masking every value, such as "true", would spoil all that the model reads.
func valuesIn(file string, text []byte) (values []value) {
	text = dotenv.InUTF8(text)
	if bytes.ContainsRune(text, 0) {
		return nil
	}
	// A comment in another encoding must not cost the file its masks.
	text = bytes.ToValidUTF8(text, []byte("\ufffd"))
	seen := map[value]bool{}
	add := func(name, text string, isAssigned bool) {
		for _, secret := range secretsIn(name, text, isAssigned) {
			if !seen[secret] {
				seen[secret] = true
				secret.Name = asName(name)
				values = append(values, secret)
			}
		}
	}
	if dotenv.IsFile(file) {
		for entry := range dotenv.Entries(text) {
			name := string(entry.Name)
			seen[value{Text: name}], seen[value{Text: name + "="}] = true, true // no value, though a long one looks it
			add(name, entry.Value(), true)
			add(name, strings.Trim(string(entry.Text), "\"'`"), true)
		}
	}
	// In JSON, YAML, INI and .netrc alike, a value is the word after its key. In a dotenv
	// file this finds what is no variable: an old key in a comment, or one pasted without quotes.
	for line := range strings.Lines(strings.ReplaceAll(string(text), `\n`, "\n")) {
		words := strings.FieldsFunc(line, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`"',{}[]`, c) })
		var name string
		if len(words) == 1 {
			name = file // which may be all that the file holds
		}
		for i, word := range words {
			key, rest := cutKey(word)
			if key != "" && file != ".pgpass" {
				name = key
			}
			if key != "" || !dotenv.IsFile(file) || !isVariableName(rest) {
				add(name, rest, key != "" || standsAsValue(line, words, i))
			}
			if strings.Trim(rest, ":=") != "" {
				name = rest
			}
		}
	}
	return values
}

// standsAsValue tells a value from a word of prose, a section's name and a nested key.
func standsAsValue(line string, words []string, at int) bool {
	switch {
	case at+1 < len(words) && strings.IndexAny(words[at+1], ":=") == 0:
		return false
	case at == 0:
		return !strings.HasPrefix(strings.TrimSpace(line), "[")
	}
	isNetrcs := words[at-1] == "password" && !strings.Contains(line, "#")
	return isNetrcs || strings.TrimRight(words[at-1], ":=") != words[at-1]
}

func isVariableName(word string) bool {
	return strings.Contains(word, "_") && strings.ToUpper(word) == word
}

// cutKey parts key=value, and the fields of .pgpass. It leaves a URL and the end of base64 alone.
func cutKey(word string) (key, rest string) {
	at := strings.IndexByte(strings.TrimRight(word, "="), '=')
	if at < 0 && !strings.Contains(word, "://") {
		at = strings.LastIndexByte(word, ':')
	}
	if at < 0 {
		return "", word
	}
	return word[:at], word[at+1:]
}

// secretsIn gives values without their Name.
func secretsIn(name, text string, isAssigned bool) (secrets []value) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		address, err := url.Parse(line)
		if err != nil || address.User != nil {
			secrets = append(secrets, asPassword(writtenPassword(line))...)
		}
		switch {
		case err == nil && address.Host != "":
			secrets = append(secrets, secretsInURL(address)...)
		case strings.HasPrefix(line, "-----"), strings.HasPrefix(line, "$"), strings.Contains(line, sandbox.PlaceholderStart):
		case looksRandom(line), isNamedSecret(name) && mayBeSecret(line) && (!isWordOrNumber(line) || isAssigned && !namesSetting(name)):
			secrets = append(secrets, value{Text: line})
		}
	}
	return secrets
}

func asPassword(text string) []value {
	if text == "" || strings.HasPrefix(text, "$") {
		return nil
	}
	return []value{{Text: text, OnlyInURL: !mayBeSecret(text)}}
}

// writtenPassword is that of a URL as it stands there, however little of it is escaped.
func writtenPassword(line string) string {
	_, rest, _ := strings.Cut(line, "://")
	_, password, _ := strings.Cut(rest[:max(strings.LastIndexByte(rest, '@'), 0)], ":")
	return password
}

func secretsInURL(address *url.URL) []value {
	password, _ := address.User.Password()
	secrets := asPassword(password)
	for _, part := range strings.FieldsFunc(address.User.Username()+address.Path+"?"+address.RawQuery, func(c rune) bool { return strings.ContainsRune("/?&=", c) }) {
		if looksRandom(part) {
			secrets = append(secrets, value{Text: part})
		}
	}
	return secrets
}

func isNamedSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"key", "token", "secret", "pass", "credential", "auth", "private", "salt", "_pw"}, func(word string) bool { return strings.Contains(name, word) })
}

// namesSetting holds for a name such as AUTH_PROVIDER or TOKEN_TTL, which is only about a secret.
func namesSetting(name string) bool {
	endings := []string{
		"algorithm", "author", "backend", "driver", "expiry", "header", "host", "lifetime", "method", "mode", "name", "prefix", "provider",
		"realm", "scheme", "strategy", "timeout", "ttl", "type", "user",
	}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(name), ending) })
}

// mayBeSecret takes a text of some length, unless that is a path, or a stock value that source code is full of.
func mayBeSecret(text string) bool {
	const shortest = 7
	stock := []string{
		"changeme", "default", "development", "disabled", "enabled", "example", "localhost", "optional", "password", "postgres", "production", "required",
	}
	return len(text) >= shortest && !slices.Contains(stock, strings.ToLower(text)) && !isPath(text)
}

func isWordOrNumber(text string) bool {
	const longest = 15
	return len(text) <= longest && (strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz_") == "" || strings.Trim(text, "0123456789.") == "")
}

func isPath(text string) bool {
	return strings.HasPrefix(text, "./") || strings.HasPrefix(text, "~/") || text[0] == '/' && filepath.Ext(text) != ""
}

// looksRandom takes a long text with letters and digits, unless that is a host's name or a path.
func looksRandom(text string) bool {
	const shortest = 20
	isHost := strings.Contains(text, ".") && strings.ToLower(text) == text
	return len(text) >= shortest && !isHost && !isPath(text) && !strings.Contains(text, " ") &&
		strings.ContainsAny(text, "0123456789") && strings.ContainsFunc(text, unicode.IsLetter)
}

// asName keeps a key's last word, and nothing that could be a secret itself.
func asName(key string) string {
	name := key[len(strings.TrimRight(key, nameCharacters)):]
	if name == "" || len(name) > 64 || strings.ToUpper(name) != name && strings.ContainsAny(name, "0123456789") {
		return "secret"
	}
	return name
}
