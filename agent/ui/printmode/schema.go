package printmode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"nullray/agent/app"
	"nullray/agent/internal/shorten"
	"nullray/agent/model"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
)

// resultSchema is that of --output-schema. It is checked here, so it holds with every provider.
type resultSchema struct {
	text     string
	resolved *jsonschema.Resolved
}

// readSchema gives nil for no file.
func readSchema(a Conversation, file *os.File) (*resultSchema, error) {
	if file == nil {
		return nil, nil
	}
	if a.Job != nil {
		return nil, errors.New("a review or a hunt has its own form of result; use --output-format json or sarif in place of --output-schema")
	}
	name := setting.OutputSchema.In(a.Settings())
	text, err := userfile.DecodeText(name, file)
	if err != nil {
		return nil, err
	}
	raw, err := userfile.DecodeJSON[json.RawMessage](name, text)
	if err != nil {
		return nil, err
	}
	wanted, err := compile(raw)
	if err != nil {
		return nil, fmt.Errorf("--output-schema %s: %w; give a JSON Schema of draft 7 or 2020-12 that refers to no other file", name, err)
	}
	return wanted, nil
}

func compile(raw json.RawMessage) (*resultSchema, error) {
	var schema jsonschema.Schema
	var compact bytes.Buffer
	if err := cmp.Or(json.Unmarshal(raw, &schema), json.Compact(&compact, raw)); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkIsSchema(&schema), checkTypes(&schema)); err != nil {
		return nil, err
	}
	// The library knows each draft by one spelling of its address.
	switch {
	case strings.Contains(schema.Schema, "json-schema.org/draft-07/schema"):
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	case strings.Contains(schema.Schema, "json-schema.org/draft/2020-12/schema"):
		schema.Schema = "https://json-schema.org/draft/2020-12/schema"
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	// The library looks at the draft only when it validates, which would be after the run has been paid for.
	draft, _ := (&jsonschema.Schema{Schema: schema.Schema}).Resolve(nil)
	return &resultSchema{compact.String(), resolved}, draft.Validate(nil)
}

// checkIsSchema refuses an example of the result, or a schema inside a vendor's wrapper.
// Unknown keywords demand nothing, so every reply would fit.
func checkIsSchema(s *jsonschema.Schema) error {
	rules := *s
	rules.Extra, rules.Schema, rules.ID, rules.Title, rules.Description = nil, "", "", "", ""
	if len(s.Extra) > 0 && reflect.ValueOf(rules).IsZero() {
		return fmt.Errorf("it demands nothing, as it has no keyword of JSON Schema, only %q", slices.Sorted(maps.Keys(s.Extra)))
	}
	return nil
}

// checkTypes finds a type that no value has, which the library would show only after the run.
func checkTypes(s *jsonschema.Schema) error {
	if s == nil {
		return nil
	}
	known := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	for _, name := range append([]string{s.Type}, s.Types...) {
		if name != "" && !slices.Contains(known, name) {
			return fmt.Errorf("%q is no type; the types are %s", name, strings.Join(known, ", "))
		}
	}
	parts := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, []*jsonschema.Schema{s.Items, s.AdditionalProperties})
	for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.Defs, s.Definitions} {
		parts = slices.AppendSeq(parts, maps.Values(named))
	}
	for _, part := range parts {
		if err := checkTypes(part); err != nil {
			return err
		}
	}
	return nil
}

func (s *resultSchema) demand() string {
	return "reply with one JSON value that fits this JSON Schema, and with nothing else:\n" + s.text
}

// check takes the whole reply for the value, or else its last fenced block.
func (s *resultSchema) check(reply string) (json.RawMessage, error) {
	if end := strings.LastIndex(reply, "\n```"); end >= 0 && !json.Valid([]byte(reply)) {
		start := strings.LastIndex("\n"+reply[:end], "\n```")
		_, reply, _ = strings.Cut(reply[max(start, 0):end], "\n")
	}
	var value any
	if err := json.Unmarshal([]byte(reply), &value); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return nil, errors.New(shorten.Line(err.Error(), 1000))
	}
	return json.RawMessage(reply), nil
}

// obtain gives the reply's value, and has the model mend one that does not fit. That is
// no turn: the work is done, so no tool runs, and undo still takes back the whole.
func (s *resultSchema) obtain(ctx context.Context, a *app.App, reply string) (json.RawMessage, error) {
	const corrections = 2
	for tried := 0; ; tried++ {
		value, fault := s.check(reply)
		if fault == nil {
			return value, nil
		} else if tried == corrections {
			return nil, fmt.Errorf("the result does not fit --output-schema, after %d corrections: %w", corrections, fault)
		}
		a.History.Append(model.Message{Role: model.User, Content: fmt.Sprintf("That is not the result that is needed: %v. Call no tool; %s", fault, s.demand())})
		request := a.Frame()
		request.Messages = a.History.Messages()
		answer, err := a.Model.Complete(ctx, request, nil)
		if err != nil {
			return nil, err
		}
		a.AddUsage(answer.Usage)
		reply = answer.Message.Content
		if strings.TrimSpace(reply) != "" {
			a.History.Append(model.Message{Role: model.Assistant, Content: reply})
		}
	}
}
