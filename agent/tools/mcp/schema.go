package mcp

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"nullray/agent/internal/plainjson"
	"nullray/profiles/extensions/toolname"
)

// schema is a JSON Schema of any draft, whose keywords are the server's to choose.
type schema = map[string]any

// adaptSchema gives a tool's schema in the form that every provider takes: one that is refused
// would fail each request. It may allow more than the server's, which has the last word.
// ownNames has the server's names of the arguments that had to be renamed.
func adaptSchema(text string) (adapted string, ownNames map[string]string) {
	var root schema
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil || root == nil {
		root = schema{}
	}
	modernise(root)
	f := flattener{root: root, followed: map[string]bool{}}
	properties, required := f.arguments(root)
	for keyword := range strings.FieldsSeq("$ref anyOf oneOf allOf not enum const if then else required") {
		delete(root, keyword)
	}
	ownNames = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if plain := argumentName(name, properties, ownNames); plain != name {
			ownNames[plain], properties[plain] = name, properties[name]
			delete(properties, name)
			if at := slices.Index(required, name); at >= 0 {
				required[at] = plain
			}
		}
	}
	root["type"], root["properties"] = "object", properties
	required = slices.DeleteFunc(required, func(name string) bool { return properties[name] == nil })
	if len(required) > 0 {
		root["required"] = required
	}
	if len(f.choices) > 0 {
		description, _ := root["description"].(string)
		root["description"] = strings.TrimSpace(description + " Give one of these sets of arguments: " + strings.Join(f.choices, "; ") + ".")
	}
	return plainjson.Of(root), ownNames
}

// argumentName is the name itself, unless Anthropic would refuse it, as it does $filter or ids[].
func argumentName(name string, properties schema, ownNames map[string]string) string {
	if name != "" && len(name) <= maxToolName && toolname.Of(name) == strings.ReplaceAll(name, ".", "_") {
		return name
	}
	plain := "_" + strings.TrimLeft(toolname.Of(name), "_")
	plain = plain[:min(len(plain), maxToolName-8)]
	free := plain
	for n := len(ownNames) + 2; properties[free] != nil; n++ {
		free = plain + strconv.Itoa(n)
	}
	return free
}

// flattener makes one object of a root that refers to others, or combines them.
type flattener struct {
	root     schema
	followed map[string]bool // references may go round in circles
	choices  []string        // what each alternative requires
}

func (f *flattener) arguments(s schema) (properties schema, required []string) {
	properties = schema{}
	maps.Copy(properties, asSchema(s["properties"]))
	for _, name := range asList(s["required"]) {
		if text, isText := name.(string); isText {
			required = append(required, text)
		}
	}
	for _, part := range slices.Concat(asList(s["allOf"]), f.referred(s)) {
		more, needed := f.arguments(asSchema(part))
		maps.Copy(more, properties)
		properties, required = more, append(required, needed...)
	}
	var always []string
	for i, alternative := range slices.Concat(asList(s["anyOf"]), asList(s["oneOf"])) {
		more, needed := f.arguments(asSchema(alternative))
		for name, property := range more {
			properties[name] = either(properties[name], property)
		}
		if choice := strings.Join(needed, ", "); choice != "" && !slices.Contains(f.choices, choice) {
			f.choices = append(f.choices, choice)
		}
		if i == 0 {
			always = needed
		}
		always = slices.DeleteFunc(slices.Clone(always), func(name string) bool { return !slices.Contains(needed, name) })
	}
	return properties, slices.Compact(slices.Sorted(slices.Values(append(required, always...))))
}

// referred gives what a $ref names within the schema, the first time.
func (f *flattener) referred(s schema) []any {
	reference, _ := s["$ref"].(string)
	path, isLocal := strings.CutPrefix(reference, "#/")
	if !isLocal || f.followed[path] {
		return nil
	}
	f.followed[path] = true
	at := f.root
	for name := range strings.SplitSeq(path, "/") {
		at = asSchema(at[name])
	}
	return []any{at}
}

// either allows what one or the other does. first may be nil.
func either(first, second any) any {
	if first == nil || reflect.DeepEqual(first, second) {
		return second
	}
	if known := asSchema(first); len(known) == 1 && known["anyOf"] != nil {
		return schema{"anyOf": append(slices.Clone(asList(known["anyOf"])), second)}
	}
	return schema{"anyOf": []any{first, second}}
}

// modernise rewrites, at any depth, what older drafts and lax servers write and providers refuse.
func modernise(s schema) {
	if tuple, isTuple := s["items"].([]any); isTuple {
		s["prefixItems"], s["items"] = tuple, nil
	}
	if isArray := s["type"] == "array" || slices.Contains(asList(s["type"]), any("array")); isArray && asSchema(s["items"]) == nil {
		s["items"] = schema{}
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if on, isSwitch := s[exclusive].(bool); isSwitch && on {
			s[exclusive], s[bound] = s[bound], nil
		} else if isSwitch {
			s[exclusive] = nil
		}
	}
	if asList(s["required"]) == nil {
		delete(s, "required")
	}
	for keyword, value := range s {
		var parts []any
		switch keyword {
		case "default", "const":
			continue // null is a value there
		case "properties", "patternProperties", "$defs", "definitions":
			parts = slices.Collect(maps.Values(asSchema(value)))
		case "anyOf", "oneOf", "allOf", "prefixItems":
			parts = asList(value)
		case "items", "additionalProperties", "not":
			parts = []any{value}
		}
		for _, part := range parts {
			modernise(asSchema(part))
		}
		if value == nil {
			delete(s, keyword)
		}
	}
}

func asSchema(value any) schema {
	s, _ := value.(schema)
	return s
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}
