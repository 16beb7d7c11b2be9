package controls

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nullray/agent/permit"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// confinedCommands is how /perms names the answer "run confined commands without asking".
const confinedCommands = "confined commands"

func (c controls) perms(ctx context.Context, args string) error {
	if verb, rule, _ := strings.Cut(args, " "); verb == "forget" {
		return c.forget(ctx, strings.TrimSpace(rule))
	}
	if args != "" {
		if err := set(c, setting.Perms, args); err != nil {
			return err
		}
		c.RunConfined(false)
	}
	c.UI.Print(fmt.Sprintf("perms %s; gate %s", c.Perms(), c.describeGate()))
	if args == "" {
		c.listRules()
	}
	return nil
}

func (c controls) listRules() {
	var rows []string
	add := func(effect string, rules []permit.Rule, source string) {
		for _, text := range permit.Texts(rules) {
			rows = append(rows, effect+"\t"+text+"\t"+source)
		}
	}
	const user, saved = "your settings.json", "saved for this project"
	book := c.Rules()
	add("deny", book.Administrators, setting.PolicyFile)
	add("deny", book.User.Deny, user)
	add("deny", book.Saved.Deny, saved)
	add("deny", book.Project.Deny, protocol.ProjectSettings)
	for _, file := range book.Adopted {
		add("deny", file.Deny, c.ShortPath(file.Path))
	}
	switch {
	case book.Saved.Confined && c.RunsConfined():
		rows = append(rows, "allow\t"+confinedCommands+"\t"+saved)
	case book.Saved.Confined:
		rows = append(rows, "unused\t"+confinedCommands+"\t"+saved+"; the jail or the perms rule it out")
	case c.RunsConfined():
		rows = append(rows, "allow\t"+confinedCommands+"\tfor this run")
	}
	add("allow", book.User.Allow, user)
	add("allow", book.Saved.Allow, saved)
	if book.Trust == protocol.Trusted {
		add("allow", book.Project.Allow, protocol.ProjectSettings)
	} else {
		add("unused", book.Project.Allow, fmt.Sprintf("%s, %s; see /trust", protocol.ProjectSettings, book.Trust))
	}
	if len(rows) == 0 {
		rows = append(rows, "no rules; add one with /allow RULE or /deny RULE")
	}
	c.table(rows...)
}

func (c controls) allow(ctx context.Context, text string) error { return c.save(ctx, text, false) }

func (c controls) deny(ctx context.Context, text string) error { return c.save(ctx, text, true) }

func (c controls) save(ctx context.Context, text string, deny bool) error {
	if text == "" {
		return errors.New("no call is waiting for an answer; to save a rule, give one, such as Bash(npm test:*) or Edit(src/**)")
	}
	rule, err := permit.ParseRule(text, deny)
	if err == nil {
		err = c.CheckRule(rule)
	}
	if err != nil {
		return err
	}
	err = c.changeSaved(ctx, func(saved *permit.Rules) {
		if deny {
			saved.Deny = append(saved.Deny, rule)
		} else {
			saved.Allow = append(saved.Allow, rule)
		}
	})
	if err == nil {
		c.UI.Print(fmt.Sprintf("saved for this project; to undo: /perms forget %s", rule))
	}
	return err
}

func (c controls) forgetConfined() error {
	c.RunConfined(false)
	err := c.SaveRules(func(saved *permit.Rules) { saved.Confined = false })
	if err == nil {
		c.UI.Print("commands prompt again, unless a rule or the perms let them run")
	}
	return err
}

func (c controls) forget(ctx context.Context, text string) error {
	if text == confinedCommands {
		return c.forgetConfined()
	}
	named := func(rule permit.Rule) bool { return rule.String() == text }
	if saved := c.Rules().Saved; !slices.ContainsFunc(slices.Concat(saved.Allow, saved.Deny), named) {
		return fmt.Errorf("%q is not a rule saved for this project; /perms lists them", text)
	}
	err := c.changeSaved(ctx, func(saved *permit.Rules) {
		saved.Allow, saved.Deny = slices.DeleteFunc(saved.Allow, named), slices.DeleteFunc(saved.Deny, named)
	})
	if err == nil {
		c.UI.Print("forgot " + text)
	}
	return err
}

func (c controls) changeSaved(ctx context.Context, change func(*permit.Rules)) error {
	return c.ChangeRules(ctx, func() error { return c.SaveRules(change) })
}

func (c controls) trust(ctx context.Context, args string) error {
	switch args {
	case "revoke", "--revoke":
		if _, err := protocol.RevokeTrust.Call(ctx, c.Supervisor, wire.None{}); err != nil {
			return err
		}
		c.UI.Print(protocol.TrustRevoked)
	case "":
		files, err := protocol.ReviewTrust.Call(ctx, c.Supervisor, wire.None{})
		if err != nil {
			return err
		}
		for _, file := range files {
			c.UI.Print(file.Name + ": " + file.State.String())
		}
		if len(files) == 0 {
			c.UI.Print(protocol.NothingToTrust)
		}
	default:
		return errors.New("use /trust or /trust revoke")
	}
	return c.TrustChanged(ctx)
}
