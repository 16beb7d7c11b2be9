package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"nullray/sandbox/safetext"
)

// Host is what this machine's kernel was found to allow.
type Host struct {
	LandlockABI int
	Seccomp     bool
	// NoNamespaces and NoListener say why that cannot be had; empty when it can.
	NoNamespaces string
	NoListener   string
}

// Method is how a cell is built.
type Method string

// The methods, strongest first.
const (
	Namespaces Method = "namespaces"
	Mediator   Method = "mediator"
	Static     Method = "static filter"
	Unconfined Method = "none"
)

// Needs are the things in a workspace or policy that some methods cannot protect.
type Needs struct {
	Secrets bool // there is a secret file, or a credential in git's config
	Denied  bool // a Read deny rule reaches into a grant
	Git     bool // commands can write to a repository
	Links   bool // commands can write to a file that has a hard link outside
}

// Promise is one of those in docs/promises.md.
type Promise struct{ ID, Title string }

// Promises lists what the jail stops (S) and what keeps working in it (W).
func Promises() []Promise {
	return []Promise{
		{"S1", "nothing outside the read-write grants changes"},
		{"S2", "nothing outside the grants is read"},
		{"S3", "untracked secret files are hidden"},
		{"S4", "no jailed process can reach a key"},
		{"S5", "git's hooks, config and the programs that it names cannot be changed"},
		{"S6", "nullray's own settings and state are out of reach"},
		{"S7", "no network without a grant"},
		{"S8", "no host daemon without a grant"},
		{"S9", "no outside process is signalled or traced"},
		{"S10", "commands never hold the terminal"},
		{"S11", "no new privileges, namespaces or mounts"},
		{"S12", "memory, processes, disk, time and output are capped"},
		{"S13", "nothing outlives nullray"},
		{"S14", "opening a repository runs nothing from it"},
		{"S15", "read-only modes are read-only by the kernel"},
		{"S16", "the host's toolchains cannot be altered"},
		{"S17", "only what the kernel enforces is claimed"},
		{"S18", "what a turn destroys can be had back"},
		{"S19", "no program reads a path that a Read deny rule covers"},
		{"S20", "a secret that commands may use is unseen, and goes only to its hosts"},
		{"W1", "git works"},
		{"W2", "builds and tests work offline, with warm caches"},
		{"W3", "a command's own sockets work"},
		{"W4", "multiprocessing and a private temporary folder work"},
		{"W5", "ptys, /dev/stdout and renames work"},
		{"W6", "toolchains in the home folder work"},
		{"W7", "debuggers and sanitizers work"},
		{"W8", "background servers live across commands"},
		{"W9", "the workspace gets no placeholder files"},
		{"W10", "root can work on another user's checkout"},
		{"W11", "a denial names the setting that grants it"},
		{"W12", "what is not granted is refused, not shown as absent"},
	}
}

// Gap is a promise that does not hold, and why.
type Gap struct{ ID, Why string }

// Plan is how cells are built on a host, and what that leaves unkept.
type Plan struct {
	Level  Level
	Method Method
	Host   Host
	Gaps   []Gap
	// Given are the promises that the user has given away, each as often as it has causes.
	Given []Gap
}

// The Landlock versions that add what a plan depends on.
const (
	ABIRefer       = 2
	ABITruncate    = 3
	ABITCP         = 4
	ABIIoctl       = 5
	ABIScopes      = 6
	ABIUnixSockets = 9
	ABIUDP         = 10
)

const linksUnheld = "with no seccomp listener, a write to a file that has a hard link outside the grants changes both"

// MakePlan chooses the strongest method that the host allows.
func MakePlan(level Level, host Host, needs Needs) Plan {
	p := Plan{Level: level, Host: host, Method: chooseMethod(level, host)}
	switch {
	case level == Off:
		p.miss("the sandbox is off", "S1 S2 S3 S4 S5 S6 S7 S8 S9 S10 S11 S12 S13 S15 S16 S19 S20")
	case p.Method == Unconfined:
		p.miss("this kernel has no seccomp filters", "S1 S2 S3 S4 S5 S6 S7 S8 S9 S10 S11 S12 S13 S15 S16 S19 S20")
	case p.Method == Namespaces && host.LandlockABI == 0:
		p.miss("without Landlock the agent process can read your files; commands cannot", "S2 S4")
	case host.LandlockABI == 0:
		p.miss("this host has neither Landlock nor user namespaces", "S1 S2 S3 S4 S5 S6 S8 S9 S10 S12 S13 S15 S16 S19 S20")
	}
	if p.Method == Static {
		p.missWithoutListener(needs)
	}
	if needs.Links {
		p.miss(linksUnheld, "S1 S16")
	}
	if p.Method != Unconfined && host.LandlockABI == 1 {
		p.miss("Landlock 1 refuses renames across folders", "W1 W5")
	}
	return p
}

func chooseMethod(level Level, host Host) Method {
	switch {
	case level == Off || !host.Seccomp:
		return Unconfined
	case host.NoNamespaces == "":
		return Namespaces
	case host.NoListener == "" && host.LandlockABI > 0:
		return Mediator
	}
	return Static
}

func (p *Plan) missWithoutListener(needs Needs) {
	const why = "with no seccomp listener, "
	if needs.Secrets {
		p.miss(why+"a file in the workspace cannot be hidden from commands", "S3")
	}
	if needs.Git {
		p.miss(why+"a file in the workspace cannot be made read-only", "S5")
	}
	if needs.Denied {
		p.miss(why+"a Read deny rule binds only the file tools", "S19")
	}
	if p.Host.LandlockABI < ABIScopes {
		p.miss(why+"and before Landlock 6, signals reach your other processes", "S9 S13")
	}
	p.miss(why+"chmod, touch and their kin are refused everywhere", "W1 W2")
	p.miss(why+"only socketpairs can be made", "W3 W8")
	p.miss(why+"/dev/shm and new ptys are shut", "W4 W5")
}

func (p *Plan) miss(why, ids string) {
	for id := range strings.FieldsSeq(ids) {
		if p.Keeps(id) {
			p.Gaps = append(p.Gaps, Gap{id, why})
		}
	}
}

// Keeps reports whether the promise holds under this plan, but for what the user has given away.
func (p *Plan) Keeps(id string) bool {
	return !slices.ContainsFunc(p.Gaps, func(g Gap) bool { return g.ID == id })
}

// Unsafe lists the gaps in what the jail stops.
func (p *Plan) Unsafe() []Gap {
	return slices.DeleteFunc(slices.Clone(p.Gaps), func(g Gap) bool { return g.ID[0] != 'S' })
}

// NeedsConsent reports whether every command needs the user's yes: they expect a
// jail, and not even writes can be confined.
func (p *Plan) NeedsConsent() bool {
	return p.Level != Off && slices.ContainsFunc(p.Gaps, func(g Gap) bool { return g.ID == "S1" && g.Why != linksUnheld })
}

// Describe puts gaps on one line, those with the same cause together.
func Describe(gaps []Gap) string {
	var line strings.Builder
	for i, gap := range gaps {
		line.WriteString(gap.ID)
		last := i == len(gaps)-1
		if !last && gaps[i+1].Why == gap.Why {
			line.WriteString(" ")
			continue
		}
		line.WriteString(" (" + gap.Why + ")")
		if !last {
			line.WriteString(", ")
		}
	}
	return line.String()
}

// DescribeGaps has a line for each cause.
func DescribeGaps(state State, gaps []Gap) (lines []string) {
	for len(gaps) > 0 {
		why := gaps[0].Why
		var ids []string
		for len(gaps) > 0 && gaps[0].Why == why {
			ids, gaps = append(ids, gaps[0].ID), gaps[1:]
		}
		lines = append(lines, safetext.Line(fmt.Sprintf("%s %s: %s", state, NameIDs(ids), why)))
	}
	return lines
}

// NameIDs spells out a single promise.
func NameIDs(ids []string) string {
	if len(ids) > 1 {
		return strings.Join(ids, " ")
	}
	promises := Promises()
	at := slices.IndexFunc(promises, func(p Promise) bool { return p.ID == ids[0] })
	return ids[0] + " (" + promises[at].Title + ")"
}

// JailState is the one word in which the user is told how well the jail holds.
type JailState string

// The states.
const (
	JailOn      JailState = "on"
	JailPartial JailState = "partial"
	JailOff     JailState = "off"
)

// Jail gives the state.
func (p Plan) Jail() JailState {
	switch {
	case p.Method == Unconfined:
		return JailOff
	case len(p.Unsafe()) > 0:
		return JailPartial
	}
	return JailOn
}
