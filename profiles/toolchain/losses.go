package toolchain

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/sandbox/harmless"
	"nullray/sandbox/listing"
)

// losses are what the copy of a file lacks, and a tool would do without in silence. Its logins are told only when a registry asks for one.
type losses struct {
	file         settingsFile
	keys, logins []string
}

func (l *losses) note(key, value, kept string, arrives bool) {
	l.noteLogins(key, value)
	normalKey := normal(key)
	isLogin := namesCredential(lastLevel(normalKey)) && !matchesAny(l.file.variables, normalKey)
	switch {
	case !harmless.IsWords([]byte(key)): // in a broken file a secret may stand as a key
	case arrives && strings.Contains(kept, harmless.Hidden):
		l.keys = append(l.keys, "a part of "+key)
	case !arrives && value != "" && !isLogin && !matchesAny(l.file.drop, normalKey) && l.file.moves[normalKey] == "":
		for _, option := range []string{".value", ".force", ".relative"} { // of a variable of Cargo's
			key = strings.TrimSuffix(key, option)
		}
		l.keys = append(l.keys, key)
	}
}

// noteLogins finds those that NULLRAY_SECRETS_USE can bind.
func (l *losses) noteLogins(key, value string) {
	kind := filepath.Base(l.file.home)
	var hosts []string
	if address, isRegistry := strings.CutPrefix(key, "//"); isRegistry && kind == ".npmrc" && strings.Contains(address, "/:_") {
		host, _, _ := strings.Cut(address, "/")
		hosts = append(hosts, host)
	}
	for word := range strings.FieldsSeq(value) {
		if index, err := url.Parse(word); err == nil && kind == "pip.conf" && index.Scheme == "https" && strings.Contains(index.User.String(), ":") {
			hosts = append(hosts, index.Host)
		}
	}
	for _, host := range hosts {
		if binding, err := setting.ParseBinding(kind + "@" + host); err == nil && !slices.Contains(l.logins, binding.String()) {
			l.logins = append(l.logins, binding.String())
		}
	}
}

// describe gives "" if nothing is lost.
func (l *losses) describe(path, copied string) string {
	const most = 6
	switch {
	case copied == scriptLeftOut:
		return "the script " + path
	case len(l.keys) == 0:
		return ""
	}
	return listing.Some(l.keys, most) + " of " + path
}

// toolsFor gives the programs that read a file, and in a project of theirs those that run them unseen.
func (f *finder) toolsFor(file settingsFile) []string {
	if f.Project != "" && has(f.Project, file.tool.manifests...) {
		return slices.Concat(file.tool.programs, []string{"make", "just", "task"})
	}
	return file.tool.programs
}
