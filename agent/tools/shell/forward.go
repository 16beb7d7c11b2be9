package shell

import (
	"encoding/json"
	"errors"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nullray/agent"
	"nullray/agent/internal/plainjson"
)

// forward gives the call that hooks and permissions must see. "apply_patch <<EOF" is a call of
// that tool, as the models that know it expect, and a workdir is a cd at the start of the line.
func forward(raw json.RawMessage) (name, arguments string, err error) {
	args, err := agent.Decode[struct{ Command, Workdir string }](raw)
	if err != nil {
		return "", "", err
	}
	folder := path.Clean(args.Workdir)
	patch, isPatch := patchIn(args.Command)
	switch {
	case isPatch && folder != ".":
		return "", "", errors.New("a patch takes no workdir; give its paths from the workspace")
	case isPatch:
		encoded, err := json.Marshal(map[string]string{"input": patch})
		return "apply_patch", string(encoded), err
	case folder == "." || args.Command == "":
		return toolName, string(raw), nil
	}
	line, err := inFolder(args.Workdir, args.Command)
	if err != nil {
		return "", "", err
	}
	arguments, err = withLine(raw, line)
	return toolName, arguments, err
}

func patchIn(line string) (patch string, found bool) {
	rest, found := strings.CutPrefix(strings.TrimSpace(line), "apply_patch")
	rest = strings.TrimSpace(rest)
	return rest, found && strings.HasPrefix(rest, "<<")
}

// inFolder runs no part of the line if the folder is missing.
func inFolder(folder, line string) (string, error) {
	if strings.HasPrefix(folder, "-") {
		folder = "./" + folder
	}
	quoted, err := syntax.Quote(folder, syntax.LangBash)
	if err != nil {
		return "", errors.New("the workdir holds a NUL")
	}
	if strings.ContainsAny(line, ";&|#\n") {
		line = "{ " + line + "\n}"
	}
	return "cd " + quoted + " && " + line, nil
}

// withLine puts a line in the place of a call's command and workdir.
func withLine(raw json.RawMessage, line string) (string, error) {
	var members map[string]json.RawMessage
	err := json.Unmarshal(raw, &members)
	if err != nil {
		return "", err
	}
	delete(members, "workdir")
	members["command"], err = plainJSON(line)
	if err != nil {
		return "", err
	}
	encoded, err := plainJSON(members)
	return string(encoded), err
}

// plainJSON leaves & < and > as they are, for a hook that searches the text.
func plainJSON[T any](value T) (json.RawMessage, error) {
	text, err := plainjson.Encode(value)
	return json.RawMessage(text), err
}
