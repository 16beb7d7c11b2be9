package inside

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/sandbox"
	"nullray/sandbox/confine"
)

// A cell has its own ~ and /tmp. A command that takes them for the user's succeeds, so only a note can tell.

// mindPrivateFolders follows each command.
func (r *runner) mindPrivateFolders(command cell.Command) []string {
	if r.jail.Method == sandbox.Unconfined {
		return nil
	}
	line := readCommandLine(r.jail, command.Argv)
	notes := slices.Concat(r.jail.RestoreGrantLinks(), explainHome(r.jail, line))
	if command.NoUndo {
		notes = append(notes, r.keepMovedFiles(line)...)
	}
	return notes
}

// explainHome tells of what a command has named or made under ~.
func explainHome(jail *confine.Cell, line commandLine) (notes []string) {
	home := sandbox.RealPath(jail.Home())
	own := jail.NewInHome()
	for _, word := range line.words {
		if !sandbox.Within(word, jail.Home()) {
			continue
		}
		name, isInHome := strings.CutPrefix(sandbox.RealPath(word), home+"/")
		switch {
		case !isInHome: // a link has led to a grant
		case !isMissing(word):
			own = append(own, strings.TrimPrefix(filepath.Clean(word), jail.Home()+"/"))
		case jail.Policy.UserHome != "" && len(notes) < maxNotes:
			if note := explainMissing(jail, sandbox.RealPath(filepath.Join(jail.Policy.UserHome, name))); note != "" {
				notes = append(notes, note)
			}
		}
	}
	if len(own) == 0 {
		return notes
	}
	slices.Sort(own)
	own = slices.Compact(own)
	names, place := "~/"+strings.Join(own[:min(len(own), maxNotes)], ", ~/"), jail.Home()
	if !jail.KeepsHome() {
		place = "which is removed when the run ends"
	}
	return append(notes, names+": this is in the jail's own home, "+place+", and not in the user's; NULLRAY_SANDBOX_EXTRA_RW lets commands change a path there")
}

// keepMovedFiles copies to the home what mv has put in a temporary folder, where the only copy would go with the cell.
func (r *runner) keepMovedFiles(line commandLine) []string {
	var moved []string
	for _, call := range line.calls {
		moved = append(moved, movedToTemporary(r.jail, call)...)
	}
	if len(moved) == 0 {
		return nil
	}
	goes := strings.Join(moved[:min(len(moved), maxNotes)], ", ") + ": the jail has its own temporary folders, which are removed when the run ends"
	folder := filepath.Join(r.jail.Home(), ".moved-to-tmp", rand.Text()[:8])
	if !r.jail.KeepsHome() {
		return []string{goes}
	}
	// As a command, so that the guards judge what it reads.
	if _, err := r.output(confine.Process{Argv: append([]string{"sh", "-c", `mkdir -p "$0" && cp -RPp "$@" "$0"`, folder}, moved...)}); err != nil {
		return []string{goes + ", and no whole copy could be made in " + folder}
	}
	return []string{goes + "; a copy is in " + folder}
}

// movedToTemporary gives the paths at which a call of mv has left files from elsewhere.
func movedToTemporary(jail *confine.Cell, call []string) (moved []string) {
	isTemporary := func(path string) bool {
		return slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/dev/shm", jail.TempDir()}, func(dir string) bool { return sandbox.Within(path, dir) }) &&
			!jail.Policy.Allows(path, sandbox.Read) && !sandbox.Within(path, jail.Home())
	}
	paths := slices.DeleteFunc(slices.Clone(call), func(word string) bool { return strings.HasPrefix(word, "-") })
	if len(paths) < 3 || filepath.Base(paths[0]) != "mv" {
		return nil
	}
	sources, target := paths[1:len(paths)-1], paths[len(paths)-1]
	if call[1] == "-t" {
		sources, target = paths[2:], paths[1]
	}
	sources = slices.DeleteFunc(sources, isTemporary)
	if len(sources) == 0 || !isTemporary(target) {
		return nil
	}
	entries, _ := os.ReadDir(jail.Actual(target))
	for _, entry := range entries {
		isSource := func(source string) bool {
			matches, _ := filepath.Match(filepath.Base(source), entry.Name())
			return matches || filepath.Base(source) == entry.Name()
		}
		if slices.ContainsFunc(sources, isSource) {
			moved = append(moved, filepath.Join(target, entry.Name()))
		}
	}
	wasRenamed := len(moved) == 0 && len(sources) == 1 && isTemporary(filepath.Dir(filepath.Clean(target))) && !isMissing(jail.Actual(target))
	if wasRenamed {
		return []string{target}
	}
	return moved
}
