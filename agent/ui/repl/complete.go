package repl

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/ui/repl/render"
	"nullray/sandbox/safetext"
)

const (
	maxListed  = 60
	searchTime = time.Second
)

// complete extends the word at the cursor as far as its candidates agree, and
// lists them when that is no further.
func (r *repl) complete(ctx context.Context) {
	word, candidates := r.candidates(ctx, r.draft.BeforeCursor())
	if len(candidates) == 0 {
		return
	}
	shared := candidates[0]
	for _, candidate := range candidates {
		for !strings.HasPrefix(candidate, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	shared = strings.ToValidUTF8(shared, "")
	switch {
	case len(candidates) == 1 && !strings.HasSuffix(shared, "/"):
		r.draft.Complete(word, quoteMention(shared)+" ")
	case len(shared) > len(word) && strings.HasPrefix(shared, word):
		r.draft.Complete(word, strings.TrimSuffix(quoteMention(shared), `"`))
	default:
		width, _ := r.screen.Size()
		rows := render.Columns("", candidates[:min(len(candidates), maxListed)], width)
		if more := len(candidates) - maxListed; more > 0 {
			rows = append(rows, render.Text(r.out.Theme.Dim, "and "+phrase.Count(more, "other")))
		}
		r.out.Apart(rows...)
	}
}

func quoteMention(word string) string {
	if name, isMention := strings.CutPrefix(word, "@"); isMention && strings.Contains(name, " ") {
		return `@"` + name + `"`
	}
	return word
}

// candidates finds the word that ends the text, and what could stand in its place.
func (r *repl) candidates(ctx context.Context, text string) (word string, candidates []string) {
	start := strings.LastIndexAny(text, " \n") + 1
	if open := strings.LastIndex(text, `@"`); open >= 0 && !strings.ContainsAny(text[open+2:], "\"\n") {
		start = open
	}
	word = text[start:]
	name, args, inCommand := app.ParseCommand(text[:start])
	switch {
	case start == 0 && strings.HasPrefix(word, "/"):
		for _, command := range r.app.Commands {
			candidates = append(candidates, "/"+command.Name)
		}
	case strings.HasPrefix(word, "@"):
		for _, found := range r.paths(ctx, strings.TrimPrefix(word[1:], `"`)) {
			candidates = append(candidates, "@"+found)
		}
		return word, candidates
	case inCommand && (name == "attach" || name == "view") || strings.HasPrefix(text, "!") && start > 0:
		return word, r.paths(ctx, word)
	case inCommand && args == "":
		for _, command := range r.app.Commands {
			if (command.Name == name || slices.Contains(command.Aliases, name)) && command.Complete != nil {
				candidates = slices.Clone(command.Complete())
			}
		}
	}
	slices.Sort(candidates)
	return word, slices.DeleteFunc(candidates, func(c string) bool { return !strings.HasPrefix(c, word) || safetext.Line(c) != c })
}

// paths lists the workspace's paths that start with prefix or, failing that, the
// files at any depth that have it in their name.
func (r *repl) paths(ctx context.Context, prefix string) (found []string) {
	folder, stem := path.Split(prefix)
	entries, _ := fs.ReadDir(r.app.Root.FS(), path.Clean(folder))
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, stem) || name[0] == '.' && stem == "" || safetext.Line(name) != name {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		found = append(found, folder+name)
	}
	if len(found) > 0 || folder != "" || stem == "" || strings.ContainsAny(stem, `*?[]{}\`) {
		return found
	}
	call, err := toolCall(r.app.App, "glob_files", map[string]string{"pattern": "*" + stem + "*"})
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	if result := call.Tool.Run(ctx, call); !result.Failed {
		found = strings.Split(result.Text, "\n")
	}
	return slices.DeleteFunc(found, func(line string) bool { return line == "" || line[0] == '[' })
}
