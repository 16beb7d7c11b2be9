package egress

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"nullray/jail/audit"
	"nullray/profiles/setting"
)

// A command that tries host after host can flood neither the log nor the model.
const (
	maxRecords = 2000
	maxDenials = 20
)

// Answer is the user's word on a host.
type Answer int

// The answers. The zero value refuses.
const (
	No         Answer = iota
	Once              // until the command ends
	ForThisRun        // until nullray exits
	Always            // in this project
)

// Denial is a destination that was refused. Its text says how to grant it.
type Denial struct{ Host, Why string }

func (d Denial) Error() string { return "nullray denied " + d.Host + ": " + d.Why }

// Gate decides which destinations are reached, and dials them.
type Gate struct {
	Net setting.NetMode
	// Standing gives the grants that hold without asking.
	Standing func() []setting.HostGrant
	// Ask is nil when nobody can be asked. It stores an Always itself.
	Ask func(ctx context.Context, to setting.Host, note string) (Answer, error)
	// Fix says how the user grants a host, if not with NULLRAY_SANDBOX_HOSTS.
	Fix      string
	Record   func(audit.Event)
	Denied   func(Denial) // hears of each denial once, if not nil
	Upstream Upstream
	Bell     Bell
	// Reserved, if not nil, marks loopback ports that no grant opens: other cells' proxies.
	Reserved func(port uint16) bool

	lookUp func(ctx context.Context, network, name string) ([]netip.Addr, error)

	asking sync.Mutex

	mu       sync.Mutex
	answers  map[setting.Host]Answer
	silenced bool // the user interrupted a prompt, so this command gets no more
	denials  []Denial
	recorded map[audit.Outcome]map[string]bool
}

// Check returns nil, or a Denial, for a destination. It may ask the user. It
// resolves nothing: a lookup would itself carry data out.
func (g *Gate) Check(ctx context.Context, to setting.Host) error { return g.check(ctx, to, "") }

func (g *Gate) check(ctx context.Context, to setting.Host, note string) error {
	by, allowed, settled := g.judge(to)
	if !settled && g.Ask != nil {
		g.asking.Lock()
		// Another connection to the same host may have asked meanwhile.
		if by, allowed, settled = g.judge(to); !settled && ctx.Err() == nil {
			by, allowed = audit.ByUser, g.ask(ctx, to, note)
		}
		g.asking.Unlock()
	}
	if !allowed {
		return g.deny(to, by, note)
	}
	g.record(audit.Event{Kind: audit.Host, Outcome: audit.Allowed, Subject: to.String(), By: by, Detail: note})
	return nil
}

const (
	byNetOff   = "NULLRAY_SANDBOX_NET=off"
	byMetadata = "metadata rule"
	byReserved = "proxy rule"
	byNoGrant  = "no grant"
)

// judge gives what is known without asking, and who or what decided it.
func (g *Gate) judge(to setting.Host) (by string, allowed, settled bool) {
	address, err := netip.ParseAddr(to.Name)
	isMetadata := err == nil && zoneOf(address, nil) == metadata
	switch {
	case g.Net == setting.NetOff:
		return byNetOff, false, true
	case (to.Name == setting.Localhost || address.IsUnspecified()) && g.Reserved != nil && g.Reserved(to.Port):
		return byReserved, false, true
	}
	for _, grant := range g.Standing() {
		if grant.Covers(to) && (!isMetadata || grant.Name == to.Name) {
			return grant.Origin, true, true
		}
	}
	switch {
	case isMetadata:
		return byMetadata, false, true
	case g.Net == setting.NetFull, g.Net == setting.NetLocal && (to.Name == setting.Localhost || address.IsLoopback()):
		return setting.Net.Name + "=" + string(g.Net), true, true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if answer, answered := g.answers[to]; answered || g.silenced {
		return audit.ByUser, answer != No, true
	}
	return byNoGrant, false, false
}

func (g *Gate) ask(ctx context.Context, to setting.Host, note string) bool {
	answer, err := g.Ask(ctx, to, note)
	defer g.Bell.ring()
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil {
		g.silenced = true
		return false
	}
	if g.answers == nil {
		g.answers = map[setting.Host]Answer{}
	}
	g.answers[to] = answer
	return answer != No
}

func (g *Gate) deny(to setting.Host, by, note string) error {
	fix := cmp.Or(g.Fix, "the user can add "+to.String()+" to "+setting.Hosts.Name)
	denial := Denial{Host: to.String()}
	switch by {
	case byNetOff:
		denial.Why = "the network is off (" + byNetOff + ")"
	case byReserved:
		denial.Why = "it is one of nullray's own proxies"
	case byMetadata:
		denial.Why = "it is a link-local or cloud metadata address; " + fix
	case audit.ByUser:
		denial.Why = "the user said no; /grant " + to.String() + " would allow it"
	default:
		denial.Why = "it is not granted; " + fix
	}
	if note != "" {
		denial.Why = note + ", and " + denial.Why
	}
	g.mu.Lock()
	if len(g.denials) < maxDenials && !slices.Contains(g.denials, denial) {
		g.denials = append(g.denials, denial)
	}
	g.mu.Unlock()
	g.Bell.ring()
	if g.record(audit.Event{Kind: audit.Host, Outcome: audit.Denied, Subject: to.String(), By: by, Detail: note}) && g.Denied != nil {
		g.Denied(denial)
	}
	return denial
}

// record logs a decision the first time that it is made, and reports whether it did.
func (g *Gate) record(e audit.Event) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.recorded == nil {
		g.recorded = map[audit.Outcome]map[string]bool{audit.Allowed: {}, audit.Denied: {}}
	}
	seen, key := g.recorded[e.Outcome], e.Subject+" "+e.By
	if seen[key] || len(seen) >= maxRecords {
		return false
	}
	if seen[key] = true; len(seen) == maxRecords {
		e.Detail = fmt.Sprintf("the last of %d; further such hosts in this run are not recorded", maxRecords)
	}
	g.Record(e)
	return true
}

// EndCommand lets the user's "once" answers lapse, and gives the denials since the last call.
func (g *Gate) EndCommand() (denials []Denial) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for host, answer := range g.answers {
		if answer == Once {
			delete(g.answers, host)
		}
	}
	denials, g.denials, g.silenced = g.denials, nil, false
	return denials
}

// Answered lists the hosts that the user has allowed at a prompt for this run.
func (g *Gate) Answered() (hosts []setting.Host) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for host, answer := range g.answers {
		if answer == ForThisRun {
			hosts = append(hosts, host)
		}
	}
	slices.SortFunc(hosts, func(a, b setting.Host) int { return strings.Compare(a.String(), b.String()) })
	return hosts
}

// Forget drops the user's answers about what a grant covers, and reports whether there were any.
func (g *Gate) Forget(grant setting.Host) (found bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for host := range g.answers {
		if grant.Covers(host) {
			delete(g.answers, host)
			found = true
		}
	}
	return found
}
