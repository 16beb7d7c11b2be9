package access

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"unicode"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/jail/cell/inside"
	"nullray/jail/cell/signs"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/dotenv"
	"nullray/sandbox/procs/children"
	"nullray/sandbox/safefile"
)

// usuallyPlain are settings rather than secrets. Bundlers publish those with these prefixes.
var usuallyPlain = []string{
	"PORT", "HOST", "HOSTNAME", "NODE_ENV", "APP_ENV", "APP_NAME", "APP_URL", "BASE_URL", "RAILS_ENV", "FLASK_APP", "DEBUG", "LOG_LEVEL", "TZ",
	"VITE_*", "NEXT_PUBLIC_*", "REACT_APP_*", "NUXT_PUBLIC_*", "EXPO_PUBLIC_*", "PUBLIC_*",
}

// listHiddenNames gives the variables whose values the workspace's dotenv files hide.
const listHiddenNames = wire.Method[wire.None, []string]("access.hidden-names")

// Serve adds the halves that run in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	listHiddenNames.Handle(mux, func(context.Context, wire.None) (names []string, _ error) {
		for _, path := range []string{".env", ".env.local", ".env.development", ".env.test"} {
			names = append(names, hiddenNames(files, path)...)
		}
		slices.Sort(names)
		return slices.Compact(names), nil
	})
	hasProcesses.Handle(mux, func(context.Context, wire.None) (bool, error) { return children.Exist(), nil })
	awaitListener.Handle(mux, func(ctx context.Context, known []uint16) ([]uint16, error) { return awaitNewPorts(ctx, files, known) })
}

func hiddenNames(files *inside.Files, path string) (names []string) {
	file, err := files.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := safefile.ReadAll(file, dotenv.MaxSize)
	for entry := range dotenv.Entries(text) {
		if bytes.HasPrefix(entry.Text, []byte(sandbox.PlaceholderStart)) {
			names = append(names, string(entry.Name))
		}
	}
	return names
}

// PlainOffer tells the user, once commands have begun to run, how to show them the variables that are no secrets.
type PlainOffer struct {
	App  *app.App
	once sync.Once
}

// AfterCall makes the offer after the first command.
func (o *PlainOffer) AfterCall(ctx context.Context, call agent.Call) {
	if o.App.Headless || o.App.Parent != nil || call.Tool.Gate < agent.GateShell {
		return
	}
	o.once.Do(func() {
		hidden, _ := listHiddenNames.Call(ctx, o.App.Cell(), wire.None{})
		patterns := slices.DeleteFunc(slices.Clone(usuallyPlain), func(pattern string) bool {
			return !slices.ContainsFunc(hidden, func(name string) bool { return dotenv.Matches([]string{pattern}, name) })
		})
		if len(patterns) > 0 {
			o.App.Notice("commands get placeholders for the values in .env. If these are no secrets, show them with: /secrets plain %s", strings.Join(patterns, " "))
		}
	})
}

// settingSigns are what a program says when its settings are missing or wrong.
var settingSigns = []string{".env", "dotenv", "environment variable", "unauthorized", "authentication", "api key", "api_key", "invalid url", "invalid token"}

// ExplainHiddenValues adds to a command's failure that a hidden dotenv file may be the cause, if its output suggests so.
func ExplainHiddenValues(ctx context.Context, a *app.App, call agent.Call, result agent.Result) agent.Result {
	if !result.Failed || call.Tool.Name != "run_shell" || strings.HasPrefix(result.Text, "denied: ") {
		return result
	}
	hidden, _ := listHiddenNames.Call(ctx, a.Cell(), wire.None{})
	words := strings.FieldsFunc(result.Text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	named := slices.DeleteFunc(slices.Clone(hidden), func(name string) bool { return !slices.Contains(words, name) })
	switch {
	case len(named) > 0:
		hidden = named
	case len(hidden) > 0 && signs.AnyIn(strings.ToLower(result.Text), settingSigns):
	case strings.Contains(result.Text, sandbox.PlaceholderStart):
		hidden = []string{"its variables"}
	default:
		return result
	}
	result.Text = phrase.WithNote(result.Text, "this may be why: .env is hidden, so commands get placeholders for "+phrase.List(hidden, 8)+
		". Do not edit the file. Set a harmless value on the command line, or ask the user for /secrets plain NAME (no secret) or /secrets use NAME@HOST")
	return result
}
