package model

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

var errWebPage = errors.New("a web page")

// events goes by the first byte, since servers send plain JSON when asked to stream,
// and label neither reliably.
func events(body io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		buffered := bufio.NewReader(body)
		first, err := firstByte(buffered)
		switch {
		case errors.Is(err, io.EOF):
		case err != nil:
			yield("", err)
		case first == '<':
			yield("", errWebPage)
		case first == '{' || first == '[':
			jsonValues(buffered, yield)
		default:
			serverSentEvents(buffered, yield)
		}
	}
}

func firstByte(r *bufio.Reader) (byte, error) {
	for range maxEvent {
		next, err := r.Peek(1)
		if err != nil {
			return 0, err
		}
		if strings.IndexByte(" \t\r\n\uFEFF", next[0]) < 0 {
			return next[0], nil
		}
		_, _ = r.Discard(1)
	}
	return 0, errEventTooLong
}

func jsonValues(r io.Reader, yield func(string, error) bool) {
	limited := &io.LimitedReader{R: r}
	for decoder := json.NewDecoder(limited); ; {
		var value json.RawMessage
		limited.N = maxEvent
		err := decoder.Decode(&value)
		if err != nil && limited.N == 0 {
			err = errEventTooLong
		}
		if errors.Is(err, io.EOF) || !yield(string(value), err) || err != nil {
			return
		}
	}
}

func serverSentEvents(r *bufio.Reader, yield func(string, error) bool) {
	lines := eventLines{reader: r, room: maxEvent}
	var kind string
	var data []byte
	for {
		line, err := lines.next()
		if err != nil && !errors.Is(err, io.EOF) {
			yield("", err)
			return
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "event":
			kind = string(bytes.TrimSpace(value))
		case "data":
			data = append(append(data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
		}
		// Some servers leave out the blank line after the last event.
		if len(line) > 0 && err == nil {
			continue
		}
		if text := eventText(kind, data); text != "" {
			if !yield(text, nil) {
				return
			}
			lines.room = maxEvent
		}
		if err != nil {
			return
		}
		kind, data = "", data[:0]
	}
}

// eventText is empty for an event that only keeps the connection open.
func eventText(kind string, data []byte) string {
	text := string(bytes.TrimSpace(data))
	switch {
	case kind == "ping":
		return ""
	case kind == "error" && !gjson.Get(text, "error").Exists():
		return object("error", cmp.Or(when(json.Valid(data), text), quote(text)))
	}
	return text
}

// eventLines splits at LF, CRLF or CR, and looks at each byte once. A bufio.Scanner
// would look at all of a long line again after each read.
type eventLines struct {
	reader  *bufio.Reader
	room    int // bytes that may still come before an event is due
	afterCR bool
	line    []byte
}

// next gives a line that is good until the next call; with io.EOF, one that had no end.
func (l *eventLines) next() ([]byte, error) {
	for l.line = l.line[:0]; l.room > 0; {
		l.room--
		b, err := l.reader.ReadByte()
		endsCRLF := l.afterCR && b == '\n'
		l.afterCR = b == '\r'
		switch {
		case err != nil:
			return l.line, err
		case endsCRLF:
		case b == '\n' || b == '\r':
			return l.line, nil
		default:
			l.line = append(l.line, b)
		}
	}
	return nil, errEventTooLong
}
