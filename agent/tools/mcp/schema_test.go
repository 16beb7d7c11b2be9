package mcp

import (
	"testing"

	"github.com/tidwall/gjson"
)

var schemas = map[string]string{
	`{"type":"object","properties":{"n":{"maximum":9007199254740993,"default":null}},"required":["n"]}`:                                                 `{"properties":{"n":{"default":null,"maximum":9007199254740993}},"required":["n"],"type":"object"}`,
	`{"anyOf":[{"properties":{"op":{"const":"a"},"id":{}},"required":["op","id"]},{"properties":{"op":{"const":"b"}},"required":["op"]}]}`:              `{"description":"Give one of these sets of arguments: id, op; op.","properties":{"id":{},"op":{"anyOf":[{"const":"a"},{"const":"b"}]}},"required":["op"],"type":"object"}`,
	`{"$ref":"#/$defs/A","$defs":{"A":{"allOf":[{"$ref":"#/$defs/A"},{"properties":{"a":{}},"required":["a"]}]}}}`:                                      `{"$defs":{"A":{"allOf":[{"$ref":"#/$defs/A"},{"properties":{"a":{}},"required":["a"]}]}},"properties":{"a":{}},"required":["a"],"type":"object"}`,
	`{"properties":{"$top":{},"_top":{},"a.b":{}},"required":["$top","gone"]}`:                                                                          `{"properties":{"_top":{},"_top2":{},"a.b":{}},"required":["_top2"],"type":"object"}`,
	`{"required":null,"properties":{"l":{"type":"array","required":true},"p":{"type":"array","items":[{}]},"n":{"minimum":1,"exclusiveMinimum":true}}}`: `{"properties":{"l":{"items":{},"type":"array"},"n":{"exclusiveMinimum":1},"p":{"items":{},"prefixItems":[{}],"type":"array"}},"type":"object"}`,
}

func TestSchemasAreAdapted(t *testing.T) {
	for given, want := range schemas {
		if got, _ := adaptSchema(given); got != want {
			t.Errorf("%s\ngives %s\n want %s", given, got, want)
		}
	}
}

func FuzzSchema(f *testing.F) {
	for given := range schemas {
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, given string) {
		got, _ := adaptSchema(given)
		if root := gjson.Parse(got); !gjson.Valid(got) || !root.Get("properties").IsObject() || root.Get("anyOf").Exists() || root.Get("allOf").Exists() {
			t.Errorf("%s gives %s", given, got)
		}
	})
}

func TestStructuredContentIsNotSaidTwice(t *testing.T) {
	one := map[string]any{"result": 1.0}
	for text, want := range map[string]string{"": `{"result":1}`, "1": "1", `{ "result": 1 }`: `{ "result": 1 }`, "Found one.": "Found one.\n" + `{"result":1}`} {
		if got := withStructured(text, one); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}
