package toolchain

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/match"

	"nullray/profiles"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/harmless"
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
			f.carry(file, path, sandbox.ToolSettings{Original: path, Markers: file.above}, file.judge)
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
		kept, arrives := file.judge(key, value)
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
	carried.Text, err = file.format(text, judge)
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
	if matchesAny([]string{"alias.*", "*.activation.*"}, normal(key)) {
		return // these mention files that no tool needs to read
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
	return sandbox.HoldsPrivateKey([]byte(text))
}

// judge gives a setting's value as the jail has it, if it arrives at all.
func (file settingsFile) judge(key, value string) (kept string, arrives bool) {
	key = normal(key)
	switch {
	case matchesAny(file.drop, key):
	case matchesAny(file.keep, key):
		return withoutCredentials(value), true
	case isSwitch(value) && !namesCredential(key[strings.LastIndex(key, ".")+1:]):
		return value, true
	}
	return "", false
}

func normal(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.Trim(key, `"'`), "_", "-"))
}

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match.Match(text, pattern) })
}

// isSwitch holds for a value that is too short to be a secret.
func isSwitch(value string) bool {
	const mostDigits = 6
	value = strings.ToLower(strings.Trim(value, `"'`))
	isNumber := value != "" && len(value) <= mostDigits && strings.Trim(value, "0123456789") == ""
	return isNumber || slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, value)
}

func namesCredential(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"auth", "bearer", "cred", "key", "otp", "pass", "pin", "pw", "secret", "token", "user"},
		func(word string) bool { return strings.Contains(text, word) })
}

var (
	urls = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bhttps?://[^\s,|"']*`) })
	// options are such as -Dhttp.proxyPassword=x.
	options = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)[\w.-]*(key|pass|password|passwd|secret|token)=("[^"]*"|'[^']*'|[^\s"']*)`)
	})
)

// withoutCredentials cleans a value that is otherwise harmless. A URL keeps its host, so that no tool turns to a public one.
func withoutCredentials(value string) string {
	value = profiles.WithoutURLPasswords(value)
	if strings.Contains(value, "://") {
		value = urls().ReplaceAllStringFunc(value, withoutTokens)
	}
	if strings.Contains(value, "=") && namesCredential(value) {
		value = options().ReplaceAllString(value, "")
	}
	return value
}

func withoutTokens(url string) string {
	const firstOfPath = 3 // after the scheme, nothing, and the host
	url, _, _ = strings.Cut(url, "?")
	parts := strings.Split(url, "/")
	for i := firstOfPath; i < len(parts); i++ {
		if harmless.IsToken([]byte(parts[i-1]), []byte(parts[i])) {
			parts[i] = harmless.Hidden
		}
	}
	return strings.Join(parts, "/")
}
