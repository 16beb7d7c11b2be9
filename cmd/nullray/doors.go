package main

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/term"

	"nullray/agent/tools/access"
	"nullray/elevate"
	"nullray/jail/audit"
	"nullray/jail/egress"
	"nullray/jail/wire"
	"nullray/profiles"
)

// doorkeeper opens the jail narrowly, on the user's word, and records each time.
type doorkeeper struct {
	*launch
	log *audit.Log
	// interactive is set when the user can be asked.
	interactive bool
	project     egress.Project
	broker      *elevate.Broker
	tickets     elevate.Store

	widening sync.Mutex // held throughout an elevation or a change of policy

	state     sync.Mutex // guards what follows
	hosts     []profiles.HostGrant
	cells     []*cellDoor
	published map[uint16]uint16 // a cell's port to the host's
}

func (l *launch) newDoorkeeper() (*doorkeeper, error) {
	settings := l.settings()
	d := &doorkeeper{
		launch:  l,
		project: egress.ProjectOf(settings.Dirs, l.workspace), tickets: elevate.NewStore(settings.Dirs),
		published: map[uint16]uint16{},
	}
	d.log = audit.Open(settings, l.workspace, func(err error) { l.notices.add(err.Error()) })
	l.onClose = append(l.onClose, d.close)
	chosen, err := profiles.OpsProfiles(settings)
	if err != nil {
		return nil, err
	}
	for _, profile := range chosen {
		notice(givesAway(profile))
	}
	if settings.Has(profiles.Hosts.Entry) && profiles.Net.In(settings) == profiles.NetOff {
		notice(profiles.Hosts.Name + " grants nothing while " + profiles.Net.Name + " is off")
	}
	d.gate = d.newGate(profiles.Net.In(settings), d.standingHosts)
	d.readGate = d.newGate(d.gate.Net, func() []profiles.HostGrant { return usableReadOnly(d.standingHosts()) })
	l.jail.OnCell(d.attach)
	d.recordWritable()
	return d, d.loadHosts()
}

// close waits for an elevated command that is being stopped, and for its record.
func (d *doorkeeper) close() {
	d.widening.Lock()
	defer d.widening.Unlock()
	_ = d.log.Flush()
}

func openAudit(settings *profiles.Settings, workspace string) *audit.Log {
	return audit.Open(settings, workspace, func(err error) { notice(err.Error()) })
}

func givesAway(profile profiles.Profile) string {
	return fmt.Sprintf("profile %s: %s", profile.Name, profile.GivesAway)
}

// openDoors adds the agent's requests.
func (l *launch) openDoors(mux wire.Mux) error {
	d, err := l.newDoorkeeper()
	if err != nil {
		return err
	}
	if d.interactive = !profiles.Print.In(l.settings()) && term.IsTerminal(int(os.Stdin.Fd())); d.interactive {
		d.gate.Ask, d.readGate.Ask = d.askAboutHost, d.askAboutHost
	}
	if d.gate.Bell, err = egress.NewBell(); err != nil {
		return err
	}
	d.readGate.Bell = d.gate.Bell
	d.broker = d.newBroker()
	d.log.Serve(mux)
	access.Elevate.Handle(mux, d.elevate)
	access.EndCommand.Handle(mux, d.endCommand)
	access.Bell.HandleFiles(mux, d.giveBell)
	access.Sandbox.Handle(mux, d.showSandbox)
	access.Grant.Handle(mux, d.grant)
	access.Ops.Handle(mux, d.chooseOps)
	access.Secrets.Handle(mux, d.allowSecret)
	access.Tickets.Handle(mux, d.showTickets)
	return nil
}

// openDoorsForExec serves the proxy, never asking, and records the command.
func (l *launch) openDoorsForExec(argv []string) error {
	d, err := l.newDoorkeeper()
	if err != nil {
		return err
	}
	d.gate.Denied = func(denial egress.Denial) { notice("denied " + denial.Host + ": " + denial.Why) }
	d.readGate.Denied = d.gate.Denied
	d.log.Record(audit.Event{Kind: audit.Command, Outcome: audit.Allowed, Subject: elevate.ShellLine(argv), By: "nullray exec"})
	return nil
}
