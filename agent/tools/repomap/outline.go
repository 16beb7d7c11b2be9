package repomap

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"nullray/agent/internal/shorten"
)

// A pattern matches the line that starts a definition. The one group that matches is the name.
var patterns = sync.OnceValue(func() map[string]*regexp.Regexp {
	const modifiers = `(?:(?:public|protected|internal|static|final|abstract|sealed|open|data|partial|override|virtual|async|suspend|inline|case)\s+)`
	byExtension := map[string]*regexp.Regexp{}
	for extensions, pattern := range map[string]string{
		".go":      `^(?:func (?:\([^)]*\) )?|type )(\w+)`,
		".py .pyi": `^\s{0,4}(?:async def|def|class) (\w+)`,
		".rs":      `^\s{0,4}(?:pub(?:\([^)]*\))? )?(?:(?:async|unsafe|const) )*(?:fn|struct|enum|trait|type|macro_rules!) (\w+)`,
		".js .jsx .mjs .cjs .ts .tsx .mts .vue .svelte": `^(?:export )?(?:(?:default|declare|abstract|async) )*(?:function\*?|class|interface|type|enum) (\w+)|` +
			`^export const (\w+)|^const (\w+) = (?:async )?(?:\(|function)`,
		".java .kt .cs .scala .swift .php .dart": `^\s{0,8}` + modifiers + `*(?:class|interface|enum|record|struct|trait|object|protocol|fun|func|def|function) (\w+)|` +
			`^\s{0,8}` + modifiers + `+[\w<>\[\]?,. ]+ (\w+)\(`,
		".c .h .cc .cpp .cxx .hpp .m": `^(?:typedef )?(?:struct|class|enum|union) (\w+)[^;(]*$|^\w[\w:<>*&, ]*[ *&:](\w+)\(`,
		".rb .ex .exs":                `^\s{0,4}(?:def|class|module|defmodule) (?:self\.)?(\w+)`,
		".lua .pl .pm":                `^(?:local )?(?:function|sub) (?:\w+[.:])?(\w+)`,
		".sh .bash":                   `^(?:function )?(\w+) ?\(\)`,
		".zig":                        `^\s{0,4}(?:pub )?fn (\w+)|^(?:pub )?const (\w+) = (?:struct|enum|union)`,
	} {
		compiled := regexp.MustCompile(pattern)
		for extension := range strings.FieldsSeq(extensions) {
			byExtension[extension] = compiled
		}
	}
	return byExtension
})

type definition struct {
	name, text string
	line       int
	weight     float64 // by how many files use it
}

func patternFor(file string) *regexp.Regexp { return patterns()[strings.ToLower(path.Ext(file))] }

// outline finds definitions line by line, with no parser: good enough for a map.
func outline(pattern *regexp.Regexp, text string) (found []definition) {
	const longestLine, shown = 500, 110
	number := 0
	for line := range strings.Lines(text) {
		number++
		if len(line) > longestLine {
			continue
		}
		line = strings.TrimRight(line, "\r\n")
		if groups := pattern.FindStringSubmatch(line); groups != nil {
			head, _, _ := strings.Cut(strings.TrimSpace(line), " {")
			head = shorten.Prefix(head, shown)
			found = append(found, definition{name: strings.Clone(strings.Join(groups[1:], "")), text: strings.Clone(head), line: number})
		}
	}
	return found
}

func isSeparator(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}
