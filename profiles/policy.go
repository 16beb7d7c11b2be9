// Package profiles turns the settings and the built-in grants into a sandbox.Policy for each jail.
package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/profiles/setting"
	"nullray/sandbox"
)

// FindWorkspace gives the workspace's real path.
func FindWorkspace(s *setting.Settings) (string, error) {
	given := cmp.Or(setting.Workspace.In(s), ".")
	path, err := filepath.Abs(s.ExpandHome(given))
	if err == nil {
		path, err = filepath.EvalSymlinks(path + "/")
	}
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return "", fmt.Errorf("workspace %s: %w; give an existing folder with --workspace", given, err)
	}
	return path, nil
}

// CheckWritable refuses a workspace so wide that a jail around it protects nothing.
func CheckWritable(s *setting.Settings, workspace string) error {
	if setting.Sandbox.In(s) != sandbox.Off && holdsHome(workspace, s.Dirs.Home) {
		return fmt.Errorf("%s cannot be a writable workspace: commands could change your shell's start-up files and all else you own; "+
			"run nullray in a project's folder, or give one with --workspace", workspace)
	}
	return nil
}

// CellOptions say which cell a policy is for.
type CellOptions struct {
	Workspace string
	Writable  bool
	// NoWorkspace leaves the workspace shut, but for what Extra grants of it.
	NoWorkspace bool
	// Project is the workspace whose layer of caches the cell uses; none if empty.
	Project string
	// Bare leaves out what the user granted for their own commands: ops profiles,
	// extra paths and variables, and secrets.
	Bare bool
	// AsItIs is for a policy that is only looked at or tried: it makes no folder that is missing.
	AsItIs bool
	// Extra are further grants, from the supervisor's own knowledge.
	Extra []Profile
	// Secrets are the secret files and stores that Extra opens by naming them.
	Secrets []string
	// Copy is as in RuleSources.
	Copy sandbox.Twins
}

// builder gathers a policy. Its first error sticks.
type builder struct {
	sandbox.Policy
	settings *setting.Settings
	editable sandbox.Policy // what the edit cell can change, whichever cell this is
	// makesFolders is set if a folder that is missing is made, so that it can be granted or shut.
	makesFolders bool
	tools        Toolchains
	err          error
}

// CellPolicy turns the settings into a cell's policy.
func CellPolicy(s *setting.Settings, options CellOptions) (sandbox.Policy, error) {
	chosen, err := chooseProfiles(s, options)
	if err != nil {
		return sandbox.Policy{}, err
	}
	b := newBuilder(s, options.Workspace)
	b.noteEditable(chosen)
	b.makesFolders = options.Writable && !options.Bare && !options.AsItIs
	access := sandbox.Read
	if options.Writable {
		access = sandbox.Write
		b.fail(CheckWritable(s, options.Workspace))
	}
	b.Grants = append(b.Grants, sandbox.Grant{Path: options.Workspace, Access: access, Origin: "workspace"})
	git, err := b.survey(options)
	b.fail(err)
	b.grantGit(git, access)
	if options.NoWorkspace {
		b.Grants, b.Top, b.GitDirs = nil, "", nil
	}
	b.Record = Record(s, options.Workspace)
	if options.Project != "" && s.Dirs.Cache != "" {
		b.Layer = projectLayer(s, options.Project)
		b.KeepHome = setting.Toolchain.In(s) != setting.NoCaches
	}

	// Writable grants come first: a symlink inside one is never followed to another grant.
	for _, profile := range chosen {
		if profile.Name == opsDesktop && b.makesFolders {
			reserveGitSettings(s, profile)
		}
		// A read-only cell stays read-only, whatever the user opened for editing.
		b.grantAll(profile.Write, access, profile.Name)
	}
	if !options.Bare {
		b.grantNamed(setting.ExtraRW, access)
		b.grantNamed(setting.ExtraRO, sandbox.Read)
		b.allowSecrets()
		b.PlainNames = setting.SecretsPlain.In(s)
		b.passEnv(setting.SandboxEnv.In(s))
		b.noteUserVariables()
	}
	for _, profile := range chosen {
		b.addProfile(profile)
		if profile.Name == fromSystem && b.shutHome() {
			b.grantAll(profile.Read, sandbox.Read, profile.Name) // a CA bundle may lie in the home
		}
	}
	if b.Level == sandbox.Off {
		b.passEverything()
	}
	b.grantToolchains()
	b.searchIfOpen(EnclosingRepository(s, options.Workspace))
	if options.NoWorkspace {
		b.shutWorkspace()
	}
	b.SecretsAllow = append(b.SecretsAllow, options.Secrets...)
	b.hideStores(append(git.Stores, b.keyFiles()...)...)
	for _, profile := range chosen {
		b.denyAll(profile.Deny, profile.Name != "system")
	}
	b.keepRootToPublic()
	b.denyOwnFolders()
	b.Controls = append(b.Controls, helperControls(s)...)
	b.GitConfig, b.GitIgnore, b.GitFiles = git.Config, git.Ignore, git.Files
	b.guardGit(git, access)
	b.addOwnControls()
	b.holdDenyRules()
	b.narrow(options)
	return b.finish()
}

// Record is the file in which cells list what they have hidden, and what is known to commands. It may be "".
func Record(s *setting.Settings, workspace string) string {
	if s.Dirs.Cache == "" {
		return ""
	}
	return filepath.Join(projectLayer(s, workspace), "hidden")
}

func newBuilder(s *setting.Settings, workspace string) *builder {
	return &builder{settings: s, Policy: sandbox.Policy{
		Level: setting.Sandbox.In(s), Workspace: workspace, UserHome: s.Dirs.Home, Twins: sandbox.HostTwins(),
		Permitted: s.Bounds.Allow, Offline: setting.CheckOnline(s) != nil,
	}}
}

func (b *builder) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *builder) finish() (sandbox.Policy, error) {
	b.refuseWritableHome()
	b.settleControls()
	slices.SortStableFunc(b.Grants, func(x, y sandbox.Grant) int { return cmp.Compare(x.Path, y.Path) })
	return b.Policy, b.err
}

func chooseProfiles(s *setting.Settings, options CellOptions) (chosen []Profile, err error) {
	docs := builtinProfile("docs")
	if !setting.Docs.In(s) {
		docs.Read, docs.Deny = nil, docs.Read
	}
	chosen = []Profile{builtinProfile("system"), builtinProfile("toolchains"), docs}
	var ops []Profile
	if !options.Bare {
		ops, err = opsProfiles(s)
	}
	return slices.Concat(chosen, ops, options.Extra), err
}

func (b *builder) addProfile(profile Profile) {
	b.grantAll(profile.Read, sandbox.Read, profile.Name)
	b.grantAll(profile.Sockets, sandbox.Socket, profile.Name)
	b.grantAll(profile.Devices, sandbox.Device, profile.Name)
	b.Hosts = append(b.Hosts, profile.Hosts...)
	b.passEnv(profile.Env)
	b.setEnv(profile)
	for _, cache := range profile.Caches {
		b.addCache(cache)
	}
}

// allowSecrets follows no symlink that a command could point at another secret.
func (b *builder) allowSecrets() {
	for _, given := range setting.SecretsAllow.In(b.settings) {
		path := filepath.Clean(b.settings.ExpandHome(given))
		dir, planted := b.follow(filepath.Dir(path))
		if planted {
			continue
		}
		// The file need not exist yet, and if it is a symlink, its own name counts too.
		path = filepath.Join(dir, filepath.Base(path))
		b.SecretsAllow = append(b.SecretsAllow, path)
		if _, planted := b.follow(path); planted {
			continue
		}
		resolved, err := b.grant(path, sandbox.Read, setting.SecretsAllow.Name)
		if err == nil && resolved != path {
			b.SecretsAllow = append(b.SecretsAllow, resolved)
		}
	}
}

// Limits gives each cell's caps.
func Limits(s *setting.Settings) sandbox.Limits {
	l := sandbox.Limits{Memory: setting.MemoryCap.In(s), Pids: setting.PidsCap.In(s), CPUs: setting.CPUsCap.In(s), MinFree: sandbox.UsualMinFree}
	if s.Has(setting.MinFree.Entry) {
		l.MinFree = setting.MinFree.In(s)
	}
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err == nil && !s.Has(setting.MemoryCap.Entry) {
		l.Memory = (int64(info.Totalram) * int64(info.Unit) / 4 * 3) &^ (1<<20 - 1)
	}
	return l
}

// CheckGrants finds at start, cheaply, what would keep a cell from being built later.
func CheckGrants(s *setting.Settings, workspace string, writable bool) error {
	b := newBuilder(s, workspace)
	b.grantNamed(setting.ExtraRW, sandbox.Write)
	b.grantNamed(setting.ExtraRO, sandbox.Read)
	if writable {
		b.refuseWritableHome()
		return cmp.Or(CheckWritable(s, workspace), b.err)
	}
	return b.err
}
