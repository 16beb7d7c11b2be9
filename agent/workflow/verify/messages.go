package verify

import (
	"iter"
	"strings"
)

// Each tool says what went wrong in another place. These find it for the place on line at.

func (r *reader) nothing(int) string   { return "" }
func (r *reader) lastCause(int) string { return r.cause }

func (r *reader) nextLine(at int) string {
	for next := range r.ahead(at) {
		return r.lines[next]
	}
	return ""
}

func (r *reader) nextLineAsCause(at int) string {
	r.cause = r.nextLine(at)
	return r.cause
}

func (r *reader) nextCause(at int) string {
	for next := range r.ahead(at) {
		if match := r.causes.FindStringSubmatch(r.lines[next]); match != nil {
			return match[1]
		}
	}
	return ""
}

// endOfTraceback is the first line that stands left of the frames.
func (r *reader) endOfTraceback(at int) string {
	indent := func(at int) int { return len(r.raw[at]) - len(strings.TrimLeft(r.raw[at], " ")) }
	for next := range r.ahead(at) {
		if r.lines[next] != "" && indent(next) < indent(at) {
			return r.lines[next]
		}
	}
	return ""
}

func (r *reader) nextPytestError(at int) string {
	for next := range r.ahead(at) {
		if isPytestError(r.lines[next]) {
			return r.pytestError(next)
		}
	}
	return ""
}

func isPytestError(line string) bool { return line == "E" || strings.HasPrefix(line, "E  ") }

// pytestError reads the lines marked E from at on. The first says it, but a syntax error ends with its name.
func (r *reader) pytestError(at int) string {
	text := strings.TrimSpace(r.lines[at][1:])
	if !strings.HasPrefix(text, `File "`) {
		return text
	}
	for next := range r.ahead(at) {
		if !isPytestError(r.lines[next]) {
			break
		}
		text = strings.TrimSpace(r.lines[next][1:])
	}
	return text
}

// ahead gives the lines after at that belong to the same failure.
func (r *reader) ahead(at int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for next := at + 1; next < min(at+maxAhead, len(r.lines)); next++ {
			if r.boundary.MatchString(r.lines[next]) || !yield(next) {
				return
			}
		}
	}
}

// blankChatter empties the lines that name places where nothing failed.
func blankChatter(lines []string) {
	blankSections(lines)
	blankPassedGoTests(lines)
}

// blankSections covers what tests print under pytest and jest, and pytest's warnings.
func blankSections(lines []string) {
	inPytest, inJest := false, false
	for i, line := range lines {
		title := strings.Trim(line, "-=_ ")
		isHeading := title != line && title != "" && strings.ContainsAny(line[:1], "-=_") && line[0] == line[len(line)-1]
		if isHeading {
			inPytest = strings.HasPrefix(title, "Captured ") || title == "warnings summary"
		} else if inPytest || inJest {
			lines[i] = ""
		}
		if inPytest && strings.HasPrefix(line, "-- Docs: ") {
			inPytest = false
		}
		// jest ends each with the place of the call.
		switch line {
		case "console.log", "console.info", "console.debug", "console.warn", "console.error":
			inJest = true
		default:
			inJest = inJest && !strings.HasPrefix(line, "at ")
		}
	}
}

// blankPassedGoTests covers go test -v, where a verdict follows what its test has logged.
func blankPassedGoTests(lines []string) {
	logged, running := map[string][]int{}, ""
	for i, line := range lines {
		if !strings.HasPrefix(line, "=== ") && !strings.HasPrefix(line, "--- ") {
			if running != "" {
				logged[running] = append(logged[running], i)
			}
			continue
		}
		running = ""
		switch fields := strings.Fields(line); {
		case len(fields) < 3:
		case fields[1] == "RUN":
			running, logged[fields[2]] = fields[2], nil
		case fields[1] == "CONT", fields[1] == "NAME":
			running = fields[2]
		case fields[1] == "PASS:", fields[1] == "SKIP:":
			for _, at := range logged[fields[2]] {
				lines[at] = ""
			}
			delete(logged, fields[2])
		}
	}
}
