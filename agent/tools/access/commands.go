// Package access is the agent's side of reaching beyond the jail: run_elevated, the hosts
// that a command was denied, and the slash commands that show or widen the policy.
// It decides nothing. The supervisor does, and asks the user itself.
package access

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"nullray/agent/app"
	"nullray/agent/tools/shell"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

const (
	grantUsage   = "HOST | GET HOST | METHOD HOST/PATH | ro PATH | rw PATH | publish PORT | forget HOST|PATH"
	ticketsUsage = "[revoke ID]"
)

// commands turn what the user typed into the supervisor's typed requests.
type commands struct {
	*app.App
	shell *shell.Shell
}

// Commands show or widen the policy.
func Commands(a *app.App, sh *shell.Shell) []app.Command {
	c := commands{a, sh}
	return []app.Command{
		{Name: "sandbox", Usage: "[all]", Help: "show the policy in force, and where each grant came from", Run: c.sandbox},
		{Name: "grant", Usage: grantUsage, Help: "open a host or a path to commands, or their server to your browser",
			Complete: app.Choices("GET", "ro", "rw", "publish", "forget"), Run: c.grant},
		{Name: "ops", Usage: "[PROFILE... | off]", Help: "list the ops profiles, or turn some on",
			Complete: app.Choices("desktop", "docker", "kube", "full", "off"), Run: c.ops},
		{Name: "secrets", Usage: secretsUsage, Help: "let commands use a secret unseen, see a variable of .env, or read a secret file",
			Complete: app.Choices("use", "plain", "off"), Run: c.secrets},
		{Name: "tickets", Usage: ticketsUsage, Help: "list or revoke this workspace's elevation tickets",
			Complete: app.Choices("revoke"), Run: c.tickets},
	}
}

func (c commands) sandbox(ctx context.Context, args string) error {
	view, err := protocol.ShowPolicy.Call(ctx, c.Supervisor, wire.None{})
	if err != nil {
		return err
	}
	if args != "all" {
		view.Grants = foldBuiltIn(view.Grants)
	}
	lines := slices.Concat([]string{view.Summary}, view.Grants, view.Others)
	c.UI.Print(strings.Join(lines, "\n  ") + "\nIn a read-only mode, nothing is writable and no socket is open.")
	return nil
}

// foldBuiltIn counts the many read-only grants that every run has, so that the others stand out.
func foldBuiltIn(lines []string) []string {
	origins := []string{"system", "toolchains", "docs", "PATH", "cache"}
	before := len(lines)
	lines = slices.DeleteFunc(lines, func(line string) bool {
		return !strings.HasPrefix(line, string(sandbox.Write)) &&
			slices.ContainsFunc(origins, func(origin string) bool { return strings.HasSuffix(line, "("+origin+")") })
	})
	return append(lines, fmt.Sprintf("read    %d more, listed by /sandbox all (%s)", before-len(lines), strings.Join(origins, ", ")))
}

func (c commands) grant(ctx context.Context, args string) error {
	verb, rest, _ := strings.Cut(args, " ")
	verb, rest = strings.ToLower(verb), strings.TrimSpace(rest)
	switch {
	case verb == "ro" && rest != "":
		return c.addPath(ctx, protocol.ReadPaths, rest)
	case verb == "rw" && rest != "":
		return c.addPath(ctx, protocol.WritePaths, rest)
	case verb == "publish":
		port, err := strconv.ParseUint(rest, 10, 16)
		if err != nil || port == 0 {
			return errors.New("usage: /grant publish PORT, from 1 to 65535")
		}
		return change(ctx, c, protocol.Publish, uint16(port))
	case verb == "forget" && strings.IndexAny(rest, `/~."'`) == 0:
		return c.forgetPath(ctx, c.absolute(rest))
	case verb == "forget" && rest != "":
		rule, err := setting.ParseRule(rest)
		if err != nil {
			return err
		}
		return change(ctx, c, protocol.ForgetHost, rule.Host)
	case !slices.Contains([]string{"", "ro", "rw", "forget"}, verb) && !strings.ContainsAny(verb[:1], "/~."):
		rule, err := setting.ParseRule(args)
		if err != nil {
			return fmt.Errorf("%w\nusage: /grant %s", err, grantUsage)
		}
		return change(ctx, c, protocol.GrantHost, rule)
	}
	return errors.New("usage: /grant " + grantUsage)
}

func (c commands) absolute(typed string) string {
	path := strings.Trim(typed, `"'`)
	if !filepath.IsAbs(path) && path != "~" && !strings.HasPrefix(path, "~/") {
		return filepath.Join(c.Workspace, path)
	}
	return path
}

func (c commands) addPath(ctx context.Context, list protocol.List, typed string) error {
	return change(ctx, c, protocol.Widen, protocol.Widening{List: list, Items: []string{c.absolute(typed)}})
}

func (c commands) forgetPath(ctx context.Context, path string) error {
	c.ReportChanges(ctx)
	failure := fmt.Errorf("%s is not a path that you granted; /sandbox lists them", path)
	for _, list := range []protocol.List{protocol.WritePaths, protocol.ReadPaths} {
		running := c.shell.Running()
		changed, err := protocol.ForgetPath.Call(ctx, c.Supervisor, protocol.GrantedPath{List: list, Path: path})
		if err == nil && changed.Text != "" {
			failure, err = nil, c.follow(changed, running)
		}
		if err != nil {
			return err
		}
	}
	return failure
}

func (c commands) ops(ctx context.Context, args string) error {
	if strings.EqualFold(args, "off") {
		return change(ctx, c, protocol.Widen, protocol.Widening{List: protocol.OpsProfiles})
	}
	if names := strings.Fields(strings.ReplaceAll(args, ",", " ")); len(names) > 0 {
		return change(ctx, c, protocol.Widen, protocol.Widening{List: protocol.OpsProfiles, Items: names})
	}
	list, err := protocol.ListOps.Call(ctx, c.Supervisor, wire.None{})
	if err != nil {
		return err
	}
	lines := []string{"Profiles: " + strings.Join(list.Names, ", ") + ". /ops NAME turns one on."}
	c.UI.Print(strings.Join(append(lines, list.InForce...), "\nIn force: "))
	return nil
}

func (c commands) tickets(ctx context.Context, args string) (err error) {
	var text string
	switch words := strings.Fields(args); {
	case len(words) == 0:
		text, err = protocol.ListTickets.Call(ctx, c.Supervisor, wire.None{})
	case len(words) == 2 && words[0] == "revoke":
		text, err = protocol.RevokeTicket.Call(ctx, c.Supervisor, words[1])
	default:
		err = errors.New("usage: /tickets " + ticketsUsage)
	}
	if err == nil {
		c.UI.Print(text)
	}
	return err
}

// change makes a request that may change the policy, and follows what came of it.
func change[Request any](ctx context.Context, c commands, method wire.Method[Request, protocol.Change], request Request) error {
	c.ReportChanges(ctx) // a cell that is retired forgets them
	running := c.shell.Running()
	changed, err := method.Call(ctx, c.Supervisor, request)
	if err != nil {
		return err
	}
	return c.follow(changed, running)
}

// follow takes the tasks that ran before the change.
func (c commands) follow(changed protocol.Change, running []shell.Task) error {
	if changed.Retired {
		c.ReadCell.Close()
		c.EditCell.Close()
		for _, task := range running {
			task.TellEnded(c.History, "the user changed what the jail grants, which ends every background process. Start it again if you need it.")
		}
	}
	c.UI.Print(changed.Text)
	for _, entry := range setting.Table() {
		if entry.Key() == changed.Setting {
			return c.Set(entry, changed.Value)
		}
	}
	return nil
}

// GivenAway asks the supervisor, since a grant in mid-run changes the answer.
func GivenAway(a *app.App) func(context.Context) ([]string, error) {
	return func(ctx context.Context) ([]string, error) {
		view, err := protocol.ShowPolicy.Call(ctx, a.Supervisor, wire.None{})
		return slices.DeleteFunc(view.Others, func(line string) bool { return !strings.HasPrefix(line, string(sandbox.GivenAway)) }), err
	}
}
