package gitrepo

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// hookNames are those of githooks(5).
func hookNames() []string {
	return strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
		post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
		reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman
		p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change`)
}

// hooksIn gives a folder of hooks, and those in it that are links to a script elsewhere.
// Of a folder that is there to be worked in, it gives only the names that git looks for.
func (r Reader) hooksIn(folder, top string) (hooks []string) {
	actual := sandbox.RealPath(folder)
	if sandbox.Within(top, actual) || slices.ContainsFunc(r.Writable, func(dir string) bool { return sandbox.Within(dir, actual) }) {
		for _, name := range hookNames() {
			hooks = append(hooks, folder+"/"+name)
		}
		return hooks
	}
	hooks = []string{folder}
	for _, entry := range readDir(folder) {
		if entry.Type() == fs.ModeSymlink {
			hooks = append(hooks, folder+"/"+entry.Name())
		}
		if entry.IsDir() { // a dispatcher's, such as pre-commit.d
			hooks = append(hooks, r.hooksIn(folder+"/"+entry.Name(), top)[1:]...)
		}
	}
	return hooks
}

// HooksInForce gives the hooks that the user's git would run in a work tree. global is their own core.hooksPath, or "".
func (r Reader) HooksInForce(repository Repository, global string) (hooks []string) {
	folder := global
	for _, config := range r.Configs(repository) {
		folder = cmp.Or(config.Entries.Get("core.hookspath"), folder)
	}
	folder = from(repository.Top, r.expandHome(cmp.Or(folder, filepath.Join(repository.Common(), "hooks"))))
	for _, name := range hookNames() {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			hooks = append(hooks, path)
		}
	}
	return hooks
}

// ActiveHooks lists what is in a folder of hooks, less git's samples.
func ActiveHooks(folder string) (hooks []string) {
	for _, entry := range readDir(folder) {
		if !strings.HasSuffix(entry.Name(), ".sample") {
			hooks = append(hooks, folder+"/"+entry.Name())
		}
	}
	return hooks
}

const (
	maxScripts     = 200
	maxScriptBytes = 64 << 10
)

// Named gives the files that a repository's hooks and programs mention or a global alias runs, and that
// those scripts mention in turn. No reading can tell which of them are run, so it errs towards more.
func (r Reader) Named(repository Repository, controls Controls) (named []string) {
	top := cmp.Or(repository.Top, repository.GitDir)
	scripts := slices.Concat(controls.Programs, controls.Aliased)
	for _, hook := range controls.Hooks {
		if sandbox.IsFolder(hook) {
			scripts = append(scripts, ActiveHooks(hook)...)
		} else {
			scripts = append(scripts, hook)
		}
		// Husky's hooks are stubs, which run those of the folder above.
		if filepath.Base(hook) == "_" {
			scripts = append(scripts, ActiveHooks(filepath.Dir(hook))...)
		}
	}
	seen := map[string]bool{}
	for _, program := range controls.Aliased {
		// A link can be replaced, and so can what it leads to.
		for _, path := range [...]string{filepath.Join(sandbox.RealPath(filepath.Dir(program)), filepath.Base(program)), sandbox.RealPath(program)} {
			if !seen[path] {
				seen[path] = true
				named = append(named, path)
			}
		}
	}
	for i := 0; i < min(len(scripts), maxScripts); i++ {
		for _, path := range r.mentions(scripts[i], top) {
			if seen[path] {
				continue
			}
			seen[path] = true
			named = append(named, path)
			if extension := filepath.Ext(path); extension == "" || extension == ".sh" || extension == ".bash" {
				scripts = append(scripts, path)
			}
		}
	}
	return named
}

// mentions gives the files that a script's words name, from the work tree or the script's own folder.
// A word that is plainly a script's path counts even if there is no such file yet.
func (r Reader) mentions(script, top string) (paths []string) {
	if isInstalled(script) {
		return nil
	}
	text, _ := safefile.ReadStart(script, maxScriptBytes)
	if len(text) == 0 || slices.Contains(text, 0) {
		return nil
	}
	folder := filepath.Dir(sandbox.RealPath(script))
	for _, word := range wordsOf(string(text)) {
		if path := r.expandHome(word); filepath.IsAbs(path) && sandbox.IsFile(path) {
			paths = append(paths, sandbox.RealPath(path))
			continue
		}
		// What comes before the first slash may be a variable, or the end of a substitution.
		if strings.ContainsAny(word[:1], "$/") {
			_, word, _ = strings.Cut(word, "/")
		}
		if word == "" {
			continue
		}
		if path := top + "/" + word; sandbox.IsFile(path) || isScriptName(word) && strings.Contains(word, "/") && !sandbox.Exists(path) {
			paths = append(paths, sandbox.RealPath(path))
		}
		if path := folder + "/" + word; sandbox.IsFile(path) {
			paths = append(paths, sandbox.RealPath(path))
		}
	}
	return paths
}

// isInstalled holds for the system's own programs, which know nothing of a project's scripts.
func isInstalled(path string) bool {
	return slices.ContainsFunc([]string{"/bin", "/usr/bin", "/usr/lib", "/usr/libexec", "/usr/share", "/nix/store"},
		func(dir string) bool { return sandbox.Within(path, dir) })
}

// ScriptsIn gives the words of a shell line that are plainly shell scripts, and the files of the task runners in it.
func ScriptsIn(line string) []string {
	return slices.DeleteFunc(wordsOf(line), func(word string) bool {
		isOfRunner := oneOf("Makefile GNUmakefile makefile package.json justfile Justfile")(word)
		return !isOfRunner && !oneOf(".sh .bash .zsh")(filepath.Ext(word)) && (!strings.HasPrefix(word, "./") || filepath.Ext(word) != "")
	})
}

// wordsOf gives each word outside comments once. A task runner stands for the file that it reads.
func wordsOf(text string) (words []string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") && !strings.HasPrefix(line, "#!") {
			continue
		}
		words = append(words, strings.FieldsFunc(line, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("\"'`;|&()<>{}[]=,#!", c) })...)
		// A quoted path may hold spaces.
		for _, command := range splitCommands(fromTop(line)) {
			words = append(words, command...)
		}
	}
	for _, word := range words {
		switch word {
		case "make":
			words = append(words, "Makefile", "GNUmakefile", "makefile")
		case "npm", "npx", "pnpm", "yarn", "bun":
			words = append(words, "package.json")
		case "just":
			words = append(words, "justfile", "Justfile")
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}
