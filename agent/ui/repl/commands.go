package repl

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/model"
	"nullray/agent/ui/errand"
	"nullray/agent/ui/repl/keys"
	"nullray/agent/ui/repl/render"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

func (r *repl) commands() []app.Command {
	// onScreen runs a command on the terminal's goroutine, so it must not wait for anything.
	onScreen := func(run func(args string) error) func(context.Context, string) error {
		return func(_ context.Context, args string) error { return r.call(func() error { return run(args) }) }
	}
	return []app.Command{
		{Name: "help", Aliases: []string{"?"}, Usage: "[COMMAND]", Help: "list the commands", Run: onScreen(r.help)},
		{Name: "quit", Aliases: []string{"exit", "q"}, Help: "leave", Run: onScreen(func(string) error { r.quit(); return nil })},
		{Name: "clear", Help: "clear the screen, and start an empty session", Run: r.clear},
		{Name: "doctor", Help: "show what this host's jail keeps, and the set-up", Run: r.doctor},
		{Name: "attach", Usage: "PATH|clear", Help: "send a file with the next message", Run: r.attach},
		{Name: "view", Usage: "[PATH|N]", Help: "page through a file, a tool's output or the last diff", Run: r.view},
		{Name: "expand", Usage: "[N]", Help: "show a folded block whole", Run: onScreen(r.expand)},
		{Name: "copy", Usage: "[code|N]", Help: "copy the last reply, its last code or a tool's output", Complete: app.Choices("code"), Run: onScreen(r.copy)},
		{Name: "improve", Usage: "DRAFT", Help: "have the model rewrite a message before you send it", Run: r.improve},
		{Name: "theme", Usage: "[NAME]", Help: "show or change the colours", Complete: app.Choices(setting.Theme.Choices...), Run: onScreen(r.theme)},
		{Name: "keys", Usage: "[PRESET]", Help: "show the keys, or change the preset", Complete: app.Choices("default", "emacs", "neovim"), Run: onScreen(r.showKeys)},
		{Name: "hide", Usage: "[on|off]", Help: "hide costs and balances", Complete: app.Choices("on", "off"), Run: onScreen(r.hide)},
	}
}

func (r *repl) clear(context.Context, string) error {
	if err := r.app.Session.Switch(""); err != nil {
		return err
	}
	return r.call(func() error {
		r.attached = nil
		r.screen.Clear()
		r.out.Hint("started a new session; /resume goes back")
		return nil
	})
}

// table shows names beside their meanings. A long name has its row to itself.
func (r *repl) table(names, meanings []string) { r.out.Apart(r.tableRows(names, meanings)...) }

func (r *repl) tableRows(names, meanings []string) (rows []render.Line) {
	width, _ := r.screen.Size()
	column := 0
	for _, name := range names {
		column = min(max(column, len(name)+2), 26, width/2)
	}
	for i, name := range names {
		first := render.Text(r.out.Theme.Accent, name)
		if first.Width()+2 > column {
			rows, first = append(rows, first), nil
		}
		first = first.Join(render.Spaces(column - first.Width()))
		rows = append(rows, render.Hang(first, render.Spaces(column), render.Text("", meanings[i]).Wrap(width-column))...)
	}
	return rows
}

func (r *repl) doctor(ctx context.Context, _ string) error {
	report, err := errand.Diagnose(ctx, r.app.Supervisor)
	r.Print(report)
	return err
}

func (r *repl) expand(number string) error {
	block, err := r.out.Blocks.Find(number)
	if err == nil {
		r.out.Expand(block)
	}
	return err
}

// copy asks the terminal to set the clipboard (OSC 52), which also works over ssh.
func (r *repl) copy(args string) error {
	if !r.screen.Smart {
		return errors.New("this terminal has no clipboard that can be reached")
	}
	text, err := r.textToCopy(args)
	if err != nil {
		return err
	}
	// Escaped, since a clipboard is often pasted into a shell.
	r.screen.Send("\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(safetext.Escape(text))) + "\a")
	r.out.Hint("sent " + phrase.Count(1+strings.Count(text, "\n"), "line") + " to the terminal's clipboard")
	return nil
}

func (r *repl) textToCopy(args string) (string, error) {
	if args != "" && args != "code" {
		block, err := r.out.Blocks.Find(args)
		return block.Text, err
	}
	for _, message := range slices.Backward(r.app.History.Messages()) {
		if message.Role != model.Assistant || message.Content == "" {
			continue
		}
		if args == "" {
			return message.Content, nil
		}
		if code, found := render.LastCode(message.Content); found {
			return code, nil
		}
		return "", errors.New("the last reply has no block of code")
	}
	return "", errors.New("there is no reply to copy yet")
}

func (r *repl) theme(name string) error {
	if name != "" {
		if err := r.set(setting.Theme.Entry, name); err != nil {
			return err
		}
		r.loadTheme()
	}
	theme := r.out.Theme
	r.out.Rows(render.Text("", "theme ").Add(theme.Accent, setting.Theme.In(r.app.Settings())).
		Add(theme.Dim, "  ("+strings.Join(setting.Theme.Choices, ", ")+")"))
	return nil
}

func (r *repl) showKeys(preset string) error {
	if preset != "" {
		if err := r.set(setting.Keys.Entry, preset); err != nil {
			return err
		}
	}
	if err := r.bindKeys(); err != nil {
		return err
	}
	var names, meanings []string
	for _, binding := range r.keys.Bindings {
		if preset == "" {
			names, meanings = append(names, keys.Describe(binding.Keys)), append(meanings, fmt.Sprintf("%s: %s", binding.Action, binding.Help))
		}
	}
	r.table(names, meanings)
	r.out.Output("key preset " + string(r.keys.Preset))
	return nil
}

func (r *repl) hide(args string) error {
	toggled := strconv.FormatBool(!setting.HideSensitive.In(r.app.Settings()))
	if err := r.set(setting.HideSensitive.Entry, cmp.Or(args, toggled)); err != nil {
		return err
	}
	if setting.HideSensitive.In(r.app.Settings()) {
		r.out.Output("costs and balances are hidden")
	} else {
		r.out.Output("costs and balances are shown")
	}
	return nil
}

// set changes a setting, with an error in the command's terms and not the flag's.
func (r *repl) set(entry *setting.Entry, text string) error {
	if err := r.app.Set(entry, text); err != nil {
		return fmt.Errorf("%q: %w", text, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}
