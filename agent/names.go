package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// aliases are the names that other agents' tools give to an argument of ours.
var aliases = [...]struct{ ours, theirs string }{
	{"path", "file_path filePath filepath filename file target_file dir_path directory"},
	{"content", "contents file_text"},
	{"old_string", "old_str oldString old_text oldText"},
	{"new_string", "new_str newString new_text newText"},
	{"replace_all", "replaceAll"},
	{"input", "patch patchText chars stdin"},
	{"pattern", "regex"},
	{"glob", "include"},
	{"case_insensitive", "-i ignore_case ignoreCase"},
	{"context", "-C"},
	{"before", "-B"},
	{"after", "-A"},
	{"limit", "head_limit"},
	{"command", "cmd"},
	{"workdir", "cwd working_directory"},
	{"timeout_ms", "timeout"},
	{"background", "run_in_background is_background"},
	{"task_id", "session_id shell_id bash_id"},
	{"pty", "tty"},
}

// remarks are arguments that ask for nothing: a model's comment on its call, or the line
// numbers that a search always gives.
const remarks = "description explanation justification activeForm -n"

// respell gives the arguments under the schema's names, so that hooks, permissions and the
// tool all read the same. It refuses a name that is unknown, and any that two readers could
// take differently: Decode ignores letter case and merges repeats, and a hook's jq does neither.
// Unknown names stay as they are if isOpen.
func respell(args, schema gjson.Result, isOpen bool) (string, error) {
	switch {
	case args.Type != gjson.JSON || !schema.IsObject():
		return args.Raw, nil
	case args.IsArray():
		return respellItems(args, schema.Get("items"), isOpen)
	}
	properties := schema.Get("properties")
	declared, seen := properties.Map(), map[string]bool{}
	takesAny := isOpen || !properties.Exists()
	var members []string
	changed := false
	for key, value := range args.ForEach {
		name, err := declaredName(key.Str, properties, takesAny)
		if err != nil {
			return "", err
		}
		if seen[name] {
			return "", fmt.Errorf("the argument %s is given twice", name)
		}
		seen[name] = true
		text, err := respell(value, declared[name], isOpen)
		if err != nil {
			return "", err
		}
		if name != key.Str {
			key.Raw = `"` + name + `"`
		}
		members, changed = append(members, key.Raw+":"+text), changed || name != key.Str || text != value.Raw
	}
	if !changed {
		return args.Raw, nil
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

func respellItems(list, schema gjson.Result, isOpen bool) (string, error) {
	var items []string
	changed := false
	for _, item := range list.Array() {
		text, err := respell(item, schema, isOpen)
		if err != nil {
			return "", err
		}
		items, changed = append(items, text), changed || text != item.Raw
	}
	if !changed {
		return list.Raw, nil
	}
	return "[" + strings.Join(items, ",") + "]", nil
}

func declaredName(given string, properties gjson.Result, takesAny bool) (string, error) {
	var names []string
	for name := range properties.ForEach {
		names = append(names, name.Str)
	}
	if slices.Contains(names, given) {
		return given, nil
	}
	if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(given, name) }); at >= 0 {
		return "", fmt.Errorf("write the argument %q as %s", given, names[at])
	}
	if takesAny || slices.Contains(strings.Fields(remarks), given) {
		return given, nil
	}
	for _, alias := range aliases {
		if slices.Contains(names, alias.ours) && slices.Contains(strings.Fields(alias.theirs), given) {
			return alias.ours, nil
		}
	}
	known := "it takes none"
	if len(names) > 0 {
		known = "use " + strings.Join(names, ", ")
	}
	return "", fmt.Errorf("the argument %.80q is unknown, so the call did not run; %s", given, known)
}
