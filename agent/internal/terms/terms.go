// Package terms compares texts: by their words, and by their vectors.
package terms

import (
	"iter"
	"math"
	"strings"
	"unicode"
)

// Of gives a text's words in lower case, with parseHTTPHeader and parse_http_header
// as three each, and the commonest English endings removed.
func Of(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			for word != "" {
				end := partEnd(word)
				if !yield(stem(strings.ToLower(word[:end]))) {
					return
				}
				word = word[end:]
			}
		}
	}
}

func partEnd(word string) int {
	var previous rune
	previousAt := 0
	for at, r := range word {
		switch {
		case at == 0:
		case previous > unicode.MaxLatin1 && unicode.In(previous, unicode.Han, unicode.Hiragana, unicode.Katakana): // written without spaces
			return at
		case unicode.IsUpper(r) && !unicode.IsUpper(previous):
			return at
		case unicode.IsLower(r) && unicode.IsUpper(previous) && previousAt > 0:
			return previousAt
		}
		previous, previousAt = r, at
	}
	return len(word)
}

func stem(word string) string {
	const shortest = 3
	for _, ending := range [...]string{"ies", "ied", "ing", "ed", "es", "s", "e", "y"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= shortest && !strings.HasSuffix(word, "ss") {
			return rest
		}
	}
	return word
}

// Cosine is 1 for vectors that point the same way, and 0 for unrelated or unlike ones.
func Cosine[T float32 | int8](a []float32, b []T) float64 {
	if len(a) != len(b) {
		return 0
	}
	var dot, squareA, squareB float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		dot, squareA, squareB = dot+x*y, squareA+x*x, squareB+y*y
	}
	if dot == 0 {
		return 0
	}
	return dot / math.Sqrt(squareA*squareB)
}
