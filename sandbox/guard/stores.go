package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"
)

// settleStores completes a policy's stores, and adds the grants that are themselves secret or git's config.
// It must run while the cell still sees the symlinks that lead to them.
func settleStores(policy *sandbox.Policy) {
	for _, grant := range policy.Grants {
		name := filepath.Base(grant.Path)
		isUsersExtra := grant.Search == sandbox.SearchAll && grant.Path != policy.Workspace && (grant.Access == sandbox.Read || grant.Access == sandbox.Write)
		if isUsersExtra && (sandbox.IsSecretFile(name) || sandbox.IsSecretFolder(name)) {
			policy.Stores = append(policy.Stores, grant.Path)
		}
		if isUsersExtra && strings.HasPrefix(name, "config") && sandbox.IsFile(grant.Path) && discovery.IsGitDir(filepath.Dir(grant.Path)) {
			policy.GitConfigs = append(policy.GitConfigs, grant.Path)
		}
	}
	var resolver sandbox.Resolver
	var places []string
	for _, named := range policy.Sealed {
		path, links, _ := resolver.Resolve(named)
		places = append(places, path)
		for _, link := range links {
			policy.ControlLinks = append(policy.ControlLinks, policy.Twins.Names(link.Path)...)
		}
	}
	policy.Sealed = slices.DeleteFunc(policy.Twins.Covering(places...), func(place string) bool {
		return sandbox.Within(policy.Workspace, place) ||
			slices.ContainsFunc(policy.SecretsAllow, func(allowed string) bool { return sandbox.Within(place, allowed) })
	})
}

func isSealed(policy *sandbox.Policy, path string) bool {
	return slices.ContainsFunc(policy.Sealed, func(store string) bool { return sandbox.Within(path, store) })
}

// guardStores makes control files of the credential stores that commands can reach: a new authorized_keys is as bad as a changed key.
// In a work tree git can still write what the user has had, if each write can be judged. A mounted copy of a folder would show its keys.
func (r *repositories) guardStores(rules *ruleList) {
	for _, store := range r.policy.Sealed {
		isControl := slices.ContainsFunc(r.policy.Controls, func(control string) bool { return sandbox.Within(store, control) })
		if isControl || !r.policy.Writable(store) {
			continue
		}
		wasFile := r.files.repositoryOf(store).Top != "" // git removes a file before it writes it anew
		isJudged := r.site.Mediated || sandbox.IsFile(store) || wasFile
		if !isJudged || !r.addToNearestWorkTree(store) {
			rules.freeze(store)
		}
	}
}

func (r *repositories) addToNearestWorkTree(path string) bool {
	top := r.tree.repositoryOf(path)
	for repository := range r.users {
		if repository.Top == top && top != "" {
			return r.addWorkFile(repository, path)
		}
	}
	return false
}

// markStores must follow all rules.
func (l *ruleList) markStores() {
	for _, rule := range l.rules {
		rule.Store = rule.Kind == ReadOnly && isSealed(l.policy, rule.Path)
	}
}
