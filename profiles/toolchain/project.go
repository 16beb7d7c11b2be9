package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// The project may come from a stranger. So what it points at is granted only if that is a
// toolchain or a cache by its own layout, and then only the parts that an installer makes.

// maxSubfolders bounds the look at the workspace's own folders, which every start pays for.
const maxSubfolders = 64

// projectFolders are the workspace, the folders above it in its repository, and those directly in it.
func (f *finder) projectFolders() (folders []string) {
	for dir := f.Project; dir != "/" && f.isUntrusted(dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	entries, _ := os.ReadDir(f.Project)
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return !entry.IsDir() || entry.Name() == ".git" })
	for _, entry := range entries[:min(len(entries), maxSubfolders)] {
		folders = append(folders, filepath.Join(f.Project, entry.Name()))
	}
	return folders
}

func (f *finder) followProject() {
	folders := f.projectFolders()
	for _, dir := range folders {
		f.followPython(dir)
		if has(dir, "package.json") {
			f.followPnpm(dir)
			f.followYarn(dir)
		}
	}
	// Pipenv would make a new environment in the jail's home, and write that path into the project.
	if !slices.ContainsFunc(f.found.HomeLinks, func(link sandbox.Link) bool { return sandbox.Within(link.Path, pipenvFolder) }) {
		f.found.Defaults = append(f.found.Defaults, "PIPENV_VENV_IN_PROJECT=1")
	}
	if slices.ContainsFunc(folders, func(dir string) bool { return sandbox.Within(f.Project, dir) && has(dir, ".pre-commit-config.yaml") }) {
		f.addHookRepositories()
	}
}

// followPnpm finds the store that node_modules came from. Given another, pnpm would discard node_modules.
func (f *finder) followPnpm(dir string) {
	var modules struct {
		StoreDir string `yaml:"storeDir"`
	}
	// The file is long, and has the store on a line of its own, also where it is JSON.
	text, _ := safefile.Read(filepath.Join(dir, "node_modules/.modules.yaml"), 64<<20)
	if at := strings.LastIndex(string(text), "storeDir"); at >= 0 {
		line, _, _ := strings.Cut(string(text[at:]), "\n")
		_ = yaml.Unmarshal([]byte(strings.TrimSuffix(strings.Replace(line, `storeDir"`, "storeDir", 1), ",")), &modules)
	}
	if store := filepath.Dir(modules.StoreDir); filepath.IsAbs(store) && isPnpmStore(store) {
		f.move("pnpm.recorded", store)
	}
	mayUse := !has(dir, "package-lock.json", "yarn.lock", "bun.lock") &&
		slices.ContainsFunc(f.paths.Expand("$PATH"), func(programs string) bool { return !isOnWindows(programs) && has(programs, "pnpm") })
	if mayUse || has(dir, "pnpm-lock.yaml", "pnpm-workspace.yaml") {
		f.found.Recorded = append(f.found.Recorded, "pnpm")
	}
}

// isPnpmStore holds for a folder with nothing in it but pnpm's versions, each of which keeps its files by their hashes.
func isPnpmStore(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(glob(dir, "v[0-9]*/files/[0-9a-f][0-9a-f]")) > 0 && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !entry.IsDir() || strings.TrimRight(entry.Name(), "0123456789") != "v"
	})
}

// followYarn tells a project whose .pnp.cjs leads into the cache from one that gets copies.
func (f *finder) followYarn(dir string) {
	lock, _ := safefile.ReadStart(filepath.Join(dir, "yarn.lock"), 512)
	manifest, _ := userfile.ReadText(filepath.Join(dir, "package.json"))
	isPinned := strings.Contains(manifest, `"yarn@`) && !strings.Contains(manifest, `"yarn@1.`)
	if !isPinned && !strings.Contains(string(lock), "__metadata") && !has(dir, ".yarnrc.yml") {
		return
	}
	settings := struct {
		Linker string `yaml:"nodeLinker"`
		Global bool   `yaml:"enableGlobalCache"`
	}{"pnp", true}
	for _, path := range []string{f.first("~/.yarnrc.yml"), filepath.Join(dir, ".yarnrc.yml")} {
		text, _ := userfile.ReadText(path)
		_ = yaml.Unmarshal([]byte(text), &settings)
	}
	if settings.Linker == "pnp" && settings.Global {
		f.found.Recorded = append(f.found.Recorded, "yarn")
	}
}

// addHookRepositories gives pre-commit the hooks that the user has installed. Its folder is no
// cache like the others: beside the hooks lie patches, which are the unsaved work of any project.
func (f *finder) addHookRepositories() {
	dir := f.resolve(f.first("$PRE_COMMIT_HOME", "$XDG_CACHE_HOME/pre-commit", "~/.cache/pre-commit"))
	list, err := safefile.Read(filepath.Join(dir, "db.db"), userfile.MaxSize)
	if dir == "" || err != nil {
		return
	}
	f.found.Settings = append(f.found.Settings, sandbox.ToolSettings{Home: ".cache/pre-commit/db.db", Text: string(list)})
	for _, repository := range glob(dir, "repo*") {
		f.grant(repository, "pre-commit", sandbox.SearchNone)
		for _, environment := range glob(repository, "py_env-*") {
			f.addInterpreterOf(environment, "pre-commit")
		}
	}
}
