package supervisor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// An errand is done by the agent role, in a jail that has only what the errand needs.
// So the supervisor reads no transcript, skill or log.

// runErrand runs one that needs no verdict on the host. With an empty policy it opens no file.
func (r *run) runErrand(name protocol.Errand) (int, error) {
	if err := r.jails.startAgent(); err != nil {
		return 0, err
	}
	r.start.Errand, r.start.Sandbox = name, r.jails.plan
	return r.serveAgent()
}

// runBareErrand runs one that has no workspace. prepare may add to what the agent is given.
func runBareErrand(settings *setting.Settings, kinds runKinds, name protocol.Errand, prepare func(*run)) (int, error) {
	r, err := newBareRun(settings, errand|kinds)
	if err != nil {
		return 0, err
	}
	defer r.close()
	prepare(r)
	return r.runErrand(name)
}

// runWorkspaceErrand runs one under the policy that prepare gives, if the sandbox's level admits this host.
func runWorkspaceErrand(settings *setting.Settings, name protocol.Errand, prepare func(*run) (sandbox.Policy, error)) (int, error) {
	r, err := newRun(settings, errand)
	if err != nil {
		return 0, err
	}
	defer r.close()
	r.jails.probe()
	r.start.Policy, err = prepare(r)
	if err != nil {
		return 0, err
	}
	if _, err := r.plan(context.Background(), cell.Spec{Kind: cell.ReadOnly}); err != nil {
		return 0, err
	}
	return r.runErrand(name)
}

func printDocument(settings *setting.Settings) (int, error) {
	if setting.Version.In(settings) && !setting.Help.In(settings) {
		_, err := fmt.Println("nullray " + protocol.Version)
		return 0, err
	}
	return runBareErrand(settings, 0, protocol.Document, func(*run) {})
}

func listModels(settings *setting.Settings) (int, error) {
	return runBareErrand(settings, listing, protocol.ListModels, func(r *run) {
		r.workspace, _ = profiles.FindWorkspace(settings) // a key command takes no code from there
		r.openGateway()
	})
}

func runLog(args, environ []string) (int, error) {
	settings, err := loadSettings(nil, environ)
	if err != nil {
		return 0, err
	}
	return runBareErrand(settings, 0, protocol.ReadLog, func(r *run) {
		r.start.Args = args
		folder, _, err := sandbox.Resolve(filepath.Join(settings.Dirs.State, "audit"))
		if err == nil {
			r.start.Policy.Grants = []sandbox.Grant{{Path: folder, Access: sandbox.Read}}
		}
	})
}

func listSkills(settings *setting.Settings) (int, error) {
	return runWorkspaceErrand(settings, protocol.ListSkills, func(r *run) (sandbox.Policy, error) {
		if err := r.locateSkills(); err != nil {
			return sandbox.Policy{}, err
		}
		r.start.Setup.Folders = profiles.FoldersOf(r.settings())
		return profiles.AgentPolicy(r.settings(), r.workspace, false)
	})
}

// manageSessions runs a flag such as --list-sessions.
func manageSessions(settings *setting.Settings) (int, error) {
	return runWorkspaceErrand(settings, protocol.ManageSessions, func(r *run) (sandbox.Policy, error) {
		for _, flag := range [...]setting.Setting[string]{setting.ImportSession, setting.Out} {
			if err := r.locateTransfer(flag); err != nil {
				return sandbox.Policy{}, fmt.Errorf("--%s: %w", flag.Flag, err)
			}
		}
		return profiles.SessionsPolicy(r.settings(), r.workspace)
	})
}

// locateTransfer makes the path of an import or export absolute, and the export's folder.
func (r *run) locateTransfer(flag setting.Setting[string]) error {
	given := flag.In(r.settings())
	if given == "" {
		return nil
	}
	path, err := filepath.Abs(given)
	if err != nil {
		return err
	}
	if flag.Entry == setting.Out.Entry && r.settings().Has(setting.ExportSession.Entry) {
		if err := checkNoLink(r.workspace, path); err != nil {
			return err
		}
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
	}
	return r.set(flag.Entry, path)
}

func runUndo(args, environ []string) (int, error) {
	var own, common []string
	for _, arg := range args {
		if slices.Contains([]string{"--yes", "-y", "--all", "--git", "--redo"}, arg) {
			own = append(own, arg)
		} else {
			common = append(common, arg)
		}
	}
	settings, err := loadSettings(common, environ)
	if err != nil {
		return 0, err
	}
	if setting.Help.In(settings) || len(settings.Args) > 0 {
		return runBareErrand(settings, 0, protocol.Undo, func(*run) {}) // which prints its usage
	}
	return runWorkspaceErrand(settings, protocol.Undo, func(r *run) (sandbox.Policy, error) {
		if err := profiles.CheckWritable(settings, r.workspace); err != nil {
			return sandbox.Policy{}, err
		}
		r.start.Args = own
		return profiles.AgentPolicy(settings, r.workspace, true)
	})
}
