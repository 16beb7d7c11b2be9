package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nullray/agent/model"
)

// Plain transcripts are messages alone, as JSON lines or as one msgpack array.

const maxNesting = 64

// plainMessage also takes a call's arguments as an object.
type plainMessage struct {
	model.Message
	ToolCalls []struct {
		model.ToolCall
		Arguments json.RawMessage `json:"arguments"`
	} `json:"tool_calls"`
}

func decodePlain(data []byte) ([]model.Message, error) {
	if isArray(data[0]) {
		return decodeArray(data)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	var messages []model.Message
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if torn := len(messages) > 0 && !bytes.HasSuffix(line, []byte("\n")) && !json.Valid(line); torn {
			break
		}
		messages, err = appendPlain(messages, line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return messages, nil
}

func decodeArray(data []byte) (messages []model.Message, err error) {
	if err := checkShape(msgpack.NewDecoder(bytes.NewReader(data)), maxNesting); err != nil {
		return nil, fmt.Errorf("it is not a whole msgpack array: %w", err)
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(data))
	decoder.UseLooseInterfaceDecoding(true)
	count, err := decoder.DecodeArrayLen()
	for i := 0; i < count && err == nil; i++ {
		messages, err = appendPacked(messages, decoder)
		if err != nil {
			err = fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	return messages, err
}

func appendPacked(messages []model.Message, decoder *msgpack.Decoder) ([]model.Message, error) {
	fields, err := decoder.DecodeMap()
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return appendPlain(messages, line)
}

// checkShape makes sure that a value is all there and shallow, before anything is
// allocated by the lengths that it claims.
func checkShape(decoder *msgpack.Decoder, depth int) error {
	code, err := decoder.PeekCode()
	items := 0
	switch {
	case err != nil:
	case depth == 0:
		err = errors.New("it nests too deeply")
	case isArray(code):
		items, err = decoder.DecodeArrayLen()
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		items, err = decoder.DecodeMapLen()
		items *= 2
	default:
		err = decoder.Skip()
	}
	for ; items > 0 && err == nil; items-- {
		err = checkShape(decoder, depth-1)
	}
	return err
}

func isArray(code byte) bool {
	return msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32
}

func appendPlain(messages []model.Message, line []byte) ([]model.Message, error) {
	var plain plainMessage
	if err := json.Unmarshal(line, &plain); err != nil {
		return nil, fmt.Errorf("not a message: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	message := plain.Message
	message.Role = model.Role(strings.ToLower(string(message.Role)))
	switch message.Role {
	case model.User, model.Assistant, model.Tool:
	case model.System, "developer":
		return messages, nil // each run writes its own system prompt
	default:
		return nil, fmt.Errorf("the role is %q; use user, assistant or tool", headline(string(message.Role)))
	}
	for _, call := range plain.ToolCalls {
		if json.Unmarshal(call.Arguments, &call.ToolCall.Arguments) != nil {
			call.ToolCall.Arguments = string(call.Arguments)
		}
		message.ToolCalls = append(message.ToolCalls, call.ToolCall)
	}
	return append(messages, message), nil
}

func writeLines(w io.Writer, messages []model.Message) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, message := range messages {
		if err := encoder.Encode(message); err != nil {
			return err
		}
	}
	return nil
}
