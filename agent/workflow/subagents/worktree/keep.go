package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nullray/agent/internal/phrase"
	"nullray/agent/store/statedir"
	"nullray/profiles"
)

// Keep saves work that has not reached the workspace, and says where it is: in a
// patch, or in the worktree itself if a patch cannot hold all of it. If it cannot be
// saved now, or was never collected, the worktree stays for the next start's Sweep.
func (t *Tree) Keep(ctx context.Context, work Work) (where string) {
	if work.To == "" {
		return t.strand()
	}
	if len(work.Left) > 0 {
		return t.setAside()
	}
	where, err := t.run.keepPatch(ctx, "unmerged", work.Span)
	if errors.Is(err, errNoPatch) {
		return t.setAside()
	} else if err != nil {
		return t.strand()
	}
	return where
}

// keepPatch saves a patch for the workspace as it is now, and says how to apply it.
func (r *Run) keepPatch(ctx context.Context, kind string, work Span) (where string, err error) {
	file, conflicts, err := r.writePatch(ctx, adaptMethod, datedName(kind), work)
	if err != nil {
		return "", err
	}
	// From a subfolder, or with apply.whitespace set, plain git apply would skip or change parts.
	dir, err := syntax.Quote(r.workspace.Dir, syntax.LangBash)
	where = fmt.Sprintf("%s (`git -C %s apply --whitespace=nowarn %s` applies it", file, dir, file)
	if len(conflicts) > 0 {
		where += ", and leaves conflicts to resolve in " + List(conflicts)
	}
	return where + ")", err
}

// SavePatch writes work for the workspace as the run found it, and gives the file's path.
func (r *Run) SavePatch(ctx context.Context, name string, work Span) (string, error) {
	file, _, err := r.writePatch(ctx, patchMethod, name, work)
	return file, err
}

func (r *Run) writePatch(ctx context.Context, method patcher, name string, work Span) (path string, conflicts []string, err error) {
	saved := r.workspace.saved()
	file, err := saved.Create(name + ".patch")
	if err != nil {
		return "", nil, err
	}
	conflicts, err = call(ctx, r, method, spanRequest{r.at("."), work}, file)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = saved.Remove(name + ".patch")
		return "", nil, err
	}
	return saved.Path(name + ".patch"), conflicts, nil
}

// RemovePatches deletes those whose names start with prefix.
func (w Workspace) RemovePatches(prefix string) {
	for _, file := range w.saved().List() {
		if strings.HasPrefix(file.Name, prefix) && strings.HasSuffix(file.Name, ".patch") {
			_ = w.saved().Remove(file.Name)
		}
	}
}

// KeepWithheld saves the changes that would have taken the user's work, and says where.
func (r *Run) KeepWithheld(ctx context.Context, work Work) (where string, err error) {
	where, err = r.keepPatch(ctx, "withheld", work.Withheld)
	if err == nil {
		return where, nil
	}
	where, err = r.SavePatch(ctx, datedName("withheld"), work.Withheld)
	return where + " (to read only: it no longer fits the files)", err
}

// KeepUnversioned moves what never lands out of the worktree. where is empty if there is nothing.
func (t *Tree) KeepUnversioned(work Work) (where string) {
	folder := datedName("ignored")
	for _, name := range work.Unversioned {
		err := cmp.Or(t.run.hideSaved(), t.run.folders.MkdirAll(path.Dir(folder+"/"+name), 0o700))
		if cmp.Or(err, t.run.folders.Rename(t.name()+"/"+t.run.workspace.prefix()+name, folder+"/"+name)) != nil && exists(t.Dir()+"/"+name) {
			return strings.TrimPrefix(where+" and "+t.strand(), " and ")
		}
		where = t.run.workspace.saved().Path(folder)
	}
	return where
}

// List joins the first of many names.
func List(names []string) string { return phrase.List(names, 20) }

func (w Workspace) saved() statedir.Dir { return statedir.Under(w.Dir, profiles.Worktrees) }

// hideSaved hides the folder of saved work from git, as its first file does.
func (r *Run) hideSaved() error {
	name := datedName("first")
	return cmp.Or(r.workspace.saved().Replace(name, func(io.Writer) error { return nil }), r.workspace.saved().Remove(name))
}

func datedName(kind string) string { return kind + "-" + phrase.DatedName() }

func (t *Tree) strand() (where string) {
	t.stranded = true
	t.run.stranded.Store(true)
	return t.where.Path()
}

// setAside moves the worktree out of its run, for good.
func (t *Tree) setAside() (where string) {
	name := datedName("unmerged")
	if t.run.hideSaved() != nil || t.run.folders.Rename(t.name(), name) != nil {
		return t.strand()
	}
	return t.run.workspace.saved().Path(name)
}
