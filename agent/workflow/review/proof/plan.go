// Package proof judges whether a flaw is real. The model gives no script, only a program of the
// repository's and two inputs. nullray plants a canary, runs the program itself, and looks.
package proof

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Kind is a kind of flaw, each with a canary of its own.
type Kind string

// The kinds.
const (
	Read    Kind = "read"    // a file outside the copy, whose content must show in the output
	Write   Kind = "write"   // a file outside the copy, which must change or go
	Command Kind = "command" // a program that must be run
	Request Kind = "request" // a listener that must be asked for its URL
	Memory  Kind = "memory"  // a sanitizer must report the fault
)

// CWE is the usual weakness of the kind.
func (k Kind) CWE() string {
	return map[Kind]string{Read: "CWE-22", Write: "CWE-22", Command: "CWE-77", Request: "CWE-918", Memory: "CWE-119"}[k]
}

// Plan is all that a model says of a proof.
type Plan struct {
	Kind Kind `json:"kind"`
	// Program is a script, a Go file of a main package, a Rust or Java file with a main, or what the set-up has built.
	Program string `json:"program,omitempty"`
	// Function is one of a Python or JavaScript Program. It is called with Args.
	Function string `json:"function,omitempty"`
	// Sources are C or C++ files, which nullray builds with sanitizers. They stand for Program.
	Sources []string `json:"sources,omitempty"`
	// Port is where the program listens, if it takes no port from $PORT or {PORT}.
	Port    uint16 `json:"port,omitempty"`
	Attack  Input  `json:"attack"`
	Control Input  `json:"control"`
}

// Input is what a program is given. In each part {CANARY}, {FILE} and {PORT} are filled in.
type Input struct {
	Args  []string `json:"args,omitempty"`
	Stdin string   `json:"stdin,omitempty"`
	// File is the content of {FILE}. With Base64, it and Stdin are decoded first.
	File   string `json:"file,omitempty"`
	Base64 bool   `json:"base64,omitempty"`
	// HTTP is a request that is sent once the program listens: the request line, headers, an empty line and a body.
	HTTP string `json:"http,omitempty"`
}

// Schema describes a Plan to a model.
const Schema = `{"type":"object","properties":{"kind":{"type":"string","enum":["read","write","command","request","memory"]},` +
	`"program":{"type":"string","description":"a script, the .go, .rs or .java file with main, or a program that the set-up built"},` +
	`"function":{"type":"string","description":"of a Python or JavaScript program: call this with args, which are JSON where they begin with [ or {\""},` +
	`"sources":{"type":"array","items":{"type":"string"},"description":"in place of program: C or C++ files, one with main, to build with sanitizers"},` +
	`"port":{"type":"integer","description":"of a server that ignores $PORT and {PORT}"},"attack":` + inputSchema + `,"control":` + inputSchema +
	`},"required":["kind","attack","control"]}`

const inputSchema = `{"type":"object","properties":{"args":{"type":"array","items":{"type":"string"}},"stdin":{"type":"string"},` +
	`"file":{"type":"string","description":"the content of {FILE}"},"base64":{"type":"boolean","description":"stdin and file are base64"},` +
	`"http":{"type":"string","description":"a request for a server: request line, headers, empty line, body"}}}`

// Check refuses a plan that could run anything but the repository's own code. own are its files.
func (p Plan) Check(own []string) error {
	switch {
	case p.Kind.CWE() == "":
		return errors.New("kind must be read, write, command, request or memory")
	case (p.Program == "") == (len(p.Sources) == 0):
		return errors.New("give either program or sources")
	case p.Kind == Memory && len(p.Sources) == 0 && filepath.Ext(p.Program) != "":
		return errors.New("a memory flaw needs sources, or a program that the set-up built with a sanitizer")
	case fmt.Sprint(p.Attack) == fmt.Sprint(p.Control):
		return errors.New("the control must be another input: a harmless one of the same form")
	case strings.Trim(strings.ToLower(p.Function), "abcdefghijklmnopqrstuvwxyz0123456789_$") != "":
		return errors.New("function must be a plain name")
	}
	for _, source := range p.Sources {
		if !slices.Contains(own, filepath.Clean(source)) || !isC(source) {
			return fmt.Errorf("%q is not a C or C++ file of the repository's", source)
		}
	}
	if p.Program != "" && (!filepath.IsLocal(p.Program) || !slices.Contains(own, filepath.Clean(p.Program)) && filepath.Ext(p.Program) != "") {
		return fmt.Errorf("%q is not a file of the repository's", p.Program)
	}
	return errors.Join(p.Attack.check(), p.Control.check())
}

func isC(path string) bool {
	return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx"}, filepath.Ext(path))
}

func (in Input) check() error {
	_, _, err := in.decoded()
	return err
}

func (in Input) decoded() (stdin, file string, _ error) {
	if !in.Base64 {
		return in.Stdin, in.File, nil
	}
	first, stdinErr := base64.StdEncoding.DecodeString(in.Stdin)
	second, fileErr := base64.StdEncoding.DecodeString(in.File)
	return string(first), string(second), errors.Join(stdinErr, fileErr)
}
