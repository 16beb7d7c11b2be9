package guard

import (
	"os"
	"path/filepath"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo"
)

// findRuleFiles looks for files of ignore rules and attributes. Git goes on without one that
// is missing, and clean then removes what it ignores. It stops at ignore rules that it is refused.
func (r *repositories) findRuleFiles() {
	for repository := range r.users {
		if !r.isWorkedIn(repository) {
			continue
		}
		paths := r.reader.RuleFiles(repository)
		if target, _, _ := sandbox.Resolve(filepath.Join(repository.Common(), "info/exclude")); !sandbox.Within(target, repository.Common()) {
			paths = append(paths, target)
		}
		for _, path := range paths {
			if !exists(path) || path == os.DevNull {
				continue
			}
			r.ruleFiles = append(r.ruleFiles, path)
			if !r.mayRead(path) {
				r.notes = append(r.notes, "a repository names "+path+" for its ignore rules or attributes, which git cannot read in the jail; name it in NULLRAY_SANDBOX_EXTRA_RO")
			}
		}
	}
}

// isWorkedIn holds for a work tree in the workspace, or around it.
func (r *repositories) isWorkedIn(repository gitrepo.Repository) bool {
	return repository.Top != "" && (sandbox.Within(repository.Top, r.policy.Workspace) || repository.Top == r.policy.Top)
}

// RuleFiles are those that Scan has found. Commands must not find them missing.
func (w *Watcher) RuleFiles() []string { return w.git.ruleFiles }
