package supervisor

import (
	"os"
	"sync"
	"sync/atomic"

	"nullray/elevate"
	"nullray/jail/protocol"
	"nullray/jail/supervisor/auditlog"
	"nullray/jail/supervisor/forge"
	"nullray/jail/supervisor/gateway"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/extensions"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/inspect"
)

// run is one run of the supervisor.
type run struct {
	kinds        runKinds
	workspace    string
	jails        *jails
	notices      notices
	gaps         []sandbox.Gap  // the promises that were found not to hold when it began
	start        protocol.Start // what the agent will be told
	greeted      atomic.Bool
	modes        atomic.Pointer[protocol.Modes] // as the REPL has set them
	toAgent      atomic.Pointer[wire.Conn]
	early        atomic.Pointer[earlyPolicy]
	providerNote atomic.Pointer[string] // for the doctor

	// A run that needs them has these before its agent or its command starts.
	gateway   gateway.Gateway
	providers *gateway.Providers
	forge     *forge.Server
	log       *auditlog.Log
	broker    *elevate.Broker
	writables *elevate.Record // tells the tickets what the cells may change
	test      protocol.Test
	network

	prompting sync.Mutex // held while the supervisor has the terminal
	widening  sync.Mutex // held throughout an elevation or a change of policy

	mu      sync.Mutex
	current *setting.Settings
}

// newBareRun makes a run that has no workspace, and so no cell. close must follow.
func newBareRun(settings *setting.Settings, kinds runKinds) (r *run, err error) {
	r = &run{kinds: kinds, current: settings}
	r.jails, err = newJails(settings, r.notices.add)
	return r, err
}

// newRun makes a run in the settings' workspace. close must follow.
func newRun(settings *setting.Settings, kinds runKinds) (*run, error) {
	workspace, err := profiles.FindWorkspace(settings)
	if err != nil {
		return nil, err
	}
	if sandbox.Within(sandbox.RealPath(os.TempDir()), workspace) {
		_ = os.Unsetenv("TMPDIR") // the cells' temporary folders are no part of the workspace
	}
	settings = settings.WithKeys(extensions.SearchKeys(settings.Dirs)...)
	r, err := newBareRun(settings, kinds)
	if err != nil {
		return nil, err
	}
	r.workspace, r.jails.layers = workspace, profiles.OpenLayers(settings, workspace)
	if r.is(ownProject | execution | diagnosing) {
		r.grantKeptPaths()
	}
	return r, nil
}

// openAccess readies the audit log, the hosts and the tickets, for a run whose cells have the user's grants.
func (r *run) openAccess() error {
	settings := r.settings()
	r.log = auditlog.Open(settings, r.workspace, func(err error) { r.notices.add(err.Error()) })
	r.writables = r.tickets().NewRecord()
	opened, err := opsInForce(settings)
	if err != nil {
		return err
	}
	for _, line := range opened {
		notice(line)
	}
	return r.openNetwork()
}

func (r *run) close() {
	r.jails.close()
	inspect.Close()
	if r.log == nil {
		return
	}
	r.writables.Close()
	r.widening.Lock() // an elevated command that is being stopped has yet to be recorded
	defer r.widening.Unlock()
	_ = r.log.Flush()
}
