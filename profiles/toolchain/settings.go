package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/pem"
)

// carrySettings copies the user's settings, less all that could be a credential.
func (f *finder) carrySettings() {
	for _, file := range settingsFiles() {
		places := append(slices.Clip(file.elsewhere), "~/"+file.home)
		if !strings.HasSuffix(file.home, "*") {
			f.carryOwn(file, f.first(places...), f.carryThoseAbove(file))
			continue
		}
		for _, path := range f.paths.Expand(places...) {
			file.home = filepath.Join(filepath.Dir(file.home), filepath.Base(path))
			f.carryOwn(file, path, nil)
		}
	}
}

// carryThoseAbove copies the files that a tool meets on its way up from the project, and gives where they really lie.
func (f *finder) carryThoseAbove(file settingsFile) (carried []string) {
	for dir := f.Project; file.above != nil && len(dir) > 1; {
		dir = filepath.Dir(dir)
		path := filepath.Join(dir, file.home)
		if actual := f.resolve(path); actual != "" {
			carried = append(carried, actual)
			f.carry(file, path, sandbox.ToolSettings{Original: path, Markers: file.above}, file.judgeAt(path))
		}
	}
	return carried
}

// carryOwn copies the file that the user has for all projects. Only that one is followed to other files.
func (f *finder) carryOwn(file settingsFile, path string, above []string) {
	// A repository of dotfiles may hold the file. But a link in there could lead to any other.
	actual, links, err := f.resolver.Resolve(path)
	if path == "" || err != nil || slices.ContainsFunc(links, func(link sandbox.Link) bool { return f.isUntrusted(link.Path) }) {
		return
	}
	places := sandbox.ToolSettings{Home: file.home}
	switch {
	case file.addsUp && slices.Contains(above, actual):
		places.Home = ""
	case file.addsUp:
		places.Original = path
	}
	f.carry(file, path, places, func(key, value string) (string, bool) {
		kept, arrives := file.judgeAt(path)(key, value)
		if !f.isUntrusted(actual) {
			f.follow(file, key, kept, value)
		}
		return kept, arrives
	})
}

func (f *finder) carry(file settingsFile, path string, carried sandbox.ToolSettings, judge judge) {
	text, err := userfile.ReadText(path)
	if err != nil {
		return
	}
	lost := losses{file: file}
	carried.Text, err = file.format(text, func(key, value string) (string, bool) {
		kept, arrives := judge(key, value)
		lost.note(key, value, kept, arrives)
		return kept, arrives
	})
	carried.Tools, carried.Lacks = f.toolsFor(file), lost.describe(path, carried.Text)
	if carried.Home != "" {
		carried.Logins = lost.logins
	}
	if err != nil {
		// The tool must fail on the copy too, or it would ask a public index. The error may quote a password.
		carried.Text = "[nullray could not parse " + path + "; correct that file\n"
	}
	f.found.Settings = append(f.found.Settings, carried)
}

// follow notes where a setting puts a cache, and grants the files that one names, such as a CA bundle.
func (f *finder) follow(file settingsFile, key, kept, value string) {
	expand := func(word string) string {
		word = strings.TrimPrefix(strings.Trim(word, `"'`), "file://")
		return f.paths.ExpandHome(strings.NewReplacer("${user.home}", "~", "${HOME}", "~").Replace(word))
	}
	if variable := file.moves[normal(key)]; variable != "" {
		f.move(variable, expand(value))
	}
	if !matchesAny(file.keep, normal(key)) {
		return
	}
	for _, word := range append(strings.FieldsFunc(kept, func(r rune) bool { return strings.ContainsRune(" \t\n,|", r) }), kept) {
		if path := expand(word); filepath.IsAbs(path) && !holdsPrivateKey(path) {
			f.add(path, "~/"+file.home)
		}
	}
}

func holdsPrivateKey(path string) bool {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return false
	}
	text, _ := userfile.ReadText(path)
	return pem.HoldsPrivateKey([]byte(text))
}
