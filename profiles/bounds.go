package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/inspect"
)

// AdministratorsPolicy is the inspector's job of parsing setting.PolicyFile.
const AdministratorsPolicy inspect.Job[string, setting.Bounds] = "the administrator's policy"

// ReadBounds fails unless the policy is absent, or sound and root's alone.
func ReadBounds(home string) (bounds setting.Bounds, err error) {
	if _, err := os.Lstat(setting.PolicyFile); errors.Is(err, fs.ErrNotExist) {
		return bounds, nil
	}
	text, err := userfile.ReadText(setting.PolicyFile)
	if err == nil {
		err = checkRootsAlone(setting.PolicyFile)
	}
	if err == nil {
		bounds, err = AdministratorsPolicy.Parse(text)
	}
	if err != nil {
		return bounds, fmt.Errorf("%s: %w; nothing runs until an administrator mends that", setting.PolicyFile, err)
	}
	bounds.Home, bounds.AccountHome = home, accountHome()
	return bounds, nil
}

// accountHome asks getent first. Without cgo, os/user gives $HOME for an account that only a directory such as LDAP has.
func accountHome() string {
	const fields, homeField = 7, 5
	uid := strconv.Itoa(os.Getuid())
	entry, _ := (&exec.Cmd{Path: "/usr/bin/getent", Args: []string{"getent", "passwd", uid}, Env: []string{}}).Output()
	if parts := strings.Split(string(entry), ":"); len(parts) == fields {
		return parts[homeField]
	}
	if account, err := user.LookupId(uid); err == nil {
		return account.HomeDir
	}
	return ""
}

// checkRootsAlone looks at a file and its folder, also where a link leads.
func checkRootsAlone(path string) error {
	actual, _, err := sandbox.Resolve(path)
	if err != nil {
		return err
	}
	for _, each := range []string{filepath.Dir(path), filepath.Dir(actual), actual} {
		var stat syscall.Stat_t
		if syscall.Stat(each, &stat) != nil || stat.Uid != 0 || stat.Mode&0o022 != 0 {
			return fmt.Errorf("%s must be owned by root, and writable by nobody else", each)
		}
	}
	return nil
}

// checkBounds holds a profile or an MCP entry to what the policy permits for the settings that do the same.
func checkBounds(s *setting.Settings, p Profile) error {
	if s.Bounds.Allow == nil {
		return nil
	}
	permit := func(e *setting.Entry, items []string) error { return s.Bounds.Permit(e, strings.Join(items, ",")) }
	return errors.Join(
		permit(setting.ExtraRO.Entry, existing(s.Expand(p.Read...))),
		permit(setting.ExtraRW.Entry, existing(s.Expand(slices.Concat(p.Write, p.Sockets, p.Devices)...))),
		permit(setting.SandboxEnv.Entry, p.Env), permit(setting.Hosts.Entry, p.Hosts), permit(setting.SecretsUse.Entry, p.Secrets),
	)
}
