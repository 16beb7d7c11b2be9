// Package projectfile reads the files that go to the provider unasked: instructions, plans
// and skills. The agent sees the workspace without a cell's stand-ins, so a link there
// could lead it to a secret.
package projectfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/pem"
	"nullray/sandbox/safefile"
)

// Read gives a file's text, if check passes the path of what was really opened. name is for errors.
func Read(path, name string, check func(actual string) error) (string, error) {
	file, err := safefile.Open(path)
	if errors.Is(err, safefile.ErrNotRegular) {
		return "", fmt.Errorf("%s is not a regular file", name)
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	actual, err := os.Readlink(guard.FDPath(int(file.Fd())))
	if err == nil {
		err = check(actual)
	}
	if err != nil {
		return "", err
	}
	return userfile.DecodeText(name, file)
}

// IsPlainIn reports whether a path lies in dir, and is neither named like a secret nor git's own.
func IsPlainIn(dir, path string) bool {
	relative, inside := strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/")
	return inside && !sandbox.IsSecret(relative) && !pem.IsNamed(relative) && !slices.Contains(strings.Split(relative, "/"), ".git")
}

// Document reads a file of the workspace. A link may lead only to another document in it.
func Document(workspace, name string) (string, error) {
	path := filepath.Join(workspace, name)
	text, err := Read(path, name, func(actual string) error {
		isDocument := slices.Contains([]string{".md", ".mdc", ".markdown", ".cursorrules"}, strings.ToLower(filepath.Ext(actual)))
		switch relative, _ := filepath.Rel(workspace, actual); {
		case !filepath.IsLocal(relative):
			return errors.New("it is a link out of the workspace; replace it with a copy")
		case !IsPlainIn(workspace, actual) || actual != path && !isDocument:
			return errors.New("it may hold a secret; keep it in a plain file, or link only to a Markdown file")
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		if _, notLink := os.Readlink(path); notLink == nil {
			return "", errors.New("it is a link that leads nowhere, or out of the workspace; replace it with a copy")
		}
	}
	return text, err
}
