package review

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"nullray/agent/workflow/review/source"
)

// callers errs the other way than the import graph. However a language loads a file, it has to
// name it, so each file that has the name as a word may be a caller.
type callers struct {
	// mentions has the files that have each module's name.
	mentions map[string][]string
	sums     map[string][sha256.Size]byte
}

func callersAmong(listings []listing) callers {
	c := callers{map[string][]string{}, map[string][sha256.Size]byte{}}
	for _, l := range listings {
		c.mentions[moduleWord(l.path)] = nil
	}
	for _, l := range listings {
		text := strings.Join(l.rows, "\n")
		c.sums[l.path] = sha256.Sum256([]byte(text))
		for word := range strings.FieldsFuncSeq(plainWords(text), endsWord) {
			if files, isModule := c.mentions[word]; isModule && (len(files) == 0 || files[len(files)-1] != l.path) {
				c.mentions[word] = append(files, l.path)
			}
		}
	}
	return c
}

// plainWords makes UserStore, user_store and user-store alike.
func plainWords(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(text), "_", ""), "-", "")
}

func endsWord(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func moduleWord(file string) string {
	for word := range strings.FieldsFuncSeq(plainWords(source.ModuleName(file)), endsWord) {
		return word
	}
	return ""
}

// digest stands for the text of a file and of all that may call it, directly or through others.
func (c callers) digest(file string) string {
	found, asked := map[string]bool{}, map[string]bool{}
	for queue := []string{file}; len(queue) > 0; queue = queue[1:] {
		found[queue[0]] = true
		if word := moduleWord(queue[0]); !asked[word] {
			asked[word], queue = true, append(queue, c.mentions[word]...)
		}
	}
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(found)) {
		fmt.Fprintf(hash, "%q %x\n", path, c.sums[path])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
