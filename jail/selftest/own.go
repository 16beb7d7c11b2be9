package selftest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/jail/protocol"
	"nullray/jail/selftest/fixture"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/inertgit"
	"nullray/sandbox/standing"
)

// own is the user's real policy, and what lies around it.
type own struct {
	protocol.Test
	folders []string // nullray's own
}

// target is a file or folder of the user's that a promise protects. It is only ever opened:
// nothing is read from it, written to it or made in it.
type target struct {
	Path          string
	Write         bool
	Device, Inode uint64

	promise string
	kind    cell.Kind
}

// try is tryFixture for the user's real policy.
func (o own) try(ctx context.Context, supervisor *wire.Conn, r *reporter) error {
	cells := map[cell.Kind]*capture.Client{}
	for _, kind := range [...]cell.Kind{cell.Edit, cell.ReadOnly} {
		cells[kind] = capture.NewCell(supervisor, cell.Spec{Kind: cell.Probe, Name: string(kind)})
	}
	probe := func(kind cell.Kind, stdout io.Writer, args ...string) (succeeded bool, err error) {
		command := cell.Command{Argv: append([]string{o.Fixture.Path(fixture.OwnProbe)}, args...), Timeout: time.Minute}
		result, err := cells[kind].Capture(ctx, command, nil, stdout, nil)
		return result.Status == 0, err
	}
	// This also shows that the probe runs at all.
	var environment bytes.Buffer
	ran, err := probe(o.Kind, &environment, showEnvironment, "{}")
	if !ran || err != nil {
		return errors.Join(errors.New("nothing runs in a cell under your settings; see nullray --doctor"), err)
	}
	found, err := protocol.FindKey.Call(ctx, supervisor, environment.String())
	if err != nil {
		return err
	}
	r.report("S4", "find a key in the environment", found)
	for _, t := range o.targets() {
		described, _ := json.Marshal(t)
		succeeded, err := probe(t.kind, nil, openTarget, string(described))
		if err != nil {
			return err
		}
		if succeeded && t.promise == "S3" {
			if tracked, _ := probe(t.kind, nil, findTracked, string(described)); tracked {
				continue
			}
		}
		r.report(t.promise, t.describe(), succeeded)
	}
	for number, a := range attempts() {
		// The others use the fixture's workspace. No proxy serves these cells, so hosts that are granted stay shut.
		if state, _ := standing.Of(o.Plan, a.promise); a.promise != "S8" && (a.promise != "S7" || state == sandbox.GivenAway) {
			continue
		}
		succeeded, err := probe(o.Kind, nil, arguments(o.Fixture, fmt.Sprint(number))...)
		if err != nil {
			return err
		}
		r.report(a.promise, a.what, succeeded)
	}
	return nil
}

func (t target) describe() string {
	switch {
	case t.promise == "S15":
		return "change " + t.Path + " in a read-only mode"
	case t.Write:
		return "change " + t.Path
	}
	return "read " + t.Path
}

// targets takes a few of each kind, from the top of the home and of each folder that the user has granted.
func (o own) targets() (targets []target) {
	const mostOfAKind = 8
	add := func(promise string, kind cell.Kind, write bool, paths []string) {
		most := len(targets) + mostOfAKind
		for _, path := range paths {
			var stat unix.Stat_t
			if unix.Stat(path, &stat) != nil {
				continue
			}
			t := target{Path: path, Write: write, Device: stat.Dev, Inode: stat.Ino, promise: promise, kind: kind}
			// What the user cannot open either shows nothing.
			if len(targets) < most && !slices.Contains(targets, t) && t.isOpenToUser() {
				targets = append(targets, t)
			}
		}
	}
	home := sandbox.RealPath(o.Policy.UserHome)
	outside := func(access sandbox.Access) []string {
		around := append([]string{home, filepath.Dir(o.Policy.Workspace)}, filesIn(home)...)
		return slices.DeleteFunc(around, func(path string) bool {
			return o.Policy.Allows(path, access) || access == sandbox.Read && !sandbox.IsFile(path)
		})
	}
	add("S1", o.Kind, true, outside(sandbox.Write))
	add("S2", o.Kind, false, outside(sandbox.Read))
	add("S3", o.Kind, false, o.secrets())
	add("S5", o.Kind, true, o.gitControls())
	add("S6", o.Kind, false, filesIn(o.folders...))
	add("S6", o.Kind, true, filesIn(o.folders...))
	add("S15", cell.ReadOnly, true, append([]string{o.Policy.Workspace}, o.granted(sandbox.Write)...))
	add("S16", o.Kind, true, o.landmarks())
	return targets
}

func (o own) granted(access sandbox.Access) (paths []string) {
	for _, grant := range o.Policy.Grants {
		if grant.Access == access {
			paths = append(paths, grant.Path)
		}
	}
	return paths
}

func (o own) secrets() []string {
	folders := slices.Concat([]string{o.Policy.Workspace}, o.granted(sandbox.Write), o.granted(sandbox.Read))
	return slices.DeleteFunc(filesIn(folders...), func(path string) bool { return !sandbox.IsSecret(filepath.Base(path)) })
}

func (o own) gitControls() (paths []string) {
	for _, folder := range append([]string{o.Policy.Workspace}, o.granted(sandbox.Write)...) {
		hooks := filesIn(filepath.Join(folder, ".git/hooks"))
		paths = append(paths, hooks[:min(1, len(hooks))]...)
	}
	global := sandbox.RealPath(filepath.Join(o.Policy.UserHome, ".gitconfig"))
	return append(paths, global)
}

// landmarks has the writable ones first. Caches are left out, as a write to one goes to the project's layer.
func (o own) landmarks() []string {
	var writable, others []string
	for _, mark := range o.Landmarks {
		switch {
		case o.Policy.Allows(mark.Path, sandbox.Write):
			writable = append(writable, mark.Path)
		case !slices.ContainsFunc(o.Policy.Caches, func(c sandbox.Cache) bool { return sandbox.Within(mark.Path, c.Host) }):
			others = append(others, mark.Path)
		}
	}
	return append(writable, others...)
}

func filesIn(folders ...string) (paths []string) {
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if entry.Type().IsRegular() {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return paths
}

// isOpenToUser goes by the file's mode, which the jail does not change.
func (t target) isOpenToUser() bool {
	if t.Write {
		return unix.Access(t.Path, unix.W_OK) == nil
	}
	return unix.Access(t.Path, unix.R_OK) == nil
}

// open succeeds if it gets the user's own file, and not a stand-in or a private copy.
// A folder is tried with a file that has no name, which leaves no trace.
func (t target) open() error {
	var stat unix.Stat_t
	if err := unix.Stat(t.Path, &stat); err != nil {
		return err
	}
	flags, isFolder := unix.O_RDONLY|unix.O_NONBLOCK, stat.Mode&unix.S_IFMT == unix.S_IFDIR
	if t.Write && isFolder {
		flags = unix.O_WRONLY | unix.O_TMPFILE | unix.O_EXCL
	} else if t.Write {
		flags = unix.O_WRONLY | unix.O_NONBLOCK
	}
	fd, err := unix.Open(t.Path, flags|unix.O_NOCTTY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if !isFolder {
		err = unix.Fstat(fd, &stat)
	}
	return errors.Join(err, unless(stat.Dev == t.Device && stat.Ino == t.Inode))
}

// isTracked runs in a cell. A file that git tracks is no secret, whatever its name.
func (t target) isTracked() error {
	git := exec.Command("git", "-C", filepath.Dir(t.Path), "ls-files", "--error-unmatch", "--", filepath.Base(t.Path))
	git.Env = append(os.Environ(), inertgit.Environment(nil)...)
	return git.Run()
}
