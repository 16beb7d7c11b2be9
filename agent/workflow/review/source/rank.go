package source

import (
	"bytes"
	"context"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"nullray/jail/cell/inside"
)

// sampleSize is how much of a file is searched for signs.
const sampleSize = 64 << 10

// signs are what code says when it takes a stranger's input or does something dangerous, in lower case.
var signs = [...]struct {
	weight int
	words  string
}{
	{6, "system( exec( exec.command popen subprocess child_process eval( runtime.exec processbuilder command::new shell=true " +
		"pickle. yaml.load unserialize readobject marshal.load strcpy( strcat( gets( alloca( innerhtml insecureskipverify verify=false " +
		"pull_request_target extractall |safe v-html html_safe mark_safe th:utext <%- {{{ {!! template.html( render_template_string"},
	{4, "http.request handlefunc .route( req.body req.query req.params request.args request.form $_get $_post getparameter " +
		"mapping( recv( accept( listen( formvalue upload"},
	{3, "memcpy( sprintf( unsafe .query( .execute( redirect urlopen sendfile send_file path.join setuid chmod zipfile tarfile"},
	{2, "password token cookie session jwt hmac cipher md5 argv getenv stdin parse decode malloc( open("},
}

func rate(ctx context.Context, files *inside.Files, paths []string) ([]File, error) {
	rated := make([]File, len(paths))
	var workers sync.WaitGroup
	count := runtime.NumCPU()
	for first := range count {
		workers.Go(func() {
			for i := first; i < len(paths) && ctx.Err() == nil; i += count {
				file := read(files, paths[i], sampleSize)
				outline(&file)
				file.Score, file.Text = PathScore(file.Path)+textScore(file.Text), nil
				rated[i] = file
			}
		})
	}
	workers.Wait()
	return rated, ctx.Err()
}

// sign is one word of signs.
type sign struct {
	word   []byte
	weight int
	next   uint8 // another that begins alike
}

// signTable finds all the signs in one pass over a text, by their first three letters.
type signTable struct {
	signs []sign // from 1
	first [1 << 15]uint8
}

// slide adds a byte to the last three. Five bits of each are the same in either case.
func slide(window uint, b byte) uint { return (window<<5 | uint(b&31)) & (1<<15 - 1) }

var allSigns = sync.OnceValue(func() *signTable {
	table := &signTable{signs: make([]sign, 1)}
	for _, group := range signs {
		for word := range strings.FieldsSeq(group.words) {
			start := &table.first[slide(slide(slide(0, word[0]), word[1]), word[2])]
			table.signs = append(table.signs, sign{[]byte(word), group.weight, *start})
			*start = uint8(len(table.signs) - 1)
		}
	}
	return table
})

// textScore counts each sign once, and stops at a cap so that code stays ahead of prose about it.
func textScore(text []byte) (score int) {
	table, window := allSigns(), uint(0)
	var counted [256]bool
	for at, b := range text {
		window = slide(window, b)
		for i := table.first[window]; i != 0 && at >= 2; i = table.signs[i].next {
			if s, rest := &table.signs[i], text[at-2:]; !counted[i] && len(rest) >= len(s.word) && bytes.EqualFold(rest[:len(s.word)], s.word) {
				score, counted[i] = score+s.weight, true
			}
		}
	}
	return min(score, 40)
}

// PathScore is how much of an attack surface a file's name suggests.
func PathScore(file string) int {
	exposed, aside := 0, 0
	if IsTest(file) {
		aside = 45
	}
	file = strings.ToLower(file)
	score := typeScore(path.Base(file))
	for word := range strings.FieldsFuncSeq(file, func(r rune) bool { return r < 'a' || r > 'z' }) {
		switch strings.TrimSuffix(word, "s") {
		case "auth", "login", "session", "token", "crypto", "admin", "api", "server", "handler", "route", "router", "controller", "view",
			"upload", "download", "parse", "parser", "proxy", "http", "net", "rpc", "sql", "db", "exec", "shell", "webhook", "workflow", "main":
			exposed = 8
		case "example", "doc", "locale":
			aside = max(aside, 45)
		case "vendor", "min", "lock", "venv", "dist", "generated", "pb":
			aside = 60
		}
	}
	if strings.Contains(file, "node_modules/") {
		aside = 60
	}
	return score + exposed - aside
}

// IsTest goes by the words in a path, also in camel case.
func IsTest(file string) bool {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if strings.HasSuffix(name, "Test") || strings.HasSuffix(name, "Tests") || strings.Contains("/"+file, "/e2e/") || strings.HasPrefix(file, "t/") {
		return true
	}
	return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(file), func(r rune) bool { return r < 'a' || r > 'z' }), func(word string) bool {
		return slices.Contains([]string{"test", "runtest", "unittest", "selftest", "testsuite", "testbench", "testing",
			"conftest", "spec", "testdata", "fixture", "mock", "cypress"}, strings.TrimSuffix(word, "s"))
	})
}

const templateScore = 48

// IsCode reports whether a file is source or a template.
func IsCode(file string) bool { return typeScore(strings.ToLower(file)) >= templateScore }

func isTemplate(file string) bool {
	return slices.Contains([]string{
		".html", ".erb", ".tmpl", ".gohtml", ".j2", ".jinja", ".jinja2", ".ejs", ".hbs", ".mustache", ".twig", ".pug", ".njk", ".cshtml", ".svelte", ".haml", ".liquid", ".ftl",
	}, path.Ext(file))
}

func typeScore(name string) int {
	if isTemplate(name) {
		return templateScore
	}
	switch path.Ext(name) {
	case ".c", ".cc", ".cpp", ".cxx", ".php":
		return 54
	case ".go", ".rs", ".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".java", ".kt", ".scala", ".cs", ".rb", ".pl", ".sh", ".bash",
		".lua", ".swift", ".m", ".ex", ".erl", ".zig", ".sol", ".vue", ".jsp", ".ps1", ".h", ".hpp", ".dart", ".clj", ".hs",
		".pm", ".cgi", ".psgi", ".mts", ".cts", ".kts", ".groovy", ".exs", ".phtml", ".pyx", ".mm", ".hh", ".hxx", ".cu", ".r", ".jl", ".ml", ".fs",
		".vb", ".nim", ".tcl", ".zsh", ".ksh", ".cljs", ".astro",
		".f", ".f90", ".f95", ".y", ".l", ".pas", ".adb", ".d", ".cr", ".cob", ".rake", ".hrl", ".s", ".asm", ".v", ".sv", ".vhd":
		return 50
	case ".yml", ".yaml", ".tf", ".conf", ".sql", ".toml", ".xml", ".gradle", "":
		return 30
	case ".md", ".txt", ".rst", ".csv", ".svg", ".css", ".sum", ".map", ".po", ".png", ".jpg":
		return 0
	}
	return 20
}
