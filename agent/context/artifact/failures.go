package artifact

import "bytes"

// rankOf gives verdict or mention, or ranks for a line that is neither.
func rankOf(line, lowered []byte, wantsMentions bool) rank {
	switch {
	case isVerdict(line):
		return verdict
	case wantsMentions && isError(lowered):
		return mention
	}
	return ranks
}

// isVerdict knows the marks of pytest, unittest, Go, TAP, Jest, Vitest, Cargo and the compilers.
func isVerdict(line []byte) bool {
	line = bytes.TrimLeft(line, " \t")
	for _, start := range [...]string{"FAIL", "--- FAIL", "ERROR:", "E  ", "not ok ", "panic:", "error:", "error[", "✕", "✖", "×", "●"} {
		if bytes.HasPrefix(line, []byte(start)) {
			return true
		}
	}
	return bytes.Contains(line, []byte(": error")) || bytes.Contains(line, []byte(" FAILED")) || bytes.HasPrefix(line, []byte("ERROR ")) && bytes.Contains(line, []byte(".py"))
}

func appendLower(to, text []byte) []byte {
	for _, b := range text {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		to = append(to, b)
	}
	return to
}

// isError looks for whole words, so that a passing TestErrorText does not count.
func isError(line []byte) bool {
	for _, word := range [...]string{"error", "fail", "failed", "failure", "panic", "panicked", "fatal", "exception", "traceback", "undefined", "denied", "not ok"} {
		at := bytes.Index(line, []byte(word))
		if at < 0 {
			continue
		}
		before, after := line[:at], bytes.TrimSuffix(line[at+len(word):], []byte("."))
		startsWord := at == 0 || !isWordByte(before[at-1])
		endsType := len(after) == 0 && bytes.Contains(before, []byte(": ")) && (word == "error" || word == "exception") // as in "a.py:5: KeyError"
		if endsType || bytes.HasPrefix(after, []byte(": ")) || startsWord && (len(after) == 0 || !isWordByte(after[0])) && !bytes.HasSuffix(before, []byte(" 0 ")) {
			return true
		}
	}
	return false
}

func isWordByte(b byte) bool { return 'a' <= b && b <= 'z' || b == '_' || b == '/' || b == '.' }
