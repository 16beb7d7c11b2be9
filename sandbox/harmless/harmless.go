// Package harmless tells the parts of a package manager's settings that commands may see from those that could be credentials.
// It takes bytes, so that a caller can wipe what it has judged.
package harmless

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
	"unicode"
)

// Hidden takes the place of a token in a URL's path.
const Hidden = "hidden-by-nullray"

// short is the length up to which a text is too easily guessed to be a token.
const short = 12

// IsToken judges a part of a URL's path, which follows the part before. Conda and MyGet mark their tokens.
func IsToken(before, part []byte) bool {
	isMarked := slices.ContainsFunc([]string{"t", "auth", "token"}, func(mark string) bool { return bytes.EqualFold(before, []byte(mark)) })
	return len(part) > 0 && isMarked || len(part) > short && !IsWords(part)
}

var (
	// hexadecimal finds a hash or a UUID, whose groups are each short enough for a word.
	hexadecimal = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)([0-9a-f]{4}[-_.]?){4}`) })
	// word is such as releases, NPM, cu118, k8s, O2 or NpmGroup2024Internal.
	word = sync.OnceValue(func() *regexp.Regexp {
		const capitalised = `([A-Z][a-z]{2,14})*`
		return regexp.MustCompile(`^([a-z]{1,20}|[a-z]{0,8}[0-9]{1,10}[a-z]{0,8}|([a-z]{2,15}|[A-Z]{1,8})?` + capitalised + `([0-9]{1,4}` + capitalised + `)?)$`)
	})
)

// IsWords holds for a text that a person could have made up: words and numbers, with any punctuation between them.
func IsWords(text []byte) bool {
	runs := bytes.FieldsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return !hexadecimal().Match(text) && !slices.ContainsFunc(runs, func(run []byte) bool { return !word().Match(run) || isUnspeakable(run) })
}

// isUnspeakable holds for a long run with fewer vowels than a language has.
func isUnspeakable(run []byte) bool {
	const lettersPerVowel = 4
	var letters, vowels int
	for _, c := range run {
		if c > '9' {
			letters++
		}
		if bytes.IndexByte([]byte("aeiouyAEIOUY"), c) >= 0 {
			vowels++
		}
	}
	return len(run) > short && vowels*lettersPerVowel < letters
}
