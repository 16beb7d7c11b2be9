// Command generate turns builtin/*.toml into Go: parsing them took a tenth of each start.
package main

import (
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"nullray/profiles/inspector"
)

func main() {
	source, err := generate()
	if err == nil {
		err = os.WriteFile(os.Args[1], source, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() ([]byte, error) {
	paths, err := filepath.Glob("builtin/*.toml")
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	out.WriteString("// Code generated from builtin/*.toml by go generate. DO NOT EDIT.\n\npackage profiles\n\nimport \"nullray/sandbox\"\n\n" +
		"func builtinProfile(name string) Profile {\nswitch name {\n")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		profile, err := inspector.ParseProfile(strings.TrimSuffix(filepath.Base(path), ".toml"), string(text))
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&out, "case %q:\nreturn Profile{\n", profile.Name)
		for field, value := range reflect.ValueOf(profile).Fields() {
			if !value.IsZero() {
				fmt.Fprintf(&out, "%s: %s,\n", field.Name, strings.ReplaceAll(fmt.Sprintf("%#v", value), "profiles.profileCache", "profileCache"))
			}
		}
		out.WriteString("}\n")
	}
	out.WriteString("}\npanic(\"no built-in profile \" + name)\n}\n")
	return format.Source([]byte(out.String()))
}
