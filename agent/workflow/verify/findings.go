package verify

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"nullray/agent/internal/shorten"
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
	// maxAhead bounds the search for a message that follows its place.
	maxAhead = 1000
)

// place is one tool's way to name a place. Its pattern captures the path, the line and perhaps the message.
type place struct {
	pattern *regexp.Regexp
	// message finds what went wrong, where the line itself does not say.
	message func(r *reader, at int) string
}

type patterns struct {
	colour, causes, boundary, javaFrame *regexp.Regexp
	places                              []place
}

var compiled = sync.OnceValue(compile)

func compile() patterns {
	form := func(pattern string, message func(*reader, int) string) place {
		return place{regexp.MustCompile(pattern), message}
	}
	return patterns{
		colour: regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`),
		causes: regexp.MustCompile(`^(?:Caused by: |Exception in thread ".*?" |# )?((?:error|warning|note|help|panic|fatal error)(?:\[\w+\])?: .*|` +
			`[\w.$]*(?:Error|Exception|Failure)(?: \[\w+\])?(?:: .*)?|not ok \d+ - .*|[●✖] .*|WARNING: DATA RACE)$`),
		// A boundary starts another test, or another exception. No message crosses it.
		boundary: regexp.MustCompile(`^(?:_+ \S*[^_ ].* _+|={3,}.*|-{3,} .*|(?:FAIL|PASS|ok)\s.*|# Subtest: .*|[✔✓] .*|\d+\) .*|.* <<< (?:FAILURE|ERROR)!.*|` +
			`The above exception was .*|During handling of the above .*)$`),
		javaFrame: regexp.MustCompile(`^at (?:\S*/)?((?:\w+\.)*)[\w$]+\.[^.(]+\((\w+\.(?:java|kt)):(\d+)\)$`),
		places: []place{
			form(`^--> (.+?):(\d+):\d+$`, (*reader).lastCause),                                     // rustc
			form(`^thread .* panicked at '.*', (.+?):(\d+):\d+$`, (*reader).nothing),               // an older Rust's panic
			form(`^thread .* panicked at (.+?):(\d+):\d+:$`, (*reader).nextLineAsCause),            // a Rust panic
			form(`^E +File "(.+)", line (\d+)`, (*reader).lastCause),                               // a syntax error under pytest
			form(`^File "(.+)", line (\d+)`, (*reader).endOfTraceback),                             // a Python traceback
			form(`^([^:]+\.py):(\d+):(?: in \S+)?$`, (*reader).nextPytestError),                    // pytest, an outer frame
			form(`^([^:]+\.py):(\d+): \w+$`, (*reader).lastCause),                                  // and the last
			form(`^test at (.+?):(\d+):\d+$`, (*reader).nextLineAsCause),                           // node --test
			form(`^(?:at |location: ')(?:.*\()?(.+?):(\d+)(?::\d+)?`, (*reader).lastCause),         // a JavaScript or Rust stack
			form(`^.* \((.+?):(\d+):\d+\)$`, (*reader).lastCause),                                  // the same in TAP
			form(`^(.+?)\((\d+),\d+\): (error.*)$`, (*reader).nothing),                             // tsc
			form(`^\[ERROR\] (.+?):\[(\d+),\d+\] (.*)$`, (*reader).nothing),                        // Maven's compiler
			form(`^#\d+ 0x\w+ in \S+ (.+?):(\d+)`, (*reader).lastCause),                            // a sanitizer's stack
			form(`^(\S+\.go):(\d+)(?: \+0x\w+)?$`, (*reader).lastCause),                            // a Go stack
			form(`^(\S+\.go):(\d+):$`, (*reader).nextLine),                                         // go test, with a message of several lines
			form(`^(?:# )?((?:file://)?[^:]+?):(\d+)(?::\d+)?$`, (*reader).nextCause),              // an uncaught exception in node
			form(`^(?:[^\s:]+: )?([^:]+?):(\d+)(?::\d+)?(?::\s*(.*)| - (.*))$`, (*reader).nothing), // compilers, go test, assert
		},
	}
}

// Findings picks the places out of the log of a compiler or a test runner. Only files that
// tree holds count. workspace is the path by which the log may name it, and folders are
// those, besides its top, in which the tools may have run.
func Findings(log string, tree fs.FS, workspace string, folders ...string) []Finding {
	r := reader{patterns: compiled(), raw: strings.Split(compiled().colour.ReplaceAllString(log, ""), "\n")}
	for _, line := range r.raw {
		r.lines = append(r.lines, strings.TrimSpace(line[:min(len(line), maxLine)]))
	}
	blankChatter(r.lines)
	r.files = newLocator(tree, workspace, folders, r.lines)
	for i := 0; i < len(r.lines) && len(r.errors) < maxFindings; i++ {
		r.follow(i)
		r.read(i)
	}
	if len(r.errors) == 0 {
		return r.warnings
	}
	return r.errors
}

type reader struct {
	patterns
	raw, lines []string // with and without their indents
	files      *locator

	cause            string // what went wrong in the failure that is being read
	errors, warnings []Finding
}

// follow keeps the cause up to date.
func (r *reader) follow(at int) {
	line, before := r.lines[at], r.lines[max(at-1, 0)]
	endsStack := strings.HasPrefix(before, "at ") && !strings.HasPrefix(line, "at ") && !startsWithDigit(line) // Rust numbers its frames
	if endsStack || r.boundary.MatchString(line) {
		r.cause = ""
	}
	switch match := r.causes.FindStringSubmatch(line); {
	case isPytestError(line):
		if at == 0 || !isPytestError(before) {
			r.cause = r.pytestError(at)
		}
	case line == "error: |-": // TAP's block of text, up to its next field
		block := r.lines[at+1 : min(at+6, len(r.lines))]
		if end := slices.IndexFunc(block, func(line string) bool { return strings.HasPrefix(line, "code: ") }); end >= 0 {
			block = block[:end]
		}
		r.cause = strings.Join(strings.Fields(strings.Join(block, " ")), " ")
	case match != nil:
		r.cause = match[1]
	}
}

func startsWithDigit(line string) bool { return line != "" && '0' <= line[0] && line[0] <= '9' }

func (r *reader) read(at int) {
	line := r.lines[at]
	if !strings.ContainsAny(line, "0123456789") || !strings.ContainsAny(line, `:"`) || strings.HasPrefix(line, "make") || r.causes.MatchString(line) {
		return
	}
	if match := r.javaFrame.FindStringSubmatch(line); match != nil {
		r.add(r.files.javaSource(match[1], match[2]), match[3], func() string { return r.cause })
		return
	}
	for _, place := range r.places {
		match := place.pattern.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		if file := r.files.locate(match[1], at); file != "" {
			r.add(file, match[2], func() string { return cmp.Or(strings.Join(match[3:], ""), place.message(r, at)) })
			return
		}
	}
}

// add asks for the message only of a new place: that can take a search, and a log may name one place a million times.
func (r *reader) add(file, line string, find func() string) {
	number, _ := strconv.Atoi(line)
	if file == "" || number < 1 || names(r.errors, file, number) {
		return
	}
	message, list := find(), &r.errors
	if strings.HasPrefix(message, "warning") || strings.HasPrefix(message, "note:") || strings.HasPrefix(message, "help:") {
		list = &r.warnings
	}
	if !names(*list, file, number) && len(*list) < maxFindings {
		*list = append(*list, Finding{file, number, shorten.Prefix(message, maxMessage)})
	}
}

func names(findings []Finding, path string, line int) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Path == path && f.Line == line })
}
