package prompt

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/git"
	"nullray/agent/internal/shorten"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/sandbox/safetext"
)

// This file tells how things stood when the run began. Each is looked up once, so that requests only append.

// status is git's branch line and changed files. It has none where git fails, or is too slow to wait for.
type status struct {
	lines   []string
	failure string // what git said
}

func readStatus(a *app.App) status {
	const patience, fatal = 3 * time.Second, 128
	if !a.InRepository() || a.Sandbox.NeedsConsent() {
		return status{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	repo, err := git.Open(ctx, systemGit{a.Cell()}, "")
	if err != nil {
		return status{}
	}
	out := capture.Buffer{Limit: 1 << 20}
	err = repo.Run(ctx, nil, &out, "status", "--short", "--branch", "--untracked-files=normal")
	if git.Status(err) == fatal {
		return status{failure: repo.Explain(ctx, err).Error()}
	}
	if err != nil {
		return status{}
	}
	return status{lines: strings.Split(strings.TrimSpace(string(out.Kept)), "\n")}
}

// systemGit passes over PATH, which may lead into the project: opening a repository must run nothing from it.
type systemGit struct{ git.Cell }

func (g systemGit) Capture(ctx context.Context, command cell.Command, stdin io.Reader, stdout, stderr io.Writer) (result cell.Result, err error) {
	const notFound = 127
	for _, program := range [...]string{"/usr/bin/git", "/usr/local/bin/git", "/run/current-system/sw/bin/git"} {
		command.Argv = slices.Concat([]string{program}, command.Argv[1:])
		result, err = g.Cell.Capture(ctx, command, stdin, stdout, stderr)
		if err != nil || result.Status != notFound {
			break
		}
	}
	return result, err
}

func (s status) describe() string {
	const most, width = 15, 100
	if s.failure != "" {
		return "Before your first step in this run, git failed here: " + shorten.Ends(safetext.Line(s.failure), 6*width)
	}
	if len(s.lines) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("Before your first step in this run, git status was:")
	for _, line := range s.lines[:min(len(s.lines), 1+most)] {
		text.WriteString("\n" + shorten.Ends(safetext.Line(line), width))
	}
	switch {
	case len(s.lines) == 1:
		text.WriteString("\n(clean)")
	case len(s.lines) > 1+most:
		fmt.Fprintf(&text, "\n(and %d more)", len(s.lines)-1-most)
	}
	return text.String()
}

// brief is for a lean prompt.
func (s status) brief() string {
	if len(s.lines) == 0 {
		return ""
	}
	branch, _, _ := strings.Cut(strings.TrimPrefix(s.lines[0], "## "), "...")
	return fmt.Sprintf("git at the start: %.40s, %d changed.", safetext.Line(branch), len(s.lines)-1)
}

// readTickets gives a line for each command that the user has allowed root to run.
func readTickets(a *app.App) string {
	list, _ := protocol.ListTickets.Call(context.Background(), a.Supervisor, wire.None{})
	if list == protocol.NoTickets {
		return ""
	}
	return shorten.Ends(list, 1000)
}

func describeElevation(a *app.App, tickets func() string) string {
	if !slices.ContainsFunc(a.Offered(), func(tool *agent.Tool) bool { return tool.Name == "run_elevated" }) {
		return ""
	}
	text := "For one command as root, ask with run_elevated."
	if a.Headless {
		text = "A command as root needs a ticket, which the user makes with nullray ticket issue."
	}
	if tickets() != "" {
		text += " At the start of this run, these had a ticket, so run_elevated runs them unasked, word for word:\n" + tickets()
	}
	return text
}
