package charset

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// HowToName is the way out of each refusal that is for want of an encoding's name.
const HowToName = "name its encoding, with working-tree-encoding in .gitattributes or charset in .editorconfig, and read it again"

// Writer makes a file's new content in one pass over the old. What is kept is copied,
// never decoded and encoded again, so it stays the same whatever it is.
type Writer struct {
	charset Charset
	old     cursor
	out     []byte
	// unknown is set for bytes that are in no encoding that is known.
	unknown bool
	// rivals are the encodings that such bytes may be in, where a second byte can look like ASCII.
	rivals []*cursor
}

// NewWriter starts at the beginning of old's text. size is about that of the new content.
func (c Charset) NewWriter(old []byte, size int) *Writer {
	old = bytes.TrimPrefix(old, []byte(c.BOM))
	w := &Writer{charset: c, old: cursor{content: old}, out: append(make([]byte, 0, size+len(c.BOM)), c.BOM...)}
	isUTF8 := c.encoding == nil && utf8.Valid(old)
	if !isUTF8 {
		w.old.decoder = c.Decoder()
	}
	w.unknown = c.Unsupported || !isUTF8 && c.encoding == nil && c.BOM == "" && !isUTF8WithStrays(old)
	if w.unknown {
		for _, name := range [...]string{"sjis", "gbk", "big5", "uhc"} {
			if rival := named(name); rival.isValid(old) {
				w.rivals = append(w.rivals, &cursor{content: old, decoder: rival.Decoder()})
			}
		}
	}
	return w
}

func (c Charset) isValid(content []byte) bool {
	for piece := range c.pieces(content) {
		if bytes.Contains(piece, []byte("\ufffd")) {
			return false
		}
	}
	return true
}

// isUTF8WithStrays counts whole runs of high bytes, since parts of one are often valid by chance.
func isUTF8WithStrays(content []byte) bool {
	characters, strays := 0, 0
	for run := range bytes.FieldsFuncSeq(content, func(r rune) bool { return r < utf8.RuneSelf }) {
		if utf8.Valid(run) {
			characters += utf8.RuneCount(run)
		} else {
			strays += len(run)
		}
	}
	return characters >= strays
}

var errInsideCharacter = errors.New("the change may start inside a character of two bytes, as in Shift-JIS; " + HowToName)

// Replace keeps the next keep bytes of the text, and puts encoded in place of the drop that follow.
func (w *Writer) Replace(keep, drop int, encoded []byte) error {
	from := w.old.at
	if !w.old.passText(keep) {
		return errInsideCharacter
	}
	for _, rival := range w.rivals {
		if !rival.reach(w.old.at) {
			return errInsideCharacter
		}
	}
	w.out = append(append(w.out, w.old.content[from:w.old.at]...), encoded...)
	if !w.old.passText(drop) {
		return errInsideCharacter
	}
	return nil
}

// NeedsWholeWords holds if text beyond ASCII can be written only as words that the file has.
func (w *Writer) NeedsWholeWords() bool { return w.unknown }

// Len is the size of the content, if nothing more is replaced.
func (w *Writer) Len() int { return len(w.out) + len(w.old.content) - w.old.at }

// Finish keeps the rest, and gives the content.
func (w *Writer) Finish() []byte { return append(w.out, w.old.content[w.old.at:]...) }

// Encode gives the bytes of each new text, or says why the file cannot hold one.
func (w *Writer) Encode(texts [][]byte) (encoded [][]byte, err error) {
	encode := w.charset.encode
	if w.unknown {
		encode = w.quoter(texts)
	}
	encoded = make([][]byte, len(texts))
	for i, text := range texts {
		encoded[i], err = encode(text)
		if err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

func (c Charset) encode(text []byte) ([]byte, error) {
	if c.encoding == nil {
		return text, nil
	}
	encoded, done, err := transform.Bytes(c.encoding.NewEncoder(), text)
	if err != nil {
		lacking, _ := utf8.DecodeRune(text[done:])
		return nil, fmt.Errorf("%s makes it %s, which has no %q; write that as an escape, or convert the file with iconv and change its working-tree-encoding or charset",
			c.Source, c.Name, lacking)
	}
	return encoded, nil
}

// quoter writes what is safe in any encoding: ASCII, and words that the file has, as it has them.
func (w *Writer) quoter(texts [][]byte) func([]byte) ([]byte, error) {
	spellings := map[string][]byte{}
	for _, text := range texts {
		for word := range words(text) {
			if !IsASCII(word) {
				spellings[string(word)] = nil
			}
		}
	}
	for word := range words(w.old.content) {
		if len(spellings) == 0 || IsASCII(word) {
			continue
		}
		shown := Readable(word)
		if _, wanted := spellings[shown]; wanted {
			spellings[shown] = word
		}
	}
	return func(text []byte) (encoded []byte, err error) {
		for word := range words(text) {
			spelling, foreign := spellings[string(word)]
			switch {
			case !foreign:
				encoded = append(encoded, word...)
			case spelling == nil:
				return nil, fmt.Errorf("%s, so %.40q cannot be written; keep to ASCII, or %s", w.whyUnknown(), word, HowToName)
			default:
				encoded = append(encoded, spelling...)
			}
		}
		return encoded, nil
	}
}

func (w *Writer) whyUnknown() string {
	switch c := w.charset; {
	case c.Unsupported:
		return fmt.Sprintf("%s makes it %.40q, an encoding that nullray does not know", c.Source, c.Name)
	case c.Name != "":
		return "it is not UTF-8, though " + c.Source + " says so"
	}
	return "it is not UTF-8, and its encoding is not named"
}

// FirstWord is the word that text starts with, or the one byte there that parts words.
// Those bytes come before @, so they are never the second of a character.
func FirstWord(text []byte) []byte {
	end := min(1, len(text))
	for end < len(text) && text[0] >= '@' && text[end] >= '@' {
		end++
	}
	return text[:end]
}

func words(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; len(rest) > 0; {
			word := FirstWord(rest)
			if !yield(word) {
				return
			}
			rest = rest[len(word):]
		}
	}
}

// cursor is a place in content that only moves forwards, by whole characters.
type cursor struct {
	content []byte
	decoder transform.Transformer // nil when content is its own text
	at      int
	scratch [1024]byte
}

// passText moves past what decodes to size bytes. It fails if no character ends there.
func (c *cursor) passText(size int) bool {
	if c.decoder == nil {
		c.at += size
		return true
	}
	for size > 0 {
		written, read, _ := c.decoder.Transform(c.scratch[:min(size, len(c.scratch))], c.content[c.at:], true)
		if read == 0 {
			return false
		}
		size, c.at = size-written, c.at+read
	}
	return true
}

// reach moves to an offset of content. It fails if no character ends there.
func (c *cursor) reach(offset int) bool {
	for c.at < offset {
		_, read, _ := c.decoder.Transform(c.scratch[:], c.content[c.at:offset], false)
		if read == 0 {
			return false
		}
		c.at += read
	}
	return true
}
