package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"nullray/profiles"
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
		file, err := openNamed(l.workspace, path, named.flags)
		if err != nil {
			return fmt.Errorf("--%s %s: %w", named.Flag, path, err)
		}
		l.start.AddFile(named.Key(), file)
	}
	return nil
}

// openNamed opens a path that the user gave. It follows no link that lies in the
// workspace: the repository chose where that leads, and the supervisor is not jailed.
func openNamed(workspace, path string, flags int) (*os.File, error) {
	for prefix := path; prefix != ""; prefix = prefix[:max(0, strings.LastIndexByte(prefix, '/'))] {
		if isLinkIn(workspace, prefix) {
			return nil, fmt.Errorf("%s is a symbolic link in the workspace; give the real path", prefix)
		}
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure.Err
	}
	return file, err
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
	return err != nil || strings.HasPrefix(folder+"/", strings.TrimSuffix(workspace, "/")+"/") && workspace != "/"
}
