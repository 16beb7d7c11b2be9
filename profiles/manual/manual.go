// Package manual turns the settings table into --help, the manual page, shell
// completions and the settings reference.
package manual

//go:generate go run ./reference ../../docs/settings.md

import (
	"fmt"
	"strings"

	"nullray/profiles/setting"
)

const summary = "a coding agent that runs its loop and every tool in a Linux jail"

// forms are the ways to call nullray.
var forms = [...][2]string{
	{"nullray [flags] [PROMPT]", "open the REPL"},
	{"nullray --print [flags] [PROMPT]", "answer one prompt, from the arguments or stdin"},
	{"nullray exec [flags] -- CMD...", "run one command in the jail, with no agent"},
	{"nullray inspect [DIR] [flags] [-- CMD...]", "see what a repository does to whoever opens or builds it"},
	{"nullray undo [--yes]", "take back the files of the workspace's last turn"},
	{"nullray ticket issue|list|revoke", "approve a root command ahead of time"},
	{"nullray trust [--revoke]", "trust the project's own nullray files"},
	{"nullray log [--verify]", "read or check the audit log"},
}

var subcommands = []string{"exec", "inspect", "undo", "ticket", "trust", "log"}

func heading(group setting.Group) string {
	return [...]string{
		setting.GroupGeneral:    "General",
		setting.GroupModel:      "Model",
		setting.GroupAgent:      "Agent",
		setting.GroupPrint:      "Print mode",
		setting.GroupReview:     "Review and hunt",
		setting.GroupSessions:   "Sessions",
		setting.GroupSandbox:    "Sandbox",
		setting.GroupTerminal:   "Terminal",
		setting.GroupHarness:    "Harness",
		setting.GroupExtensions: "Extensions",
	}[group]
}

// eachGroup calls section with every group that has entries which keep accepts.
func eachGroup(keep func(*setting.Entry) bool, section func(string, []*setting.Entry)) {
	var entries []*setting.Entry
	for _, e := range setting.Table() {
		if len(entries) > 0 && entries[0].Group != e.Group {
			section(heading(entries[0].Group), entries)
			entries = nil
		}
		if keep(e) {
			entries = append(entries, e)
		}
	}
	if len(entries) > 0 {
		section(heading(entries[0].Group), entries)
	}
}

func hasFlag(e *setting.Entry) bool { return e.Flag != "" }
func always(*setting.Entry) bool    { return true }

func flagForm(e *setting.Entry) string {
	form := "--" + e.Flag
	switch {
	case e.Flag == "":
		return ""
	case e.Arg != "" && e.Bare != "":
		form += " [" + e.Arg + "]"
	case e.Arg != "":
		form += " " + e.Arg
	}
	if e.Short != "" {
		return "-" + e.Short + ", " + form
	}
	return form
}

func explanation(e *setting.Entry) string {
	text := e.Help
	if len(e.Choices) > 0 {
		text += " (" + strings.Join(e.Choices, ", ") + ")"
	}
	return text
}

func withDefault(e *setting.Entry) string {
	if e.Default == "" {
		return explanation(e)
	}
	return explanation(e) + "; default " + e.Default
}

// Help is the text of --help.
func Help() string {
	const column, width = 36, 100
	var out strings.Builder
	row := func(left, right string) {
		line := fmt.Sprintf("  %-*s", column-3, left)
		for word := range strings.FieldsSeq(right) {
			if len(line) > column && len(line)+1+len(word) > width {
				out.WriteString(line + "\n")
				line = strings.Repeat(" ", column-1)
			}
			line += " " + word
		}
		out.WriteString(line + "\n")
	}
	out.WriteString("nullray is " + summary + ".\n\nUsage:\n")
	for _, form := range forms {
		row(form[0], form[1])
	}
	eachGroup(hasFlag, func(group string, entries []*setting.Entry) {
		fmt.Fprintf(&out, "\n%s:\n", group)
		for _, e := range entries {
			row(flagForm(e), withDefault(e))
		}
	})
	out.WriteString("\nMore is set by NULLRAY_* variables, in the environment or in ~/.config/nullray/env.\nnullray --man | man -l - lists them all.\n")
	return out.String()
}

const precedence = "A flag wins over the environment, the environment over ~/.config/nullray/env, and that file over " +
	"another tool's adopted config. Booleans are 1, true, yes or on, and 0, false, no or off. Lists have commas between their items."

// Page is the manual page, in roff.
func Page(version string) string {
	roff := strings.NewReplacer(`\`, `\e`, "-", `\-`, "~", `\(ti`, "'", `\(aq`).Replace
	var out strings.Builder
	item := func(name, text string) { fmt.Fprintf(&out, ".TP\n\\fB%s\\fR\n\\&%s\n", roff(name), roff(text)) }
	fmt.Fprintf(&out, ".TH NULLRAY 1 \"\" \"nullray %s\"\n.SH NAME\nnullray \\- %s\n.SH SYNOPSIS\n", version, summary)
	for _, form := range forms {
		item(form[0], form[1])
	}
	fmt.Fprintf(&out, ".SH SETTINGS\n%s\n", roff(precedence))
	eachGroup(always, func(group string, entries []*setting.Entry) {
		fmt.Fprintf(&out, ".SS %s\n", group)
		for _, e := range entries {
			item(strings.Trim(flagForm(e)+", "+e.Name, ", "), withDefault(e))
		}
	})
	out.WriteString(".SH EXIT STATUS\n")
	item("0", "a reply completed")
	item("1", "findings under --fail-on-findings, an incomplete run under --print-strict, or a strict sandbox's refusal")
	item("2", "bad usage or settings, a provider's error, a timeout, or a gated review with no verdict")
	item("125", "nullray exec failed; otherwise it gives the command's status")
	item("130", "interrupted")
	return out.String()
}

const referenceOpening = "This page lists every flag and variable. The [glossary](glossary.md) explains words such as *cell* and *grant*. " +
	"These three lines set the same thing:\n\n```sh\n" +
	"nullray --perms allow                               # for one run\n" +
	"export NULLRAY_PERMS=allow                          # for this shell\n" +
	"echo NULLRAY_PERMS=allow >> ~/.config/nullray/env   # for good\n```\n\n"

// Reference is docs/settings.md.
func Reference() string {
	cell := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace
	code := func(text string) string {
		if text == "" {
			return ""
		}
		return "`" + strings.ReplaceAll(text, "|", `\|`) + "`"
	}
	var out strings.Builder
	out.WriteString("# Settings\n\n<!-- Generated from the settings table by `make generate`. -->\n\n" + referenceOpening + precedence + "\n\n" +
		"The env file has one `NAME=value` a line. It may have `export`, quotes, comments, CRLF and a BOM. `$NAME` is expanded unless " +
		"the value is in single quotes. A bad value is an error, and an unknown `NULLRAY_` name a warning with the nearest known one.\n")
	eachGroup(always, func(group string, entries []*setting.Entry) {
		fmt.Fprintf(&out, "\n## %s\n\n| variable | flag | default | meaning |\n| --- | --- | --- | --- |\n", group)
		for _, e := range entries {
			fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", code(e.Name), code(flagForm(e)), code(e.Default), cell(explanation(e)))
		}
	})
	return out.String()
}
