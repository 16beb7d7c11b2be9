package skills

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"nullray/agent/app"
	"nullray/profiles/setting"
)

// Custom is the slash commands that come from files. A file never replaces a built-in
// command, nor a project's file the user's.
type Custom struct {
	Commands []app.Command

	app     *app.App
	names   []string
	folders []string // of each
	faults  []error
}

// ReadCustom makes a slash command of each commands/NAME.md.
func ReadCustom(a *app.App) *Custom {
	c := &Custom{app: a}
	if !setting.Commands.In(a.Settings()) {
		return c
	}
	places := placesOf(a)
	for _, f := range places.folders(places.Commands, ".nullray/commands", ".claude/commands") {
		c.addFolder(f, f.path, "")
	}
	return c
}

// Loaded counts the commands by folder, for /context.
func (c *Custom) Loaded() []string { return countByFolder(c.app, "command", slices.Clone(c.folders)) }

// Start names the files that are left out.
func (c *Custom) Start(context.Context) error {
	for _, name := range c.names {
		if c.builtin(name) != nil {
			c.faults = append(c.faults, fmt.Errorf("/%s is built in; rename %[1]s.md", name))
		}
	}
	for _, fault := range c.faults {
		c.app.Notice("a command is left out: %v", fault)
	}
	return nil
}

// addFolder names a/b.md /a:b. top is the folder that the search began in.
func (c *Custom) addFolder(f folder, top, prefix string) {
	const deepest = 3
	entries, err := f.list()
	if err != nil {
		c.faults = append(c.faults, err)
	}
	for _, entry := range entries {
		name, path := prefix+strings.ToLower(strings.Join(strings.Fields(stem(entry.Name())), "-")), filepath.Join(f.path, entry.Name())
		if entry.IsDir() && !isMarkdown(path) && strings.Count(prefix, ":") < deepest {
			c.addFolder(folder{path, f.project, f.workspace}, top, name+":")
		}
		if !isMarkdown(path) || slices.Contains(c.names, name) {
			continue
		}
		d, err := f.read(path)
		if _, _, usable := app.ParseCommand("/" + name); err == nil && !usable {
			err = fmt.Errorf("%s: a command's name cannot hold a dot or a star; rename it", f.show(path))
		}
		if err != nil {
			c.faults = append(c.faults, err)
			continue
		}
		c.names, c.folders = append(c.names, name), append(c.folders, top)
		c.Commands = append(c.Commands, app.Command{Name: name, FromFile: true, Usage: d.hint, Help: d.Description,
			Run: func(ctx context.Context, args string) error { return c.run(ctx, name, d.body, args) }})
	}
}

// builtin is looked up late, since the REPL adds its commands after every feature.
func (c *Custom) builtin(name string) *app.Command {
	for _, command := range c.app.Commands {
		if !command.FromFile && (command.Name == name || slices.Contains(command.Aliases, name)) {
			return &command
		}
	}
	return nil
}

func (c *Custom) run(ctx context.Context, name, body, args string) error {
	if command := c.builtin(name); command != nil {
		return command.Run(ctx, args)
	}
	prompt := expand(body, args)
	if prompt == "" {
		return errors.New("/" + name + " gives an empty prompt; add arguments, or text to its file")
	}
	c.app.Turn(ctx, prompt)
	return nil
}

// expand fills $ARGUMENTS and $1 to $9, in one pass. Where there is none, the arguments follow the text.
func expand(body, args string) string {
	words, used := append(SplitWords(args), make([]string, 9)...), false
	body = regexp.MustCompile(`\$(ARGUMENTS|[1-9](\.?[0-9]+)?)`).ReplaceAllStringFunc(body, func(place string) string {
		switch {
		case place == "$ARGUMENTS":
			used = true
			return args
		case len(place) == len("$1"):
			used = true
			return words[place[1]-'1']
		}
		return place // an amount, such as $10 or $1.50
	})
	if !used {
		body += "\n\n" + args
	}
	return strings.TrimSpace(body)
}

// SplitWords splits arguments at spaces, but not inside quotes that open a word.
func SplitWords(args string) (words []string) {
	for args = strings.TrimSpace(args); args != ""; args = strings.TrimSpace(args) {
		word, rest, closed := strings.Cut(args[1:], args[:1])
		if !closed || args[0] != '"' && args[0] != '\'' {
			word, rest = args, ""
			if end := strings.IndexFunc(args, unicode.IsSpace); end >= 0 {
				word, rest = args[:end], args[end:]
			}
		}
		words, args = append(words, word), rest
	}
	return words
}
