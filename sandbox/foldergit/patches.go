package foldergit

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
)

// patches needs no more than the files that are named: from a subfolder, git apply passes over what lies outside it.
func patches(g git, l commandLine) []string {
	if l.has("--cached") || l.has("--check --stat --numstat --summary") && !l.has("--apply") {
		return nil
	}
	return g.patched(l, g.patchFiles(l))
}

func mailedPatches(g git, l commandLine) []string {
	switch {
	case l.has("--abort"):
		return g.diff("--cached", "ORIG_HEAD", "--")
	case l.has("--continue -r --resolved --skip --quit --show-current-patch --allow-empty --retry"):
		return nil
	}
	files := g.patchFiles(l)
	g.options = slices.Concat(g.options, []string{"-C", g.line("rev-parse", "--show-toplevel")})
	return g.patched(l, files)
}

// patched lists the files that the patches change. Only in reverse does git give the old name of one that is renamed.
func (g git) patched(l commandLine, files []string) (names []string) {
	args := []string{"apply", "--numstat", "-z"}
	for _, option := range []string{"-p", "--directory"} {
		if l.has(option) {
			args = append(args, option, l.options[option])
		}
	}
	for _, direction := range []string{"--no-reverse", "--reverse"} {
		for _, entry := range g.names(slices.Concat(args, []string{direction}, files)...) {
			fields := strings.SplitN(entry, "\t", 3)
			names = append(names, fields[len(fields)-1])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// patchFiles gives paths at which the check can read a command's patches, and leave them for git to read again.
func (g git) patchFiles(l commandLine) (files []string) {
	words := l.pathsFrom(0)
	if len(words) == 0 {
		words = []string{"-"}
	}
	for _, word := range words {
		fd, isDescriptor := descriptorNamed(word)
		if isDescriptor {
			files = append(files, g.inputs.makeRereadable(fd))
		} else if sandbox.IsFile(g.resolve(word)) { // a FIFO can be read only once
			files = append(files, g.resolve(word))
		}
	}
	return files
}

func descriptorNamed(word string) (fd int, isDescriptor bool) {
	if word == "-" || word == "/dev/stdin" {
		return unix.Stdin, true
	}
	fd, err := strconv.Atoi(filepath.Base(word))
	return fd, err == nil && isOneOf(filepath.Dir(word), "/dev/fd /proc/self/fd")
}

// inputs are the descriptors, such as pipes, that the check has read in git's place.
type inputs struct {
	// copies must stay open, since the check's own gits inherit them.
	copies  []*os.File
	failure error
}

// makeRereadable puts a copy in memory in a descriptor's place, and gives the copy's path.
func (in *inputs) makeRereadable(fd int) string {
	copied, err := copyToMemory(fd)
	if err != nil {
		in.failure = err
		return os.DevNull
	}
	in.copies = append(in.copies, copied)
	return "/dev/fd/" + strconv.Itoa(int(copied.Fd()))
}

func copyToMemory(fd int) (*os.File, error) {
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	source := os.NewFile(uintptr(duplicate), "patch")
	defer source.Close()
	memory, err := unix.MemfdCreate("patch", 0)
	if err != nil {
		return nil, err
	}
	copied := os.NewFile(uintptr(memory), "patch")
	_, copyErr := io.Copy(copied, source)
	_, seekErr := copied.Seek(0, io.SeekStart)
	return copied, cmp.Or(copyErr, seekErr, unix.Dup3(memory, fd, 0))
}

// check keeps git from applying the part of a patch that was copied.
func (in *inputs) check(subcommand string) error {
	if in.failure == nil {
		return nil
	}
	return fmt.Errorf("git %s was not run, as its patch could not be read (%w); name the patch as a file", subcommand, in.failure)
}
