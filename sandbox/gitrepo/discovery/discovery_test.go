package discovery_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"nullray/profiles/inspector/inspectortest"
	"nullray/sandbox/gitrepo/discovery"
	"nullray/sandbox/inspect"
)

func TestMain(m *testing.M) { inspectortest.Main(m) }

// repositories makes "mine" with the worktree "linked" and the submodule "mine/sub", and "private" with "other".
func repositories(t *testing.T) (home string) {
	home, _ = filepath.EvalSymlinks(t.TempDir())
	script := exec.Command("sh", "-ec", `mkdir documents HEAD objects
		for name in mine private; do git init -q $name; git -C $name -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a; done
		git -C mine worktree add -q ../linked; git -C private worktree add -q ../other
		git -C mine -c protocol.file.allow=always submodule add -q "$PWD/private" sub; ln -s ../linked/.git documents/.git`)
	script.Dir, script.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	return home
}

// The first inspector has read a stranger's files, so it is taken to lie here.
func TestALyingAnswerOpensNothing(t *testing.T) {
	home := repositories(t)
	under := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, home+name)
		}
		return paths
	}
	q := discovery.Question{Workspace: home + "/linked", Home: home}
	for _, dirs := range [][]string{
		under(""), under("/documents"), under("/private/.git"), under("/private/.git", "/private/.git/worktrees/other"),
		under("/private/.git", "/mine/.git/worktrees/linked"), under("/mine/../mine/.git", "/mine/.git/worktrees/linked"),
		under("/mine/.git/modules/sub"), under("/mine/.git", "/documents", "/mine/.git/worktrees/linked"), {"/"}, {""},
	} {
		lie := discovery.Answer{GitDirs: dirs}
		lie.Confirm(q)
		if lie.GitDirs != nil {
			t.Errorf("%v would be granted", dirs)
		}
	}
	lie := discovery.Answer{WorktreeLinks: under("/documents", "/documents/.git", "/private/.git", "/private/.git/config", "/other/../other/.git")}
	lie.Confirm(q)
	if len(lie.WorktreeLinks) > 0 {
		t.Errorf("%v would be granted", lie.WorktreeLinks)
	}
}

func TestAWorkspacesOwnFoldersAreFound(t *testing.T) {
	home := repositories(t)
	for workspace, want := range map[string][]string{
		"/mine": nil, "/linked": {home + "/mine/.git", home + "/mine/.git/worktrees/linked"}, "/mine/sub": {home + "/mine/.git/modules/sub"},
	} {
		answer, err := discovery.Run(inspect.Reading("/"), discovery.Question{Workspace: home + workspace, Home: home})
		if err != nil || !slices.Equal(answer.GitDirs, want) {
			t.Errorf("%s: %v, %v", workspace, answer.GitDirs, err)
		}
	}
}
