package errand

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
	"nullray/sandbox/standing"
)

// Diagnose gives the report of --doctor and /doctor.
func Diagnose(ctx context.Context, supervisor wire.Caller) (string, error) {
	d, err := protocol.Doctor.Call(ctx, supervisor, wire.None{})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("nullray %s\n\nThis host\n%s\nModel\n%s\nSettings\n%s\nPromises\n%s",
		protocol.Version, describeHost(d), indent(d.Model), indent(describeSettings(d.Settings)), describePromises(d.Plan)), nil
}

func indent(lines []string) (text string) {
	for _, line := range lines {
		text += "  " + safetext.Line(line) + "\n"
	}
	return text
}

// describeSettings has a line for each that is not at its default, without any secret.
func describeSettings(values map[string]setting.Value) (lines []string) {
	for _, e := range setting.Table() {
		value, isSet := values[e.Key()]
		if e.Name == "" || !isSet {
			continue
		}
		if e.Secret || profiles.HoldsURLPassword(value.Text) {
			value.Text = "(hidden)"
		}
		lines = append(lines, fmt.Sprintf("%s=%s (%s)", e.Name, value.Text, value.Source))
	}
	if len(lines) == 0 {
		return []string{"all are at their defaults"}
	}
	return lines
}

func describeHost(d protocol.Diagnosis) string {
	var rows []string
	row := func(name, text string) {
		if text != "" {
			rows = append(rows, fmt.Sprintf("%-17s%s", name, text))
		}
	}
	landlock := "none"
	if d.Plan.Host.LandlockABI > 0 {
		landlock = fmt.Sprintf("ABI %d", d.Plan.Host.LandlockABI)
	}
	row("kernel", d.Kernel)
	row("Landlock", landlock)
	row("jail", fmt.Sprintf("%s; cells are built with: %s", d.Plan.Jail(), d.Plan.Method))
	row("no namespaces", d.Plan.Host.NoNamespaces)
	row("no mediator", d.Plan.Host.NoListener)
	if d.Plan.Method == sandbox.Mediator {
		row("mediated calls", "a signal whose handler lacks SA_RESTART can fail one, such as open or stat, with EINTR")
	}
	row("workspace", d.Workspace)
	row("no cell", d.NoCell)
	if d.NoCell == "" {
		row("caps", describeCaps(d))
	}
	row("read-only", d.ReadOnly)
	row("latest crash", cmp.Or(d.LatestCrash, "none"))
	return indent(rows)
}

func describePromises(plan sandbox.Plan) string {
	var out strings.Builder
	for _, promise := range sandbox.Promises() {
		state, causes := standing.Of(plan, promise.ID)
		text := promise.Title + caveat(promise.ID, plan.Method)
		if causes != nil {
			text = promise.Title + ": " + strings.Join(causes, "; ")
		}
		fmt.Fprintf(&out, "  %-3s  %-8s  %s\n", promise.ID, state, safetext.Line(text))
	}
	return out.String()
}

func describeCaps(d protocol.Diagnosis) string {
	limits := d.Limits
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
	if d.Plan.Method == sandbox.Unconfined {
		return "none"
	}
	text := strings.Join(set, ", ")
	switch {
	case len(set) == 0:
		text = "none"
	case d.Cgroup > 0:
		text += fmt.Sprintf(", by cgroup v%d", d.Cgroup)
	case d.Root: // RLIMIT_NPROC does not bind root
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

// caveat is what a method leaves open of a promise that it keeps.
func caveat(promise string, method sandbox.Method) string {
	switch {
	case promise == "S3" && method == sandbox.Namespaces:
		return "; one that you save while a command runs is open to it for some milliseconds, a new one to a foreground command until it ends"
	case promise == "S3" && method == sandbox.Mediator:
		return "; a new one that you save is open to a foreground command until it ends"
	case promise == "S19" && method == sandbox.Namespaces:
		return "; git's history still shows what was committed, and a file that you save while a command runs is open to it for a moment"
	case promise == "S19" && method == sandbox.Mediator:
		return "; git's history still shows what was committed, and a compiled program there can be made to run"
	}
	return ""
}
