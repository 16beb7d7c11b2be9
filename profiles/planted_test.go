package profiles

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nullray/profiles/extensions"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// planted is a home folder with a workspace, "project", in it. A text that starts
// with "-> " makes a symlink, and ~ in any text is the home.
func planted(t *testing.T, files map[string]string, environ ...string) (s *setting.Settings, home, workspace string) {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	files["project/README"] = ""
	for name, text := range files {
		path, text := filepath.Join(home, name), strings.ReplaceAll(text, "~", home)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if s, err = setting.Load(nil, append(environ, "HOME="+home)); err != nil {
		t.Fatal(err)
	}
	workspace = filepath.Join(home, "project")
	t.Chdir(workspace)
	return s, home, workspace
}

func editCell(t *testing.T, s *setting.Settings, workspace string) sandbox.Policy {
	t.Helper()
	policy, err := CellPolicy(s, CellOptions{Workspace: workspace, Writable: true})
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestAllowedSecretFollowsNoPlantedLink(t *testing.T) {
	for name, c := range map[string]struct {
		allowed, link, target, secret string
		opens                         bool
	}{
		"a folder that leads out":    {"project/app/.env", "project/app", "~/other", "other/.env", false},
		"a folder that leads within": {"project/app/.env", "project/app", "live", "project/live/.env", false},
		"a file that leads within":   {"project/.env", "project/.env", ".env.live", "project/.env.live", false},
		"the user's own folder":      {"link/.env", "link", "~/project", "project/.env", true},
		"the user's own file":        {".npmrc", ".npmrc", "~/dotfiles/npmrc", "dotfiles/npmrc", true},
	} {
		t.Run(name, func(t *testing.T) {
			s, home, workspace := planted(t, map[string]string{c.link: "-> " + c.target, c.secret: "private"}, setting.SecretsAllow.Name+"=~/"+c.allowed)
			policy, secret := editCell(t, s, workspace), filepath.Join(home, c.secret)
			opens := slices.Contains(policy.SecretsAllow, secret) || !sandbox.Within(secret, workspace) && policy.Allows(secret, sandbox.Read)
			if opens != c.opens {
				t.Errorf("opens = %v; allowed: %v", opens, policy.SecretsAllow)
			}
		})
	}
}

func TestWorkspaceCannotChooseTheIgnoreFile(t *testing.T) {
	const excludes = "[core]\nexcludesFile = "
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"the user's own":            {map[string]string{".gitconfig": excludes + "~/ignore", "ignore": "-> rules", "rules": "*.log"}, "*.log"},
		"a relative name":           {map[string]string{".gitconfig": excludes + ".gitignore", "project/.gitignore": "-> ~/key"}, ""},
		"a link in the workspace":   {map[string]string{".config/git/ignore": "-> ~/project/ignore", "project/ignore": "-> ~/key"}, ""},
		"settings in the workspace": {map[string]string{".gitconfig": "-> project/gitconfig", "project/gitconfig": excludes + "~/key"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["key"] = "private"
			s, _, workspace := planted(t, c.files)
			if got := editCell(t, s, workspace).GitIgnore; got != c.want {
				t.Errorf("the cell's ignore rules are %q, want %q", got, c.want)
			}
		})
	}
}

func TestRepositoryOpensOnlyTheUsersRulesForGit(t *testing.T) {
	for name, opens := range map[string]bool{
		".gitignore": true, ".gitignore_global": true, "dotfiles/gitignore": true, "rules/work.gitattributes": true, "dotfiles/git/ignore": true,
		"people-to-exclude.txt": false, "backup/exclude": false, "chef/attributes": false, "gitignore-notes.md": false,
		"other/.gitignore": false, "other/.git/info/exclude": false,
	} {
		s, home, workspace := planted(t, map[string]string{
			name: "private", "project/.git/HEAD": "ref: refs/heads/main", "project/.git/config": "[core]\nexcludesFile = ~/" + name,
		})
		policy := editCell(t, s, workspace)
		if got := policy.Allows(filepath.Join(home, name), sandbox.Read); got != opens {
			t.Errorf("%s: readable = %v, want %v", name, got, opens)
		}
	}
}

func TestGitFileGrantsOnlyARepository(t *testing.T) {
	for _, c := range []struct {
		common              string
		repository, granted bool
	}{{"main/.git", true, true}, {"documents", false, false}, {".", true, false}} {
		files := map[string]string{"project/.git": "gitdir: ~/" + c.common + "/worktrees/x", c.common + "/worktrees/x/gitdir": "~/project/.git"}
		if c.repository {
			files[c.common+"/HEAD"], files[c.common+"/objects/x"] = "ref: refs/heads/main", ""
		}
		s, home, workspace := planted(t, files)
		if policy := editCell(t, s, workspace); policy.Allows(filepath.Join(home, c.common), sandbox.Write) != c.granted {
			t.Errorf("%+v: the git folders are %v", c, policy.GitDirs)
		}
	}
}

func TestGitConfigThatIncludesItselfEnds(t *testing.T) {
	config := "[remote \"origin\"]\nurl = https://example.com/a\n[include]\n" + strings.Repeat("path = config\n", 30)
	s, _, workspace := planted(t, map[string]string{"project/.git/config": config})
	if remotes, _, _ := Remotes(s, workspace); len(remotes) != 1 {
		t.Errorf("the remotes are %v", remotes)
	}
}

func TestKeysWrittenOutInAURLAreRedacted(t *testing.T) {
	const address = "https://me:in-login@example.com/mcp?api_key=in-query"
	s, _, _ := planted(t, map[string]string{})
	_, ofServer, serverErr := extensions.MCPServer{URL: address}.Request(s, "GET", nil)
	_, ofBackend, backendErr := extensions.Backend{URL: address + "&q={query}"}.Request(s, extensions.Query{Text: "words"})
	for _, secrets := range [][]string{ofServer, ofBackend} {
		if !slices.Contains(secrets, "in-login") || !slices.Contains(secrets, "in-query") || slices.Contains(secrets, "words") {
			t.Errorf("the secrets are %q (%v, %v)", secrets, serverErr, backendErr)
		}
	}
}

func TestReadOnlyCellFollowsNoLinkThatTheEditCellCanPlant(t *testing.T) {
	files := map[string]string{".config/git/ignore": "-> ~/shared/ignore", "shared/ignore": "-> ~/other/.env", "shared/app": "-> ~/other", "other/.env": "private"}
	s, home, workspace := planted(t, files, setting.ExtraRW.Name+"=~/shared", setting.SecretsAllow.Name+"=~/shared/app/.env")
	for _, writable := range []bool{true, false} {
		policy, err := CellPolicy(s, CellOptions{Workspace: workspace, Writable: writable})
		if err != nil || policy.GitIgnore != "" || policy.Allows(home+"/other/.env", sandbox.Read) {
			t.Errorf("writable %v: ignore rules %q, secrets %v, error %v", writable, policy.GitIgnore, policy.SecretsAllow, err)
		}
	}
}
