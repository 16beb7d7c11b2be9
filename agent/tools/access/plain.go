package access

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/dotenv"
	"nullray/sandbox/safefile"
)

// usuallyPlain are settings rather than secrets. Bundlers publish those with these prefixes.
var usuallyPlain = []string{
	"PORT", "HOST", "HOSTNAME", "NODE_ENV", "APP_ENV", "APP_NAME", "APP_URL", "BASE_URL", "RAILS_ENV", "FLASK_APP", "DEBUG", "LOG_LEVEL", "TZ",
	"VITE_*", "NEXT_PUBLIC_*", "REACT_APP_*", "NUXT_PUBLIC_*", "EXPO_PUBLIC_*", "PUBLIC_*",
}

// hiddenPlainNames gives those of usuallyPlain that the workspace's dotenv files hide.
const hiddenPlainNames = wire.Method[wire.None, []string]("access.plain-names")

// Serve adds the half that runs in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	hiddenPlainNames.Handle(mux, func(context.Context, wire.None) ([]string, error) {
		hidden := slices.Concat(hiddenNames(files, ".env"), hiddenNames(files, ".env.local"), hiddenNames(files, ".env.development"))
		return slices.DeleteFunc(slices.Clone(usuallyPlain), func(pattern string) bool {
			return !slices.ContainsFunc(hidden, func(name string) bool { return dotenv.Matches([]string{pattern}, name) })
		}), nil
	})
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
		if patterns, _ := hiddenPlainNames.Call(ctx, o.App.Cell(), wire.None{}); len(patterns) > 0 {
			o.App.Notice("commands get placeholders for the values in .env. If these are no secrets, show them with: /secrets plain %s", strings.Join(patterns, " "))
		}
	})
}
