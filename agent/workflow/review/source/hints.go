package source

import (
	"math/bits"
	"strings"
)

// hintSet has a bit for each word of a hintTable.
type hintSet uint64

// hintTable finds up to 64 words in one pass over a line, by their first four bytes.
// A search for each in turn would take most of a large hunt's start.
type hintTable struct {
	words []string
	// fits gives, for a byte and a position, the words that have it there or are shorter.
	fits [256][4]hintSet
}

func (t *hintTable) add(words ...string) (added hintSet) {
	for _, word := range words {
		bit := hintSet(1) << len(t.words)
		if bit == 0 {
			panic("too many hints")
		}
		for b := range t.fits {
			for at := range t.fits[b] {
				if at >= len(word) || word[at] == byte(b) {
					t.fits[b][at] |= bit
				}
			}
		}
		t.words, added = append(t.words, word), added|bit
	}
	return added
}

// in gives the words that the line contains.
func (t *hintTable) in(line string) (found hintSet) {
	var one, two, three, four hintSet // the words of which so many bytes have matched
	for i := range len(line) {
		fits := &t.fits[line[i]]
		one, two, three, four = fits[0], one&fits[1], two&fits[2], four|three&fits[3]
	}
	// A short word may end the line.
	for likely := one | two | three | four; likely != 0; likely &= likely - 1 {
		if at := bits.TrailingZeros64(uint64(likely)); strings.Contains(line, t.words[at]) {
			found |= 1 << at
		}
	}
	return found
}
