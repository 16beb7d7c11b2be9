package unasked

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/bmatcuk/doublestar/v4"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"nullray/agent/app"
	"nullray/profiles/userfile"
)

const (
	maxDepth = 8 // no rule looks deeper
	// maxBrackets keeps a parser's recursion within its stack.
	maxBrackets = 50_000
	// maxPlaced bounds the searches for a line, each of which reads the file.
	maxPlaced = 1000
)

// entriesIn applies a file's rules to its text.
func entriesIn(name, text string, matching []rule) (items []app.Finding, err error) {
	var keyed []rule
	for _, r := range matching {
		if r.key == "" {
			items = append(items, scriptFinding(name, text, r.severity, r.when))
		} else {
			keyed = append(keyed, r)
		}
	}
	if len(keyed) == 0 || strings.TrimSpace(text) == "" {
		return items, nil
	}
	tree, err := decode(name, text)
	walk(tree, nil, func(way []string, value any) (taken bool) {
		at := slices.IndexFunc(keyed, func(r rule) bool { return doublestar.MatchUnvalidated(r.key, strings.Join(way, "/")) })
		if at < 0 {
			return false
		}
		r, words := keyed[at], commandOf(value)
		if len(words) == 0 || r.when == onOpen && !runsOnOpen(value) {
			return false
		}
		line := 1
		if len(items) < maxPlaced {
			line = lineOf(text, way, words[0])
		}
		items = append(items, commandFinding(name, line, r.severity, strings.Join(way, ".")+": "+r.when, strings.Join(words, " ")))
		return true
	})
	return items, err
}

// decode reads settings as their tools do: JSON may have comments, and of two equal keys the last counts.
func decode(name, text string) (tree any, err error) {
	if strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return nil, errors.New("too many lists and tables")
	}
	switch path.Ext(name) {
	case ".toml", "":
		err = toml.Unmarshal([]byte(text), &tree)
		return tree, err
	case ".yml":
		err = yaml.Unmarshal([]byte(text), &tree)
		return tree, err
	}
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err == nil {
		err = json.Unmarshal(standard, &tree)
	}
	return tree, err
}

// walk shows take each value with the keys that lead to it, and goes into those that it leaves.
func walk(value any, way []string, take func(way []string, value any) bool) {
	if len(way) > maxDepth || take(way, value) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(value[key], append(way, strings.ReplaceAll(key, "/", " ")), take)
		}
	case []any:
		for i, item := range value {
			walk(item, append(way, strconv.Itoa(i)), take)
		}
	}
}

// commandOf gives the words of a line, a list, a task or a server's entry.
func commandOf(value any) (words []string) {
	switch value := value.(type) {
	case string:
		if value != "" {
			words = []string{value}
		}
	case []any:
		for _, item := range value {
			words = append(words, commandOf(item)...)
		}
	case map[string]any:
		for _, key := range [...]string{"command", "script", "path", "args", "url", "httpUrl", "linux", "osx", "windows", "dependsOn"} {
			words = append(words, commandOf(value[key])...)
		}
	}
	return words
}

func runsOnOpen(value any) bool {
	task, _ := value.(map[string]any)
	options, _ := task["runOptions"].(map[string]any)
	moment, _ := options["runOn"].(string)
	return strings.EqualFold(moment, "folderOpen")
}

// lineOf follows the keys through the text to a value. The parsers keep no positions.
func lineOf(text string, way []string, value string) int {
	offset := 0
	for _, key := range way {
		if _, err := strconv.Atoi(key); err != nil {
			quoted, bare := strings.Index(text[offset:], `"`+key+`"`), strings.Index(text[offset:], key)
			offset += cmp.Or(quoted+1, bare+1, 1) - 1
		}
	}
	return userfile.LineAt(text, offset+max(strings.Index(text[offset:], value), 0))
}
