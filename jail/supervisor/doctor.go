package supervisor

import (
	"context"
	"os"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/crash"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
)

func runDoctor(resolved setting.Run) (int, error) {
	r, err := newRun(resolved.Settings, errand|diagnosing|writingIf(resolved.Writable))
	if err != nil {
		return 0, err
	}
	defer r.close()
	r.jails.probe()
	if err := r.survey(context.Background(), r.widestCell()); err != nil {
		return 0, err
	}
	r.openGateway()
	return r.runErrand(protocol.Diagnose)
}

// widestCell lets the doctor work in a folder, such as $HOME, that cannot be written.
func (r *run) widestCell() cell.Spec {
	if !r.mayWrite() {
		return cell.Spec{Kind: cell.ReadOnly}
	}
	return firstCell(r.settings())
}

// diagnose builds a cell, since only that shows that one can be built.
func (r *run) diagnose(ctx context.Context, _ wire.None) (protocol.Diagnosis, error) {
	settings := r.settings()
	var system unix.Utsname
	_ = unix.Uname(&system)
	d := protocol.Diagnosis{
		Kernel: unix.ByteSliceToString(system.Release[:]), Workspace: r.workspace, Root: os.Geteuid() == 0,
		Plan: r.promises(settings), Limits: r.jails.limits, LatestCrash: crash.Latest(settings.Dirs),
		Model: r.diagnoseModel(), Settings: settings.Public().Values,
	}
	for _, e := range setting.Table() {
		if e.Secret && settings.Has(e) {
			d.Settings[e.Key()] = setting.Value{Source: settings.Values[e.Key()].Source}
		}
	}
	c, err := r.tryCell(ctx, r.widestCell())
	if err != nil {
		d.NoCell = err.Error()
	} else {
		d.Cgroup = c.group.Layout().Version
	}
	if err := profiles.CheckWritable(settings, r.workspace); err != nil {
		d.ReadOnly = err.Error()
	}
	return d, nil
}
