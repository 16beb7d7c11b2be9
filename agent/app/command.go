package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"nullray/profiles/setting"
)

// Command is a row of the slash-command table.
type Command struct {
	Name    string // without the slash
	Aliases []string
	Usage   string // its arguments, such as "[NAME]"
	Help    string
	// FromFile is set for one that the user or the project has written.
	FromFile bool
	// Complete, which may be nil, lists the first argument's values.
	Complete func() []string
	// Run writes with UI.Print, and may run turns.
	Run func(ctx context.Context, args string) error
}

// Submit acts on what the user typed: a slash command, or else a prompt. How a
// turn went is in its TurnEnded event, not in the error.
func (a *App) Submit(ctx context.Context, line string) error {
	name, args, isCommand := ParseCommand(line)
	if !isCommand {
		a.Turn(ctx, line)
		return nil
	}
	var names []string
	for _, command := range a.Commands {
		if strings.EqualFold(command.Name, name) || slices.Contains(command.Aliases, strings.ToLower(name)) {
			return command.Run(context.WithValue(ctx, commandKey{}, true), args)
		}
		names = append(names, "/"+command.Name)
	}
	return fmt.Errorf("/%s is not a command%s", name, setting.DidYouMean("/"+name, names))
}

type commandKey struct{}

// InCommand holds in a turn that a slash command has started.
func InCommand(ctx context.Context) bool { return ctx.Value(commandKey{}) != nil }

// Choices is a Command's Complete for fixed words.
func Choices(words ...string) func() []string { return func() []string { return words } }

// ParseCommand splits "/name args". A line that starts with a path, such as
// "/etc/hosts is wrong", is no command.
func ParseCommand(line string) (name, args string, ok bool) {
	word, args := cutWord(line)
	name, ok = strings.CutPrefix(word, "/")
	return name, args, ok && name != "" && !strings.ContainsAny(name, "/.*")
}

func cutWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if at := strings.IndexFunc(line, unicode.IsSpace); at >= 0 {
		return line[:at], strings.TrimSpace(line[at:])
	}
	return line, ""
}
