package gitrepo

import (
	"cmp"
	"path/filepath"
	"slices"

	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
	"nullray/sandbox/gitrepo/discovery"
	"nullray/sandbox/safefile"
)

// carry gives a cell's git the user's identity, settings, hooks and ignore rules.
func (r Reader) carry(a *discovery.Answer, q discovery.Question, global []Setting) {
	editable := sandbox.Policy{Workspace: q.Workspace, Denials: q.Shut}
	for _, path := range slices.Concat(q.Writable, a.GitDirs) {
		editable.Grants = append(editable.Grants, sandbox.Grant{Path: path, Access: sandbox.Write})
	}
	var user gitconfig.File
	for _, setting := range global {
		// These name a file whose text the cell will get, so the workspace must have no say in them.
		if setting.Key() == "core.excludesfile" || namesFile(setting.Entry) {
			resolved, planted := follow(editable, setting.File)
			if planted || mayChange(editable, resolved) {
				continue
			}
		}
		user = append(user, setting.Entry)
	}
	a.Ignore = textOf(editable, sandbox.ExpandHome(r.Home, cmp.Or(user.Get("core.excludesfile"), q.Folder+"/ignore")))
	a.Files = map[string]string{}
	usual := map[string]string{"core.attributesfile": q.Folder + "/attributes"}
	for _, file := range FileKeys() {
		a.Files[file.Key()] = textOf(editable, sandbox.ExpandHome(r.Home, cmp.Or(user.Get(file.Key()), usual[file.Key()])))
	}
	signs := user.Get("commit.gpgsign")
	hooks := sandbox.ExpandHome(r.Home, user.Get("core.hookspath"))
	carried := slices.DeleteFunc(user, func(e gitconfig.Entry) bool {
		// A file in the work tree is found in the jail too. Any other is replaced by its copy.
		return !carriesOver(e) || namesFile(e) && !filepath.IsLocal(sandbox.ExpandHome(r.Home, e.Value))
	})
	for _, e := range carried {
		// Git would commit the plain text if an encrypting filter failed in the jail.
		if e.Key() == "filter.clean" {
			carried = append(carried, gitconfig.Entry{Section: e.Section, Subsection: e.Subsection, Name: "required", Value: "true"})
		}
	}
	if signs != "" {
		// Under a name that git ignores, so that the agent can say that its commits are unsigned.
		carried = append(carried, gitconfig.Entry{Section: "nullray", Name: "gpgsign", Value: signs})
	}
	if hooks != "" {
		carried = append(carried, gitconfig.Entry{Section: "core", Name: "hookspath", Value: hooks})
	}
	if resolved, planted := follow(editable, hooks); filepath.IsAbs(hooks) && !planted && !mayChange(editable, resolved) {
		a.HookFolder = hooks
	}
	a.Config = carried.String()
}

// includedFromOutside gives what git must not do without, of the files that a repository's config includes and
// a cell may be unable to read. That config may be a stranger's, so no command line or other free text is taken.
func (r Reader) includedFromOutside(own Repository, settings []Setting) (carried gitconfig.File) {
	for _, setting := range settings {
		if file := sandbox.RealPath(setting.File); sandbox.Within(file, own.Top) || sandbox.Within(file, own.Common()) {
			continue
		}
		e := setting.Entry
		switch e.Key() {
		case "core.excludesfile", "core.attributesfile":
			e.Value = sandbox.ExpandHome(r.Home, e.Value)
		case "core.hookspath":
			e.Section, e.Value = "nullray", sandbox.ExpandHome(r.Home, e.Value)
		case "filter.clean", "filter.process":
			e.Name, e.Value = "required", "true" // so git stops, and does not commit what was to be encrypted
		default:
			if namesProgram(e) || e.Section == "gc" || e.Key() == "rebase.instructionformat" || !shapes(e) {
				continue
			}
		}
		carried = append(carried, e)
	}
	return carried
}

func mayChange(editable sandbox.Policy, path string) bool {
	return sandbox.Within(path, editable.Workspace) || editable.Allows(path, sandbox.Write)
}

// follow resolves a path. planted says that a command can change a symlink on the way.
func follow(editable sandbox.Policy, path string) (resolved string, planted bool) {
	resolved, links, _ := sandbox.Resolve(path)
	return resolved, slices.ContainsFunc(links, func(link sandbox.Link) bool { return mayChange(editable, link.Path) })
}

func textOf(editable sandbox.Policy, path string) string {
	resolved, planted := follow(editable, path)
	if planted || !filepath.IsAbs(path) {
		return ""
	}
	content, _ := safefile.Read(resolved, MaxConfigBytes)
	return string(content)
}
