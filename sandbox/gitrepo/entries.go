package gitrepo

import (
	"slices"
	"strings"

	"nullray/sandbox/gitconfig"
)

// WithoutCredentials gives an entry as a command may see it, if at all.
func WithoutCredentials(e gitconfig.Entry) (_ gitconfig.Entry, keep bool) {
	for _, word := range [...]string{"extraheader", "passw", "token", "secret", "smtppass", "apikey", "oauth", "passphrase", "webhook", "accesskey", "privatekey"} {
		if strings.Contains(e.Name, word) {
			return e, false
		}
	}
	// A helper that is a program's name holds nothing, but one that is a script may print the password.
	isScript := e.Key() == "credential.helper" && strings.HasPrefix(e.Value, "!") && strings.Contains(e.Value, "=")
	isTokenAsName := e.Key() == "credential.username" && len(e.Value) >= 32 && !strings.Contains(e.Value, "@")
	e.Value = withoutUserInfo(e.Value)
	if url, query, _ := strings.Cut(e.Value, "?"); strings.HasPrefix(url, "http") && strings.Contains(query, "token=") {
		e.Value = url
	}
	if e.Name == "proxy" && !strings.Contains(e.Value, "://") {
		e.Value = e.Value[strings.LastIndexByte(e.Value, '@')+1:] // git takes one without a scheme
	}
	isScript = isScript || e.Key() == "core.sshcommand" && strings.Contains(e.Value, "sshpass")
	isNamedSo := oneOf("pass pwd pat cookie")(e.Name) || e.Name == "key" && e.Section != "trailer"
	return e, !isScript && !isTokenAsName && !isNamedSo && withoutUserInfo(e.Subsection) == e.Subsection
}

// refusingFilter stands for one whose password is hidden.
const refusingFilter = "echo 'nullray: this filter needs a password that the jail hides; the user must add or check out this file' >&2; exit 1 #"

// WithoutCrippledFilters makes each filter fail that is named like the section of a hidden credential, as
// transcrypt's is. It would otherwise go on, and encrypt with an empty password.
func WithoutCrippledFilters(shown, all gitconfig.File) gitconfig.File {
	for _, hidden := range all {
		if _, isShown := WithoutCredentials(hidden); isShown || oneOf("core credential http lfs url")(hidden.Section) {
			continue
		}
		for i, e := range shown {
			if e.Section == "filter" && e.Value != refusingFilter && strings.Contains(strings.ToLower(commandIn(e)), hidden.Section) {
				shown[i].Value = refusingFilter
				shown = append(shown, gitconfig.Entry{Section: "filter", Subsection: e.Subsection, Name: "required", Value: "true"})
			}
		}
	}
	return shown
}

func holdsCredential(e gitconfig.Entry) bool {
	shown, keep := WithoutCredentials(e)
	return !keep || shown != e
}

// withoutUserInfo drops "token@" from a URL. The user in an ssh URL is no secret.
func withoutUserInfo(text string) string {
	scheme, rest, isURL := strings.Cut(text, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if !isURL || at < 0 || strings.Contains(scheme, "ssh") && !strings.Contains(authority[:at], ":") {
		return text
	}
	return scheme + "://" + rest[at+1:]
}

// IsPlain holds for the few settings that init and clone write, none of which runs anything.
func IsPlain(e gitconfig.Entry) bool {
	switch e.Key() {
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.symlinks", "core.ignorecase",
		"core.autocrlf", "core.eol", "extensions.objectformat", "extensions.refstorage", "user.name", "user.email", "init.defaultbranch",
		"remote.fetch", "branch.remote", "branch.merge", "submodule.active", "commit.gpgsign":
		return true
	case "core.worktree":
		return strings.HasPrefix(e.Value, "../../../") // a submodule's way back
	case "remote.url", "submodule.url":
		return strings.HasPrefix(e.Value, "https://") || strings.HasPrefix(e.Value, "git@") || strings.HasPrefix(e.Value, "ssh://git@")
	}
	return false
}

// Runs holds for the settings that are known to run a program, or to bring in others that may.
func Runs(e gitconfig.Entry) bool {
	switch e.Key() {
	case "include.path", "includeif.path", "core.hookspath", "init.templatedir", "protocol.allow":
		return true
	}
	return commandIn(e) != ""
}

// commandIn gives the command line that a setting has git run, or "".
func commandIn(e gitconfig.Entry) string {
	if slices.Contains([]string{"", "true", "false"}, e.Value) {
		return ""
	}
	script, isScript := strings.CutPrefix(e.Value, "!")
	switch {
	case e.Section == "alias" && !isScript:
		// An alias can set any other setting, or have git run a command.
		return "git " + e.Value
	case e.Section == "alias", e.Key() == "submodule.update" && isScript, e.Key() == "credential.helper" && isScript:
		return script
	case e.Key() == "credential.helper" && !strings.ContainsAny(e.Value[:1], "/~$"):
		return "git-credential-" + e.Value
	case e.Key() == "remote.vcs":
		return "git-remote-" + e.Value
	case e.Section == "pager", e.Name == "cmd", strings.HasSuffix(e.Name, "command"):
		return e.Value
	}
	switch e.Key() {
	case "core.fsmonitor", "core.editor", "core.pager", "core.askpass", "core.gitproxy", "sequence.editor", "credential.helper",
		"filter.clean", "filter.smudge", "filter.process", "diff.external", "diff.textconv", "merge.driver", "interactive.difffilter",
		"difftool.path", "mergetool.path", "browser.path", "man.path", "gpg.program", "imap.tunnel", "instaweb.httpd",
		"remote.uploadpack", "remote.receivepack", "uploadpack.packobjectshook", "gc.recentobjectshook", "lfs.path", "lfs.clean", "lfs.smudge",
		"sendemail.smtpserver", "sendemail.sendmailcmd", "sendemail.tocmd", "sendemail.cccmd", "sendemail.headercmd":
		return e.Value
	}
	return ""
}
