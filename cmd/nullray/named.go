package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"nullray/profiles"
	"nullray/sandbox"
)

// openNamedFiles opens what the flags name, before any cell could swap it for a link.
func (l *launch) openNamedFiles() error {
	settings := l.settings()
	for _, named := range [...]struct {
		profiles.Setting[string]
		flags int
	}{
		{profiles.MessageFile, os.O_RDONLY},
		{profiles.Out, os.O_WRONLY | os.O_CREATE},
		{profiles.PatchOut, os.O_WRONLY | os.O_CREATE},
	} {
		path := named.In(settings)
		if path == "" || path == "-" && named.Entry != profiles.PatchOut.Entry { // stdin and stdout are used anyway
			continue
		}
		if !profiles.Print.In(settings) {
			return fmt.Errorf("--%s needs --print", named.Flag)
		}
		if path == "-" {
			return fmt.Errorf("--%s needs a file, since stdout holds the reply", named.Flag)
		}
		if err := l.handOver(named.Entry, path, named.flags); err != nil {
			return err
		}
	}
	return nil
}

// handOver opens a flag's file for the agent.
func (l *launch) handOver(flag *profiles.Entry, path string, flags int) error {
	file, err := openNamed(l.workspace, path, flags)
	if err != nil {
		return fmt.Errorf("--%s %s: %w", flag.Flag, path, err)
	}
	l.start.AddFile(flag.Key(), file)
	return nil
}

// openNamed opens a path that the user gave. It follows no link that lies in the
// workspace: the repository chose where that leads, and the supervisor is not jailed.
func openNamed(workspace, path string, flags int) (*os.File, error) {
	if err := checkNoLink(workspace, path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure.Err
	}
	return file, err
}

func checkNoLink(workspace, path string) error {
	for prefix := path; prefix != ""; prefix = prefix[:max(0, strings.LastIndexByte(prefix, '/'))] {
		if isLinkIn(workspace, prefix) {
			return fmt.Errorf("%s is a symbolic link in the workspace; give the real path", prefix)
		}
	}
	return nil
}

func isLinkIn(workspace, path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return false
	}
	folder, _ := filepath.Split(path)
	if !filepath.IsAbs(folder) {
		here, _ := os.Getwd()
		folder = here + "/" + folder
	}
	folder, err := filepath.EvalSymlinks(folder)
	return err != nil || sandbox.Within(folder, workspace) && workspace != "/"
}
