package verify

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Finding is a place in the workspace that a failed check names.
type Finding struct {
	Path    string
	Line    int
	Message string
}

func (f Finding) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Message), ": ")
}

const (
	maxFindings = 30
	maxMessage  = 300
	maxLine     = 4 << 10
	// maxLookUps bounds the work on a log that names file after file that does not exist.
	maxLookUps = 10_000
)

type patterns struct {
	colour, cause *regexp.Regexp
	// places capture a path, a line and the message. With no message, the last cause is that.
	places []*regexp.Regexp
}

var compiled = sync.OnceValue(func() (p patterns) {
	p.colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	p.cause = regexp.MustCompile(`^(?:E +)?((?:error|warning)(?:\[\w+\])?: .*|[\w.]*(?:Error|Exception)(?: \[\w+\])?(?:: .*)?|panic: .*|assert .*|not ok \d+ - .*|● .*|✖ .*)$`)
	for _, place := range [...]string{
		`^--> (.+?):(\d+):\d+()$`,                                      // rustc
		`^thread .* panicked at (?:'(?:.*)', )?(.+?):(\d+):\d+:?()$`,   // a Rust panic
		`^(?:E +)?File "(.+)", line (\d+)()`,                           // a Python traceback
		`^(?:at |test at |location: ')(?:.*\()?(.+?):(\d+)(?::\d+)?()`, // a JavaScript stack
		`^.* \((.+?):(\d+):\d+\)()$`,                                   // the same in TAP
		`^(.+?)\((\d+),\d+\): (error.*)$`,                              // tsc
		`^#\d+ 0x\w+ in \S+ (.+?):(\d+)()`,                             // a sanitizer's stack
		`^(.+?\.go):(\d+)(?: \+0x\w+)()$`,                              // a Go stack
		`^(?:[^\s:]+: |# |Error Trace:\s+)?((?:file://)?[^:]+?):(\d+)(?::\d+)?(?::\s*(.*)| - (.*)|)$`, // compilers, go test, pytest, assert
	} {
		p.places = append(p.places, regexp.MustCompile(place))
	}
	return p
})

// Findings picks the places out of the log of a compiler or a test runner. Only files
// that tree holds count; workspace is the path by which the log may name it.
func Findings(log string, tree fs.FS, workspace string) []Finding {
	r := reader{tree: tree, workspace: workspace, lines: strings.Split(compiled().colour.ReplaceAllString(log, ""), "\n"), known: map[string]string{}}
	for i := range r.lines {
		r.lines[i] = strings.TrimSpace(r.lines[i][:min(len(r.lines[i]), maxLine)])
	}
	for i := 0; i < len(r.lines) && len(r.errors) < maxFindings; i++ {
		r.read(i)
	}
	if len(r.errors) == 0 {
		return r.warnings
	}
	return r.errors
}

type reader struct {
	tree      fs.FS
	workspace string
	lines     []string
	known     map[string]string // a name in the log, with its package, to its path or ""

	cause            string // the last line that said what went wrong
	nextPackage      int    // the next line on which go test names a package
	errors, warnings []Finding
}

func (r *reader) read(at int) {
	line := r.lines[at]
	if match := compiled().cause.FindStringSubmatch(line); match != nil {
		if r.cause = match[1]; r.cause == "error: |-" { // TAP's block of text, up to its next field
			block := r.lines[at+1 : min(at+6, len(r.lines))]
			if end := slices.IndexFunc(block, func(line string) bool { return strings.HasPrefix(line, "code: ") }); end >= 0 {
				block = block[:end]
			}
			r.cause = strings.Join(strings.Fields(strings.Join(block, " ")), " ")
		}
		return
	}
	if !strings.ContainsAny(line, "0123456789") || !strings.ContainsAny(line, `:"`) || strings.HasPrefix(line, "make") {
		return
	}
	for _, place := range compiled().places {
		if match := place.FindStringSubmatch(line); match != nil {
			if file := r.locate(match[1], at); file != "" {
				// A message can take a search, and a log may name one place a million times.
				if number, _ := strconv.Atoi(match[2]); number > 0 && !names(r.errors, file, number) {
					r.add(Finding{file, number, r.message(strings.Join(match[3:], ""), at)})
				}
				return
			}
		}
	}
}

// message finds what went wrong, which each tool says in another place.
func (r *reader) message(own string, at int) string {
	line, after := r.lines[at], r.lines[at+1:min(at+200, len(r.lines))]
	switch {
	case strings.HasPrefix(line, "thread ") && strings.HasSuffix(line, ":"), own == "" && strings.HasSuffix(line, ":") && strings.Contains(line, ".go:"):
		return strings.Join(after[:min(1, len(after))], "")
	case strings.Contains(line, `File "`), strings.HasPrefix(own, "in "), own == "" && !strings.ContainsAny(strings.TrimPrefix(line, "# "), " \t") && !strings.Contains(line, ".go:"):
		for _, later := range after {
			if match := compiled().cause.FindStringSubmatch(strings.TrimPrefix(later, "# ")); match != nil {
				return match[1]
			}
		}
	case strings.Contains(line, ".py:") && !strings.Contains(own, " "): // pytest names only the exception here
		return cmp.Or(r.cause, own)
	}
	return cmp.Or(own, r.cause)
}

func (r *reader) add(finding Finding) {
	finding.Message = strings.ToValidUTF8(finding.Message[:min(len(finding.Message), maxMessage)], "")
	list := &r.errors
	if strings.HasPrefix(finding.Message, "warning") || strings.HasPrefix(finding.Message, "note:") {
		list = &r.warnings
	}
	if !names(*list, finding.Path, finding.Line) && len(*list) < maxFindings {
		*list = append(*list, finding)
	}
}

func names(findings []Finding, path string, line int) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Path == path && f.Line == line })
}

// locate gives the workspace's own file that the log means, or "".
func (r *reader) locate(name string, at int) string {
	if escaped, isURL := strings.CutPrefix(name, "file://"); isURL {
		name, _ = url.PathUnescape(escaped)
	}
	name = path.Clean(strings.TrimPrefix(name, r.workspace+"/"))
	if !fs.ValidPath(name) || strings.Contains(name, "node_modules/") || strings.Contains(name, "site-packages/") {
		return ""
	}
	// go test names a file without its folder, which is the end of the package's path.
	if strings.HasSuffix(name, ".go") && !strings.Contains(name, "/") {
		name = path.Join(r.packageAfter(at), name)
	}
	file, known := r.known[name]
	if known || len(r.known) >= maxLookUps {
		return file
	}
	for file = name; file != ""; _, file, _ = strings.Cut(file, "/") {
		if info, err := fs.Stat(r.tree, file); err == nil && info.Mode().IsRegular() {
			break
		} else if !strings.HasSuffix(name, ".go") {
			file = ""
		}
	}
	r.known[name] = file
	return file
}

func (r *reader) packageAfter(at int) string {
	for r.nextPackage = max(r.nextPackage, at); r.nextPackage < len(r.lines); r.nextPackage++ {
		if line := r.lines[r.nextPackage]; strings.HasPrefix(line, "FAIL\t") || strings.HasPrefix(line, "ok  \t") {
			return strings.Fields(line)[1]
		}
	}
	return ""
}
