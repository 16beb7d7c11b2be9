package access

import (
	"context"
	"errors"
	"slices"
	"strings"

	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

const secretsUsage = "[use NAME@HOST | plain NAME... | PATH | off]"

func (c commands) secrets(ctx context.Context, args string) error {
	verb, rest, _ := strings.Cut(args, " ")
	items := strings.Fields(strings.ReplaceAll(rest, ",", " "))
	switch strings.ToLower(verb) {
	case "":
		return c.listSecrets(ctx)
	case "off":
		return c.closeSecrets(ctx)
	case "use":
		return c.useSecrets(ctx, items)
	case "plain":
		if len(items) == 0 {
			return errors.New("usage: /secrets plain NAME..., such as PORT VITE_*")
		}
		return change(ctx, c, protocol.Widen, protocol.Widening{List: protocol.PlainNames, Items: items})
	}
	return c.addPath(ctx, protocol.Secrets, args)
}

// useSecrets offers the logins of the user's registries if no secret is named.
func (c commands) useSecrets(ctx context.Context, bindings []string) error {
	if len(bindings) == 0 {
		bindings = c.unboundLogins(ctx)
	}
	if len(bindings) == 0 {
		return errors.New("usage: /secrets use NAME@HOST, such as NPM_TOKEN@registry.example.com")
	}
	return change(ctx, c, protocol.Widen, protocol.Widening{List: protocol.BoundSecrets, Items: bindings})
}

func (c commands) unboundLogins(ctx context.Context) (bindings []string) {
	logins, _ := protocol.ListLogins.Call(ctx, c.Supervisor, wire.None{})
	for _, login := range logins {
		bindings = append(bindings, login.String())
	}
	return bindings
}

// closeSecrets asks only about the lists that hold something.
func (c commands) closeSecrets(ctx context.Context) error {
	entries := map[protocol.List]*setting.Entry{
		protocol.Secrets: setting.SecretsAllow.Entry, protocol.BoundSecrets: setting.SecretsUse.Entry, protocol.PlainNames: setting.SecretsPlain.Entry,
	}
	lists := slices.DeleteFunc([]protocol.List{protocol.Secrets, protocol.BoundSecrets, protocol.PlainNames},
		func(list protocol.List) bool { return c.Settings().Var(entries[list].Key()) == "" })
	if len(lists) == 0 {
		c.UI.Print("No secret is opened or bound by your settings. Those of a profile end with /ops off.")
	}
	for _, list := range lists {
		if err := change(ctx, c, protocol.Widen, protocol.Widening{List: list}); err != nil {
			return err
		}
	}
	return nil
}

func (c commands) listSecrets(ctx context.Context) error {
	view, err := protocol.ShowPolicy.Call(ctx, c.Supervisor, wire.None{})
	if err != nil {
		return err
	}
	lines := []string{"Commands can read no secret file. /secrets PATH allows one."}
	if allowed := setting.SecretsAllow.In(c.Settings()); len(allowed) > 0 {
		lines = []string{"Commands can read these secrets:\n  " + strings.Join(allowed, "\n  ")}
	}
	bound := slices.DeleteFunc(view.Grants, func(line string) bool { return !strings.HasPrefix(line, "use ") && !strings.HasPrefix(line, "plain ") })
	lines = append(lines, strings.Join(append([]string{"/secrets use NAME@HOST lets them send one to a host, and never see it."}, bound...), "\n  "))
	if logins := c.unboundLogins(ctx); len(logins) > 0 {
		lines = append(lines, "/secrets use does so with your logins: "+strings.Join(logins, ", "))
	}
	c.UI.Print(strings.Join(lines, "\n"))
	return nil
}
