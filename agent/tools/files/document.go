package files

import (
	"bytes"
	"iter"

	"nullray/agent/tools/files/charset"
)

const byteOrderMark = "\ufeff"

// document is a file's content, and the text that a model sees in it.
type document struct {
	charset charset.Charset
	content []byte
	decoded []byte
	text    []byte // decoded, with LF endings
}

func newDocument(content []byte, c charset.Charset) document {
	decoded := c.Decode(content)
	return document{c, content, decoded, toLF(decoded)}
}

// isRegular holds if the same text always has the same bytes: UTF-8, with one kind of line ending.
func (d document) isRegular() bool {
	crlfs := len(d.decoded) - len(d.text)
	return bytes.HasSuffix(d.content, d.decoded) && (crlfs == 0 || crlfs == bytes.Count(d.text, []byte("\n")))
}

// substitute gives the content with text in place of old, which d.text has at each of the
// places. What the two share keeps its bytes, and a new line ends like the one where it goes.
func (d document) substitute(old, text []byte, places iter.Seq[int], count int) ([]byte, error) {
	size := len(d.content) + count*max(0, len(text)-len(old))
	writer := d.charset.NewWriter(d.content, min(size, maxEditable))
	changes := []difference{{0, len(old), text}}
	if !d.isRegular() {
		changes = differences(old, text, writer.NeedsWholeWords())
	}
	var texts [][]byte
	for _, change := range changes {
		texts = append(texts, change.text, toCRLF(change.text))
	}
	encoded, err := writer.Encode(texts)
	if err != nil {
		return nil, err
	}
	lines, done := lineCursor{decoded: d.decoded, hasCRLF: len(d.decoded) > len(d.text), newline: -1}, 0
	for place := range places {
		for i, change := range changes {
			start, insert := lines.moveTo(place+change.start), encoded[2*i]
			if lines.endsInCRLF() {
				insert = encoded[2*i+1]
			}
			end := lines.moveTo(place + change.end)
			if err := writer.Replace(start-done, end-start, insert); err != nil {
				return nil, err
			}
			done = end
		}
		if writer.Len() > maxEditable {
			return nil, errTooLarge
		}
	}
	return writer.Finish(), nil
}

// lineCursor finds the places of a document's text in its decoded form. It only moves forwards.
type lineCursor struct {
	decoded           []byte
	hasCRLF           bool
	inText, inDecoded int
	newline           int // the end of the line, or of the one before a last line that has none
	inLastLine        bool
}

func (c *lineCursor) moveTo(inText int) (inDecoded int) {
	if !c.hasCRLF {
		return inText
	}
	for ; c.inText < inText; c.inText++ {
		if bytes.HasPrefix(c.decoded[c.inDecoded:], []byte("\r\n")) {
			c.inDecoded++
		}
		c.inDecoded++
	}
	return c.inDecoded
}

func (c *lineCursor) endsInCRLF() bool {
	if c.hasCRLF && c.newline < c.inDecoded && !c.inLastLine {
		ahead := bytes.IndexByte(c.decoded[c.inDecoded:], '\n')
		c.newline, c.inLastLine = c.inDecoded+ahead, ahead < 0
		if c.inLastLine {
			c.newline = bytes.LastIndexByte(c.decoded, '\n')
		}
	}
	return c.newline > 0 && c.decoded[c.newline-1] == '\r'
}

// toLF and toCRLF copy only if they must.
func toLF(text []byte) []byte   { return replaceAll(text, "\r\n", "\n") }
func toCRLF(text []byte) []byte { return replaceAll(text, "\n", "\r\n") }

func replaceAll(text []byte, old, with string) []byte {
	if !bytes.Contains(text, []byte(old)) {
		return text
	}
	return bytes.ReplaceAll(text, []byte(old), []byte(with))
}
