package gitrepo

import (
	"strings"

	"nullray/sandbox/gitconfig"
)

// shaping are the settings that decide what a command does to the work tree, the index, the objects or the branches.
const shaping = `user.name user.email user.useconfigonly author.name author.email committer.name committer.email
	init.defaultbranch init.defaultobjectformat init.defaultrefformat clone.defaultremotename clone.rejectshallow clone.filtersubmodules
	core.autocrlf core.eol core.safecrlf core.quotepath core.sharedrepository core.commentchar core.commentstring core.whitespace core.filemode
	core.symlinks core.ignorecase core.logallrefupdates core.abbrev core.protectntfs core.protecthfs core.checkroundtripencoding core.notesref
	core.compression core.bigfilethreshold index.version index.sparse commit.cleanup commit.status commit.verbose i18n.commitencoding
	add.ignoreerrors clean.requireforce stash.index mailinfo.scissors mailinfo.quotedcr
	diff.algorithm diff.renames diff.renamelimit diff.ignoresubmodules diff.indentheuristic
	checkout.defaultremote checkout.guess worktree.guessremote worktree.userelativepaths
	branch.autosetupmerge branch.autosetuprebase branch.rebase branch.sort tag.sort versionsort.suffix
	pull.rebase pull.ff pull.twohead pull.octopus pull.autostash fetch.all fetch.prune fetch.prunetags fetch.recursesubmodules
	fetch.fsckobjects transfer.fsckobjects remote.prune remote.prunetags remote.tagopt remote.followremotehead
	submodule.recurse submodule.propagatebranches submodule.active
	push.default push.autosetupremote push.followtags push.recursesubmodules push.useforceifincludes remote.pushdefault revert.reference
	merge.ff merge.conflictstyle merge.autostash merge.renames merge.renamelimit merge.directoryrenames merge.renormalize merge.log
	merge.defaulttoupstream merge.default merge.driver merge.recursive merge.branchdesc merge.suppressdest
	notes.rewriteref notes.rewritemode notes.mergestrategy notes.amend notes.rebase`

// shapes picks what shapes a repository. What only changes git's output stays behind, as do credentials, signing, helpers and aliases.
func shapes(e gitconfig.Entry) bool {
	if e.Key() == "protocol.allow" {
		return e.Subsection == "file"
	}
	return oneOf(shaping)(e.Key()) || oneOf("filter gc rebase rerere apply am")(e.Section)
}

// namesProgram holds for a setting that shapes a repository, and whose value is a command line.
func namesProgram(e gitconfig.Entry) bool { return e.Section == "filter" || e.Key() == "merge.driver" }

// carriesOver picks among the user's own settings. It adds those of free text that end up in a commit or a patch, or say what is fetched.
func carriesOver(e gitconfig.Entry) bool {
	switch {
	case shapes(e):
		return namesProgram(e) || !holdsCredential(e)
	case holdsCredential(e):
		return false
	case e.Section == "url":
		return !strings.Contains(e.Subsection+e.Value, "?") && !leavesTheProxy(e) // a query may hold a token
	case e.Section == "format":
		return e.Name != "pretty"
	}
	return e.Section == "trailer" || oneOf("branch.mergeoptions remote.fetch lfs.fetchinclude lfs.fetchexclude")(e.Key())
}

// leavesTheProxy holds for a rule that turns HTTP into a protocol such as SSH. In the jail, only the URL as it was can work.
func leavesTheProxy(rewrite gitconfig.Entry) bool {
	isHTTP := func(url string) bool { return strings.HasPrefix(url, "http:") || strings.HasPrefix(url, "https:") }
	return isHTTP(rewrite.Value) && isOfServer(rewrite.Subsection) && !isHTTP(rewrite.Subsection)
}

// namesFile holds for the settings that name a file of the user's, of which a cell gets a copy.
func namesFile(e gitconfig.Entry) bool {
	return e.Subsection == "" && oneOf("core.attributesfile commit.template format.signaturefile")(e.Key())
}
