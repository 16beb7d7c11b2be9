package confine

import (
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/dotenv"
	"nullray/sandbox/guard"
)

// noteLackingSettings tells, once in a cell, what a tool that a command names will run without. Such a command may well succeed.
func (c *Cell) noteLackingSettings(argv []string) {
	words := strings.FieldsFunc(strings.Join(argv, " "), func(r rune) bool { return strings.ContainsRune(" \t\n\"'`|&;()", r) })
	tell := func(lacks string, tools ...string) {
		if lacks == "" || !slices.ContainsFunc(words, func(word string) bool { return slices.Contains(tools, filepath.Base(word)) }) {
			return
		}
		if _, wasTold := c.toldLacks.LoadOrStore(lacks, true); !wasTold {
			c.note("the jail has left out " + lacks + ", which could hold a secret, so the result may differ from outside; " +
				"if that matters, ask the user for a harmless value to give on the command line, or to run this outside")
		}
	}
	if c.Method == sandbox.Unconfined {
		return
	}
	for _, file := range c.Policy.Settings {
		if file.Lacks != "" && (file.Original == "" || !c.Policy.Allows(file.Original, sandbox.Read)) {
			tell(file.Lacks, file.Tools...)
		}
	}
	for _, project := range []string{c.Policy.Workspace, c.Policy.Top} {
		tell(c.leftOutOf(filepath.Join(project, ".npmrc")), "npm", "npx", "pnpm", "yarn")
	}
}

// leftOutOf gives what the stand-in of an .npmrc says that it lacks.
func (c *Cell) leftOutOf(npmrc string) string {
	if !filepath.IsAbs(npmrc) {
		return ""
	}
	rule := c.Guards().Hiding(guard.Object{Path: npmrc})
	if rule == nil {
		return ""
	}
	var keys []string
	for line := range strings.Lines(rule.StandIn) {
		if key, isLeftOut := strings.CutPrefix(line, dotenv.LeftOut); isLeftOut {
			keys = append(keys, strings.TrimSpace(key))
		}
	}
	if keys == nil {
		return ""
	}
	return strings.Join(keys, ", ") + " of " + npmrc
}
