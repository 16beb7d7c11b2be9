package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
)

// Superproject gives the git folder among whose modules a submodule's lies, and the name that it has there.
func (r Repository) Superproject() (gitDir, name string, found bool) {
	for dir := filepath.Dir(r.GitDir); dir != "/"; dir = filepath.Dir(dir) {
		if filepath.Base(dir) == "modules" && sandbox.Exists(filepath.Join(filepath.Dir(dir), "HEAD")) {
			return filepath.Dir(dir), strings.TrimPrefix(r.GitDir, dir+"/"), true
		}
	}
	return "", "", false
}

// ClonesFrom holds for the server from which "git submodule update" would clone the submodule of that name.
// A path does not count: a push to it runs its hooks, which commands may be able to write.
func (j Judge) ClonesFrom(name, url string) bool {
	isConfigured := slices.ContainsFunc(j.Settings, func(e gitconfig.Entry) bool {
		shown, _ := WithoutCredentials(e)
		return e.Key() == "submodule.url" && e.Subsection == name && shown.Value == url
	})
	return isOfServer(url) && (isConfigured || j.IsCommitted(name, url))
}

// isOfServer holds for a URL that git reaches over the network, with no helper but its own.
func isOfServer(url string) bool {
	if scheme, _, hasScheme := strings.Cut(url, "://"); hasScheme {
		return oneOf("http https git ssh git+ssh ssh+git")(scheme)
	}
	host, _, hasColon := strings.Cut(url, ":")
	return hasColon && host != "" && host[0] != '-' && !strings.Contains(host, "/") && !strings.Contains(url, "::")
}
