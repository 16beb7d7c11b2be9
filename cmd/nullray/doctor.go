package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/crash"
	"nullray/profiles"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

func runDoctor(settings *profiles.Settings) (int, error) {
	l, err := newLaunch(settings)
	if err != nil {
		return exitError, err
	}
	defer l.close()
	l.readOnly = l.widestCell().Kind != cell.Edit
	if l.plan, err = l.jail.Survey(context.Background(), l.widestCell()); err != nil {
		return exitError, err
	}
	fmt.Print(l.doctorReport())
	return 0, nil
}

// widestCell lets the doctor work in a folder, such as $HOME, that cannot be written.
func (l *launch) widestCell() cell.Spec {
	if profiles.CheckWritable(l.settings(), l.workspace) != nil {
		return cell.Spec{Kind: cell.ReadOnly}
	}
	return firstCell(l.settings())
}

// doctorReport builds a cell, since only that shows that one can be built.
func (l *launch) doctorReport() string {
	ctx, settings, host := context.Background(), l.settings(), l.plan.Host
	var out strings.Builder
	row := func(name, text string) { fmt.Fprintf(&out, "  %-17s%s\n", name, safetext.Line(text)) }
	var system unix.Utsname
	_ = unix.Uname(&system)

	fmt.Fprintf(&out, "nullray %s\n\nThis host\n", version)
	row("kernel", unix.ByteSliceToString(system.Release[:]))
	row("Landlock", map[bool]string{true: fmt.Sprintf("ABI %d", host.LandlockABI), false: "none"}[host.LandlockABI > 0])
	row("sandbox", fmt.Sprintf("%s; cells are built with: %s", l.plan.Level, l.plan.Method))
	if host.NoNamespaces != "" {
		row("no namespaces", host.NoNamespaces)
	}
	if host.NoListener != "" {
		row("no mediator", host.NoListener)
	}
	row("workspace", l.workspace)
	if c, socket, err := l.jail.StartCell(ctx, l.widestCell()); err != nil {
		row("no cell", err.Error())
	} else {
		row("caps", describeCaps(l.plan, l.jail.Limits, c.Cgroup()))
		_ = socket.Close()
	}
	if err := profiles.CheckWritable(settings, l.workspace); err != nil {
		row("read-only", err.Error())
	}
	row("latest crash", cmp.Or(crash.Latest(settings.Dirs), "none"))

	out.WriteString("\nModel\n")
	for _, line := range l.diagnoseModel(ctx) {
		out.WriteString("  " + safetext.Line(line) + "\n")
	}
	out.WriteString("\nSettings\n" + describeSettings(settings) + "\nPromises\n")
	return out.String() + describePromises(l.promises(settings))
}

func describePromises(plan sandbox.Plan) string {
	var out strings.Builder
	for _, promise := range sandbox.Promises() {
		state, causes := plan.StateOf(promise.ID)
		text := promise.Title
		if causes != nil {
			text += ": " + strings.Join(causes, "; ")
		}
		fmt.Fprintf(&out, "  %-3s  %-8s  %s\n", promise.ID, state, safetext.Line(text))
	}
	return out.String()
}

func describeCaps(plan sandbox.Plan, limits sandbox.Limits, cgroup int) string {
	var set []string
	if limits.Memory > 0 {
		set = append(set, fmt.Sprintf("%d MiB", limits.Memory>>20))
	}
	if limits.Pids > 0 {
		set = append(set, fmt.Sprintf("%d processes", limits.Pids))
	}
	if limits.CPUs > 0 {
		set = append(set, fmt.Sprintf("%g processors", limits.CPUs))
	}
	if plan.Method == sandbox.Unconfined {
		return "none"
	}
	text := strings.Join(set, ", ")
	switch {
	case len(set) == 0:
		text = "none"
	case cgroup > 0:
		text += fmt.Sprintf(", by cgroup v%d", cgroup)
	case os.Geteuid() == 0: // RLIMIT_NPROC does not bind root
		text += ", by a watchdog: no cgroup can be made, and nothing holds root's forks between its looks"
	default:
		text += ", by rlimits and a watchdog: no cgroup can be made"
	}
	switch {
	case limits.MinFree == sandbox.UsualMinFree:
		text += "; 1 GiB stays free on each disk, or a tenth of a small one"
	case limits.MinFree > 0:
		text += fmt.Sprintf("; %d MiB stays free on each disk", limits.MinFree>>20)
	}
	return text
}

func describeSettings(settings *profiles.Settings) string {
	var out strings.Builder
	for _, e := range profiles.Table() {
		if value := settings.Values[e.Key()]; e.Name != "" && settings.Has(e) {
			if e.Secret || profiles.HoldsURLPassword(value.Text) {
				value.Text = "(hidden)"
			}
			fmt.Fprintf(&out, "  %s=%s (%s)\n", e.Name, safetext.Line(value.Text), value.Source)
		}
	}
	return cmp.Or(out.String(), "  all are at their defaults\n")
}
