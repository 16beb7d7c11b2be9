package confine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/foldergit"
	"nullray/sandbox/monorepo"
)

// checkInstallsFirst puts package monorepo on PATH, if the workspace lies in a monorepo whose root cannot change.
func (c *Cell) checkInstallsFirst() error {
	policy := &c.Policy
	if policy.Top == "" || policy.Writable(policy.Top) || !policy.Writable(policy.Workspace) || !monorepo.LiesAbove(policy.Workspace, policy.Top) {
		return nil
	}
	binary, err := os.Executable()
	if err != nil || !policy.Allows(binary, sandbox.Read) {
		return nil //nolint:nilerr // as in a writer's worktree, where the binary may lie in what is shut
	}
	checker, bin := filepath.Join(c.OwnDir(), monorepo.Role), filepath.Join(c.OwnDir(), "monorepo-bin")
	var writable []string
	for _, grant := range policy.Grants {
		if grant.Access == sandbox.Write {
			writable = append(writable, foldergit.Quoted(grant.Path))
		}
	}
	script := "#!/bin/sh\nexec " + foldergit.Quoted(checker) + ` "$0" ` + strings.Join(writable, " ") + ` -- "$@"` + "\n"
	err = errors.Join(os.Symlink(binary, checker), os.Mkdir(bin, 0o755))
	for _, tool := range monorepo.Tools() {
		if findProgram(tool, "/", c.Getenv("PATH")) != "" {
			err = errors.Join(err, os.WriteFile(filepath.Join(bin, tool), []byte(script), 0o755))
		}
	}
	c.Setenv("PATH=" + bin + ":" + c.Getenv("PATH"))
	return err
}
