package gitrepo

import (
	"cmp"
	"slices"
	"strings"

	"nullray/sandbox/gitrepo/discovery"
)

func remotesIn(config []Setting) (remotes []discovery.Remote, headers []discovery.Header) {
	for _, e := range config {
		isKnown := func(r discovery.Remote) bool { return r.Name == e.Subsection }
		switch {
		case e.Key() == "http.extraheader" && e.Subsection != "":
			headers = append(headers, discovery.Header{URL: e.Subsection, Value: e.Value})
		case e.Key() == "remote.url" && !slices.ContainsFunc(remotes, isKnown):
			remotes = append(remotes, remoteAt(config, e.Subsection, e.Value))
		}
	}
	return remotes, headers
}

func remoteAt(config []Setting, name, url string) discovery.Remote {
	fetch := cmp.Or(rewriteURL(config, "url.insteadof", url), url)
	push := cmp.Or(rewriteURL(config, "url.pushinsteadof", url), fetch)
	at := slices.IndexFunc(config, func(e Setting) bool { return e.Subsection == name && e.Key() == "remote.pushurl" })
	if at >= 0 && config[at].Value != "" {
		push = cmp.Or(rewriteURL(config, "url.insteadof", config[at].Value), config[at].Value)
	}
	return discovery.Remote{Name: name, FetchURL: fetch, PushURL: push}
}

// rewriteURL applies the longest rule of that key, and gives "" if none matches.
func rewriteURL(config []Setting, key, url string) (rewritten string) {
	longest := 0
	for _, e := range config {
		if rest, matches := strings.CutPrefix(url, e.Value); matches && e.Key() == key && len(e.Value) > longest {
			rewritten, longest = e.Subsection+rest, len(e.Value)
		}
	}
	return rewritten
}
