// Package identity works out, in an inspector, how the user logs in to a remote and signs a commit.
package identity

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox/gitconfig"
	"nullray/sandbox/gitrepo"
	"nullray/sandbox/inertgit"
)

// Git answers profiles.UserGit.
func Git(q profiles.UserGitQuestion) profiles.GitIdentity {
	user := gitrepo.UserConfig(q.Files, q.GitDir)
	id := signerIn(user, q.Files.Home)
	id.HelperEnv = helperEnvironment(user)
	return id
}

// helperEnvironment stands in for the user's files, whose conditional includes git would not follow outside the repository.
func helperEnvironment(user gitconfig.File) []string {
	var settings []inertgit.Setting
	for _, e := range user {
		if e.Section == "credential" || e.Section == "http" { // a helper may have to renew a token
			key := strings.TrimSuffix(e.Section+"."+e.Subsection, ".") + "." + e.Name
			settings = append(settings, inertgit.Setting{key, e.Value})
		}
	}
	return append(inertgit.Variables(settings),
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_DIR=/dev/null", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
}

func signerIn(user gitconfig.File, home string) profiles.GitIdentity {
	id := profiles.GitIdentity{Format: cmp.Or(user.Get("gpg.format"), "openpgp"), Key: user.Get("user.signingkey")}
	id.Signs, _ = setting.ParseBool(user.Get("commit.gpgsign"))
	id.Program = map[string]string{"openpgp": "gpg", "x509": "gpgsm", "ssh": "ssh-keygen"}[id.Format]
	for _, e := range user {
		if e.Key() == "gpg.program" && cmp.Or(e.Subsection, "openpgp") == id.Format {
			id.Program = expandTilde(e.Value, home)
		}
	}
	publicKey, isLiteral := strings.CutPrefix(id.Key, "key::")
	switch {
	case id.Format != "ssh":
		if email := cmp.Or(user.Get("committer.email"), user.Get("user.email")); id.Key == "" && email != "" {
			id.Key = cmp.Or(user.Get("committer.name"), user.Get("user.name")) + " <" + email + ">"
		}
	case isLiteral || strings.HasPrefix(id.Key, "ssh-"):
		id.Key, id.PublicKey = "", publicKey
	default:
		id.Key = expandTilde(id.Key, home)
	}
	return id
}

func expandTilde(path, home string) string {
	if strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}

const maxCommit = 1 << 20

// Signable answers profiles.Signable. The same key may sign releases and mail, which no commit can pass for.
func Signable(commit []byte) (bool, error) {
	const (
		object = `(?:[0-9a-f]{40}|[0-9a-f]{64})\n`
		person = `[^<>\n]* <[^<>\n]*> [0-9]+ [+-][0-9]{4}\n`
		header = `\Atree ` + object + `(?:parent ` + object + `)*author ` + person + `committer ` + person +
			`(?:encoding [\w.-]+\n)?(?:mergetag object ` + object + `(?: .*\n)*)*\n`
	)
	if len(commit) > maxCommit {
		return false, fmt.Errorf("a commit of over %d MiB is not signed", maxCommit>>20)
	}
	if slices.Contains(commit, 0) || !regexp.MustCompile(header).Match(commit) {
		return false, errors.New("only a well-formed commit is signed")
	}
	return true, nil
}
