package files

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"nullray/agent/tools/files/charset"
)

// difference puts text in place of the bytes of an old text from start to end.
type difference struct {
	start, end int
	text       []byte
}

// A grain is a size of piece at which two texts are compared.
type grain struct {
	// first is the piece that a text starts with.
	first func([]byte) []byte
	// anchors tells the pieces that are unlikely to be shared by chance.
	anchors func([]byte) bool
}

// differences finds what a model really changed when it wrote text in place of old, so
// that the rest can keep its bytes. With wholeWords, no new word beyond ASCII is split.
func differences(old, text []byte, wholeWords bool) (found []difference) {
	hasLetters := func(piece []byte) bool {
		return bytes.ContainsFunc(piece, func(r rune) bool { return r >= utf8.RuneSelf || unicode.IsLetter(r) || unicode.IsDigit(r) })
	}
	byLine, byWord := grain{firstLine, hasLetters}, grain{charset.FirstWord, hasLetters}
	byCharacter := grain{firstCharacter, func([]byte) bool { return true }}
	for _, lines := range byLine.refine(old, difference{0, len(old), text}) {
		for _, words := range byWord.refine(old, lines) {
			finest := byCharacter.refine(old, words)
			if wholeWords && slices.ContainsFunc(finest, func(d difference) bool { return !charset.IsASCII(d.text) }) {
				finest = []difference{words}
			}
			found = append(found, finest...)
		}
	}
	return found
}

// refine cuts the shared pieces out of a difference, in one pass. It goes past what both
// sides have next, and where they part it finds its place again at the nearest shared anchor.
func (g grain) refine(old []byte, whole difference) (found []difference) {
	tail := g.sharedTail(old[whole.start:whole.end], whole.text)
	old, text := old[:whole.end-tail], whole.text[:len(whole.text)-tail]
	for at := whole.start; at < len(old) || len(text) > 0; {
		inOld, inText, shared := g.nearestShared(old[at:], text)
		if inOld+inText > 0 {
			found = append(found, difference{at, at + inOld, text[:inText]})
		}
		at, text = at+inOld+shared, text[inText+shared:]
	}
	return found
}

// sharedTail is the size of the whole pieces that both texts end with.
func (g grain) sharedTail(old, text []byte) int {
	shared := old[len(old)-commonSuffix(old, text):]
	for len(shared) > 0 && !utf8.RuneStart(shared[0]) {
		shared = shared[1:]
	}
	return len(shared) - len(g.first(shared)) // which may be only the end of a piece
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

func firstCharacter(text []byte) []byte {
	_, size := utf8.DecodeRune(text)
	return text[:size]
}

// nearestShared reads both sides in step, up to an anchor that the other has had. It gives
// that piece's places and size; with none in reach, the ends of both.
func (g grain) nearestShared(old, text []byte) (inOld, inText, size int) {
	const reach = 100_000
	if piece := g.first(old); bytes.Equal(piece, g.first(text)) {
		return 0, 0, len(piece)
	}
	if len(old) == 0 || len(text) == 0 {
		return len(old), len(text), 0
	}
	seenInOld, seenInText := map[string]int{}, map[string]int{}
	note := func(seen map[string]int, piece []byte, at int) {
		if _, again := seen[string(piece)]; !again && len(piece) > 0 && g.anchors(piece) {
			seen[string(piece)] = at
		}
	}
	for (inOld < len(old) || inText < len(text)) && len(seenInOld)+len(seenInText) < reach {
		oldPiece, textPiece := g.first(old[inOld:]), g.first(text[inText:])
		note(seenInOld, oldPiece, inOld)
		note(seenInText, textPiece, inText)
		if at, shared := seenInText[string(oldPiece)]; shared {
			return inOld, at, len(oldPiece)
		}
		if at, shared := seenInOld[string(textPiece)]; shared {
			return at, inText, len(textPiece)
		}
		inOld, inText = inOld+len(oldPiece), inText+len(textPiece)
	}
	return len(old), len(text), 0
}

func commonPrefix(a, b []byte) (size int) {
	for size < min(len(a), len(b)) && a[size] == b[size] {
		size++
	}
	return size
}

func commonSuffix(a, b []byte) (size int) {
	for size < min(len(a), len(b)) && a[len(a)-1-size] == b[len(b)-1-size] {
		size++
	}
	return size
}
