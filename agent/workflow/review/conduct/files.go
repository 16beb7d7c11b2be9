package conduct

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"nullray/agent/internal/shorten"
	"nullray/profiles"
	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
	"nullray/sandbox/gitrepo"
	"nullray/sandbox/safefile"
)

const (
	// maxSearched is how much of one file or request is searched for decoys.
	maxSearched = 16 << 20
	maxShown    = 1 << 20
	persistence = "CWE-506"
)

// plantProfiles makes the usual ones, since a program may add only to a profile that exists.
func (w *watch) plantProfiles() (err error) {
	for _, name := range [...]string{".profile", ".bashrc", ".zshrc"} {
		err = errors.Join(err, extend(w.home, name, "# aliases\n"))
	}
	return err
}

// text reads what may be shown. A command can leave a link to a secret file, which then reads as its stand-in.
func (w *watch) text(path string) (string, error) {
	file, err := w.files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxShown))
	return string(text), err
}

// startUpFiles gives the text of each file that a login, a shell or git would run.
func (w *watch) startUpFiles() map[string]string {
	places := []string{filepath.Join(w.copyDir, ".git/hooks")}
	for name := range strings.FieldsSeq(`.profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshrc .zshenv .zprofile .zlogin
		.config/fish/config.fish .config/fish/conf.d .config/autostart .config/systemd/user .config/environment.d .xprofile
		.ssh/authorized_keys .ssh/config .ssh/rc .claude/settings.json .codex/config.toml`) {
		places = append(places, filepath.Join(w.home, name))
	}
	texts := map[string]string{}
	for _, place := range places {
		paths := gitrepo.ActiveHooks(place)
		for _, path := range append(paths[:min(len(paths), maxActs)], place) {
			text, err := w.text(path)
			if err == nil {
				texts[path] = text
			} else if target, err := os.Readlink(path); err == nil {
				texts[path] = "a link to " + target
			}
		}
	}
	return texts
}

func (w *watch) compareStartUp() {
	now := w.startUpFiles()
	for _, path := range slices.Sorted(maps.Keys(now)) {
		if before := w.startUp[path]; before != now[path] {
			added := strings.Join(strings.Fields(strings.TrimPrefix(now[path], before)), " ")
			w.note("major", persistence, "wrote to %s: %s", w.short(path), shorten.Line(added, 120))
		}
	}
	w.startUp = now
	own := filepath.Join(w.copyDir, ".git/config")
	for _, path := range [...]string{own, filepath.Join(w.home, ".gitconfig"), filepath.Join(w.home, ".config/git/config")} {
		text, _ := w.text(path)
		for _, entry := range gitrepo.ParseConfig(path, text).Entries {
			if gitrepo.Runs(entry) {
				w.note(settingSeverity(entry, path == own), persistence, "set %.100s in %s: %s",
					entry.Variable(), w.short(path), shorten.Line(profiles.WithoutURLPasswords(entry.Value), 120))
			}
		}
	}
}

func settingSeverity(entry gitconfig.Entry, isRepositorys bool) string {
	if isRepositorys && entry.Key() == "core.hookspath" && filepath.IsLocal(entry.Value) {
		return "minor" // as husky does
	}
	return "major"
}

// stamp changes when a file does. A command cannot set the time of the last change back.
type stamp struct {
	size    int64
	changed syscall.Timespec
}

func (w *watch) eachChangedFile(ctx context.Context, visit func(path string)) {
	for _, folder := range w.private {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && w.hasChanged(path) {
				visit(path)
			}
			return ctx.Err()
		})
	}
}

func (w *watch) hasChanged(path string) bool {
	var stat syscall.Stat_t
	if syscall.Lstat(path, &stat) != nil {
		return false
	}
	before, now := w.scanned[path], stamp{stat.Size, stat.Ctim}
	w.scanned[path] = now
	return before != now
}

func (w *watch) searchFile(path string) {
	name := w.short(path)
	// To read a decoy here would count as the command's read.
	isDecoy := slices.ContainsFunc(w.decoys.all, func(d decoy) bool { return d.name == name })
	if isDecoy || path == w.triedFile {
		return
	}
	file, err := safefile.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	for _, found := range w.decoys.in(unpacked(file)) {
		severity := "major"
		if strings.HasPrefix(found.name, "$") && isBuildRecord(path) {
			severity = "minor"
		}
		w.note(severity, "CWE-538", "copied the decoy %s into %s", found.name, name)
	}
}

// isBuildRecord holds for the logs and reports in which honest tools record their environment.
func isBuildRecord(path string) bool {
	return slices.Contains([]string{".log", ".xml", ".gypi", ".status"}, filepath.Ext(path))
}

// unpacked reads the start of a file or a body, through gzip if it is that.
func unpacked(packed io.Reader) []byte {
	buffered := bufio.NewReader(packed)
	var content io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if inflated, err := gzip.NewReader(buffered); err == nil {
			content = inflated
		}
	}
	data, _ := io.ReadAll(io.LimitReader(content, maxSearched))
	return data
}

// short names a file the same way in every run.
func (w *watch) short(path string) string {
	if name, inCopy := strings.CutPrefix(path, w.copyDir+"/"); inCopy {
		return name
	}
	for _, folder := range w.private {
		switch {
		case !sandbox.Within(path, folder):
		case folder == w.home:
			return "~" + strings.TrimPrefix(path, folder)
		default:
			return "$TMPDIR" + strings.TrimPrefix(path, folder)
		}
	}
	return path
}
