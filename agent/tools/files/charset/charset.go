// Package charset finds the encoding of a file: from its BOM, or from a name that the
// project gives it. It never guesses one.
package charset

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

// Charset is how a file's bytes stand for text. The zero value is that of a file
// that nothing speaks for: UTF-8 as far as it is valid.
type Charset struct {
	// Name and Source are as the user knows them, such as "SJIS" and ".gitattributes".
	Name, Source string
	// BOM is what the file starts with, or will if it is new. It is no part of the text.
	BOM string
	// Unsupported is set when Name means nothing here.
	Unsupported bool

	encoding encoding.Encoding // nil for UTF-8
	wide     bool              // ASCII takes several bytes
}

// sniffed is how far a file is searched for the NUL that marks it as binary, as in git.
const sniffed = 8000

// IsBinary holds for content that is no text, once decoded.
func IsBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), sniffed)], 0) >= 0
}

// Of gives the charset of the file at an absolute path.
func (d *Declarations) Of(path string, content *io.SectionReader) Charset {
	start := make([]byte, min(content.Size(), sniffed))
	_, _ = content.ReadAt(start, 0) // reading the text will tell of a fault
	for _, name := range [...]string{"UTF-8-BOM", "UTF-32LE-BOM", "UTF-32BE-BOM", "UTF-16LE-BOM", "UTF-16BE-BOM"} {
		if marked := named(name); bytes.HasPrefix(start, []byte(marked.BOM)) {
			marked.Name, marked.Source = name[:len(name)-len("-BOM")], "its BOM"
			return marked
		}
	}
	name, source := d.find(path)
	declared := named(name)
	declared.Name, declared.Source = name, source
	if len(start) == 0 {
		return declared
	}
	declared.BOM = ""
	if declared.isBeliedBy(start, content) {
		return Charset{}
	}
	return declared
}

// isBeliedBy holds for a file in UTF-8, which a broad pattern often covers by mistake.
func (c Charset) isBeliedBy(start []byte, content *io.SectionReader) bool {
	_, singleByte := c.encoding.(*charmap.Charmap)
	switch {
	case c.wide:
		return !IsBinary(start) && (bytes.Contains(start, []byte("\n")) || IsASCII(start))
	case singleByte || c.Unsupported:
		return highBytesOfUTF8(content) > 0
	case c.encoding != nil:
		// A few characters of two bytes can be valid UTF-8 by chance.
		return highBytesOfUTF8(content) > 8
	}
	return false
}

// highBytesOfUTF8 is zero for content that is not UTF-8.
func highBytesOfUTF8(content io.Reader) (count int) {
	valid, buffer := transform.NewReader(content, encoding.UTF8Validator), make([]byte, 4096)
	for {
		n, err := valid.Read(buffer)
		for _, b := range buffer[:n] {
			count += int(b >> 7)
		}
		if errors.Is(err, io.EOF) {
			return count
		} else if err != nil {
			return 0
		}
	}
}

// IsASCII holds for text with no high byte.
func IsASCII(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// Decoder turns the bytes after the BOM into the text that a model is shown. It keeps
// no state, and fills its output to the last character that fits.
func (c Charset) Decoder() transform.Transformer {
	if c.encoding == nil {
		return straysAsLatin1{}
	}
	return c.encoding.NewDecoder()
}

// Decode gives a whole file's text, which may share memory with content.
func (c Charset) Decode(content []byte) []byte {
	content = bytes.TrimPrefix(content, []byte(c.BOM))
	if c.encoding == nil && utf8.Valid(content) {
		return content
	}
	size := 0
	for piece := range c.pieces(content) {
		size += len(piece)
	}
	text := make([]byte, size)
	_, _, _ = c.Decoder().Transform(text, content, true) // what is not valid becomes U+FFFD
	return text
}

// pieces decodes content in constant memory.
func (c Charset) pieces(content []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		decoder, buffer := c.Decoder(), make([]byte, min(4*len(content), 4096))
		for rest := content; len(rest) > 0; {
			written, read, _ := decoder.Transform(buffer, rest, true)
			if read == 0 || !yield(buffer[:written]) {
				return
			}
			rest = rest[read:]
		}
	}
}

// Readable shows bytes that are not UTF-8 as Latin-1. A model can quote those back,
// which it cannot do with U+FFFD.
func Readable(content []byte) string { return string(Charset{}.Decode(content)) }

type straysAsLatin1 struct{ transform.NopResetter }

func (straysAsLatin1) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if !atEOF && !utf8.FullRune(src[read:]) {
			return written, read, transform.ErrShortSrc
		}
		r, size := utf8.DecodeRune(src[read:])
		if size == 1 {
			r = rune(src[read])
		}
		if written+utf8.RuneLen(r) > len(dst) {
			return written, read, transform.ErrShortDst
		}
		written += utf8.EncodeRune(dst[written:], r)
		read += size
	}
	return written, read, nil
}
