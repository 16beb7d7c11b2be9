package profiles

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"nullray/profiles/setting"
	"nullray/sandbox"
)

// Worktrees is the folder in the workspace that holds the subagents' worktrees.
const Worktrees = ".nullray/worktrees"

// MaxWorktrees bounds the runs in that folder, and the worktrees in each run.
const MaxWorktrees = 64

// Worktree is all that the agent may say about a writing subagent's cell.
type Worktree struct {
	Run, Number int
	// Lent are the workspace's dependency folders, to be read in place.
	Lent []string
}

// Path is relative to the workspace.
func (w Worktree) Path() string { return fmt.Sprintf("%s/%d/%d", Worktrees, w.Run, w.Number) }

// Name is the worktree as a cell's name.
func (w Worktree) Name() string {
	return strings.Join(append([]string{strconv.Itoa(w.Run), strconv.Itoa(w.Number)}, w.Lent...), "\x00")
}

func parseWorktree(name string) (w Worktree, err error) {
	if parts := strings.Split(name, "\x00"); len(parts) >= 2 {
		w.Run, _ = strconv.Atoi(parts[0])
		w.Number, _ = strconv.Atoi(parts[1])
		w.Lent = parts[2:]
	}
	if min(w.Run, w.Number) < 1 || max(w.Run, w.Number) > MaxWorktrees {
		return w, fmt.Errorf("%q names no worktree", name)
	}
	return w, nil
}

// MayLend holds for a dependency folder. A command can make any folder look like a virtualenv, so the name must fit too.
func MayLend(workspace, relative string) bool {
	path := filepath.Join(workspace, relative)
	if !filepath.IsLocal(relative) || sandbox.Within(path, filepath.Join(workspace, ".nullray")) || !isPlainFolder(path) {
		return false
	}
	name := filepath.Base(relative)
	_, err := os.Lstat(filepath.Join(path, "pyvenv.cfg"))
	return name == "node_modules" || strings.Contains(name, "venv") && err == nil && isPlainFolder(filepath.Join(path, "bin"))
}

// isPlainFolder is false for a path that leads through a symlink. One that is swapped
// in later grants nothing, since cells are built without following any.
func isPlainFolder(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path)
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && resolved == path
}

// WorktreePolicy is the edit policy with the workspace and its repository taken out,
// and one worktree put in. Nothing is read from the worktree: commands can write there.
func WorktreePolicy(s *setting.Settings, workspace, name string) (sandbox.Policy, error) {
	w, err := parseWorktree(name)
	if err != nil {
		return sandbox.Policy{}, err
	}
	root := filepath.Join(workspace, w.Path())
	top := EnclosingRepository(s, workspace)
	dir := filepath.Join(root, sandbox.Prefix(top, workspace))
	if !isPlainFolder(dir) {
		return sandbox.Policy{}, fmt.Errorf("%s is not a plain folder; remove it", w.Path())
	}
	p, err := CellPolicy(s, CellOptions{Workspace: workspace, Project: workspace, Writable: true, Copy: sandbox.Twins{{Path: cmp.Or(top, workspace), Other: root}}})
	if err != nil {
		return sandbox.Policy{}, err
	}
	objects := filepath.Join(commonGitDir(workspace, p.GitDirs), "objects")
	for _, own := range p.Twins.Names(append(p.GitDirs, workspace)...) {
		shut(&p, own)
	}
	p.Workspace, p.GitDirs, p.GitRuns = dir, nil, sandbox.GitRuns{}
	p.Grants = append(p.Grants, sandbox.Grant{Path: dir, Access: sandbox.Write, Origin: "workspace"})
	if dir != root {
		p.Top, p.GitDirs = root, []string{filepath.Join(root, ".git")}
		p.Record = "" // without the user's index this cell hides tracked files too, which no later run should
		p.Grants = append(p.Grants, sandbox.Grant{Path: root, Access: sandbox.Read, Origin: "repository"},
			sandbox.Grant{Path: p.GitDirs[0], Access: sandbox.Write, Origin: "git", Search: sandbox.SearchNone})
	}
	if isPlainFolder(objects) {
		p.Grants = append(p.Grants, sandbox.Grant{Path: objects, Access: sandbox.Read, Origin: "git", Search: sandbox.SearchNone})
	}
	for _, lent := range w.Lent {
		if MayLend(workspace, lent) {
			p.Grants = append(p.Grants, sandbox.Grant{Path: filepath.Join(workspace, lent), Access: sandbox.Read, Origin: "dependencies", Search: sandbox.SearchAll})
		}
	}
	if p.Layer != "" {
		// A shared home would let a writer set up what its siblings and the main cell run.
		p.Layer = filepath.Join(p.Layer, "worktree-"+strconv.Itoa(w.Number))
	}
	if slices.ContainsFunc(w.Lent, func(lent string) bool { return filepath.Base(lent) != "node_modules" }) && s.Var("PYTHONPATH") == "" {
		// An editable install points at the main tree.
		p.Env = append(p.Env, "PYTHONPATH="+filepath.Join(dir, "src")+":"+dir)
	}
	return (&builder{Policy: p}).finish()
}

// shut takes a folder out of a policy, also where a wider grant holds it.
func shut(p *sandbox.Policy, dir string) {
	p.Grants = slices.DeleteFunc(p.Grants, func(g sandbox.Grant) bool { return sandbox.Within(g.Path, dir) })
	p.Denials = slices.DeleteFunc(p.Denials, func(d sandbox.Denial) bool { return sandbox.Within(d.Path, dir) })
	p.Caches = slices.DeleteFunc(p.Caches, func(c sandbox.Cache) bool { return sandbox.Within(c.Host, dir) })
	if p.Allows(dir, sandbox.Read) {
		p.Denials = append(p.Denials, sandbox.Denial{Path: dir})
	}
}
