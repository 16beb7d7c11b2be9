package mcp

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"nullray/agent/internal/shorten"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const maxMessage = sdk.DefaultMaxLineLength

func errTooLarge() error {
	return fmt.Errorf("it sent a message that is too large, over %d MiB; ask for less at a time", maxMessage>>20)
}

// messages passes on the lines that are JSON-RPC. Many servers also print a banner or their log there.
type messages struct {
	lines *bufio.Reader
	io.Closer
	others io.Writer
	// fail is told first, since a server that is hung up on then gives a cause of its own.
	fail    func(error)
	pending []byte
}

func (m *messages) Read(p []byte) (n int, err error) {
	for len(m.pending) == 0 {
		m.pending, err = m.next()
		if err != nil {
			return 0, err
		}
	}
	n = copy(p, m.pending)
	m.pending = m.pending[n:]
	return n, nil
}

// next reads a line, and gives it if it is a message.
func (m *messages) next() (line []byte, err error) {
	first, err := m.lines.Peek(1)
	if err != nil {
		return nil, err
	}
	isObject := first[0] == '{'
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = m.lines.ReadSlice('\n')
		if !isObject {
			_, _ = m.others.Write(piece)
			continue
		}
		line = append(line, piece...)
		if len(line) > maxMessage {
			return nil, m.refuse(errTooLarge())
		}
	}
	switch {
	case !gjson.GetBytes(line, "jsonrpc").Exists():
		_, _ = m.others.Write(line)
		return nil, nil
	case err == nil && !json.Valid(line):
		return nil, m.refuse(fmt.Errorf("it sent a message that is not valid JSON: %s", shorten.Start(string(line[:len(line)-1]), 200)))
	}
	return line, nil
}

func (m *messages) refuse(err error) error {
	m.fail(err)
	return err
}
