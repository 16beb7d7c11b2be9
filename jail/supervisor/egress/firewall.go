// Package egress decides which hosts a cell reaches, and dials them. It reads no byte that
// a command or a host sends: the HTTP is spoken by jail/proxy, in a process of its own.
package egress

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/profiles"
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
	ByRule            // some requests, which Standing now has
	NoToAll           // a No for each new host until the command ends
)

// Firewall decides which destinations are reached, and dials them.
type Firewall struct {
	Net setting.NetMode
	// Standing gives the grants that hold without asking.
	Standing func() []setting.HostGrant
	// Secrets gives those that are bound, each to its host.
	Secrets func() []profiles.Secret
	// Ask is nil when nobody can be asked. It stores an Always and a ByRule itself.
	Ask func(ctx context.Context, to setting.Host, note string) (Answer, error)
	// Bounds, if not nil, are all that the administrator lets anything grant.
	Bounds []setting.Rule
	// Reconfirm, if not nil, has the last word on a host that is granted. Cautious says whether it may ask.
	Reconfirm func(ctx context.Context, wayOut string) error
	Cautious  func() bool
	// Fix says how the user grants a host, if not with NULLRAY_SANDBOX_HOSTS.
	Fix      string
	Record   func(audit.Event)
	Denied   func(protocol.Denial) // hears of each denial once, if not nil
	Upstream Upstream
	Bell     Bell
	// Reserved, if not nil, marks loopback ports that no grant opens: other cells' proxies.
	Reserved func(port uint16) bool

	lookUp func(ctx context.Context, network, name string) ([]netip.Addr, error)

	asking   sync.Mutex
	requests atomic.Int64 // to opened hosts
	refusing atomic.Bool  // the user has answered NoToAll

	mu       sync.Mutex
	answers  map[setting.Host]Answer
	silenced bool // the user interrupted a prompt, so this command gets no more
	denials  []protocol.Denial
	recorded map[audit.Outcome]map[string]bool
}

// Check returns a Denial unless a host may be reached. It may ask the user. It resolves nothing:
// a lookup would itself carry data out. The rules are those that requests must meet, if any.
func (f *Firewall) Check(ctx context.Context, to setting.Host) ([]setting.HostGrant, error) {
	return f.check(ctx, to, "")
}

func (f *Firewall) check(ctx context.Context, to setting.Host, note string) ([]setting.HostGrant, error) {
	standing := f.judge(to)
	if !standing.settled && f.Ask != nil {
		standing = f.settle(ctx, to, note)
	}
	if !standing.allowed {
		return nil, f.deny(to, standing.by, note)
	}
	if f.Reconfirm != nil && note == "" { // an address is not asked about beside its name
		if err := f.Reconfirm(ctx, to.String()); err != nil {
			return nil, f.refuse(protocol.Denial{Host: to.String(), Why: err.Error()}, audit.Event{Kind: audit.Host, Subject: to.String(), By: audit.ByUser})
		}
	}
	f.record(audit.Event{Kind: audit.Host, Outcome: audit.Allowed, Subject: to.String(), By: standing.by, Detail: note})
	return standing.rules, nil
}

const (
	byNetOff   = "NULLRAY_SANDBOX_NET=off"
	byMetadata = "metadata rule"
	byReserved = "proxy rule"
	byNoGrant  = "no grant"
)

// judgement is what is known of a host without asking.
type judgement struct {
	by               string // who or what decided
	allowed, settled bool
	rules            []setting.HostGrant // if only some requests are allowed
}

func allowedBy(by string) judgement { return judgement{by: by, allowed: true, settled: true} }
func deniedBy(by string) judgement  { return judgement{by: by, settled: true} }

// judge cuts what the user has granted down to the administrator's bounds.
func (f *Firewall) judge(to setting.Host) judgement {
	granted := f.addUp(to)
	var bounds []setting.HostGrant
	for _, bound := range f.Bounds {
		if bound.Host.Covers(to) {
			bounds = append(bounds, setting.HostGrant{Rule: bound, Origin: setting.PolicyFile})
		}
	}
	switch {
	case f.Bounds == nil, slices.ContainsFunc(bounds, setting.HostGrant.Whole), len(bounds) > 0 && !granted.allowed:
		return granted
	case len(granted.rules) > 0:
		bounds = slices.Concat(narrowerOf(granted.rules, bounds), narrowerOf(bounds, granted.rules))
	}
	if len(bounds) == 0 {
		return deniedBy(setting.PolicyFile)
	}
	granted.rules = bounds
	return granted
}

// narrowerOf gives those rules for a host that admit no more than one of the others does.
func narrowerOf(rules, others []setting.HostGrant) []setting.HostGrant {
	return slices.DeleteFunc(slices.Clone(rules), func(rule setting.HostGrant) bool {
		widest := setting.Request{Method: rule.Method, Path: rule.Path}
		return !slices.ContainsFunc(others, func(other setting.HostGrant) bool { return other.Admits(widest) })
	})
}

// addUp lets a grant of the whole host outweigh the rules for it.
func (f *Firewall) addUp(to setting.Host) judgement {
	address, err := netip.ParseAddr(to.Name)
	isMetadata := err == nil && zoneOf(address, nil) == metadata
	switch {
	case f.Net == setting.NetOff:
		return deniedBy(byNetOff)
	case (to.Name == setting.Localhost || address.IsUnspecified()) && f.Reserved != nil && f.Reserved(to.Port):
		return deniedBy(byReserved)
	}
	var rules []setting.HostGrant
	for _, grant := range f.Standing() {
		switch {
		case !grant.Host.Covers(to), isMetadata && grant.Host.Name != to.Name:
		case grant.Whole():
			return allowedBy(grant.Origin)
		default:
			rules = append(rules, grant)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	answer, answered := f.answers[to]
	byMode := f.Net == setting.NetFull || f.Net == setting.NetLocal && (to.Name == setting.Localhost || address.IsLoopback())
	switch {
	case byMode && !isMetadata:
		return allowedBy(setting.Net.Name + "=" + string(f.Net))
	case answer != No:
		return allowedBy(audit.ByUser)
	case len(rules) > 0:
		return judgement{by: rules[0].Origin, allowed: true, settled: true, rules: rules}
	case isMetadata:
		return deniedBy(byMetadata)
	case answered, f.silenced:
		return deniedBy(audit.ByUser)
	}
	return judgement{by: byNoGrant}
}

// settle asks the user, about one host at a time.
func (f *Firewall) settle(ctx context.Context, to setting.Host, note string) judgement {
	f.asking.Lock()
	defer f.asking.Unlock()
	// Another connection to the same host may have asked meanwhile.
	if standing := f.judge(to); standing.settled || ctx.Err() != nil {
		return standing
	}
	answer, err := No, error(nil)
	if !f.refusing.Load() {
		answer, err = f.Ask(ctx, to, note)
	}
	defer f.Bell.ring()
	f.mu.Lock()
	if f.answers == nil {
		f.answers = map[setting.Host]Answer{}
	}
	switch {
	case err != nil:
		f.silenced = true
	case answer == NoToAll:
		f.refusing.Store(true)
		f.answers[to] = No
	case answer != ByRule:
		f.answers[to] = answer
	}
	f.mu.Unlock()
	return f.judge(to)
}

func (f *Firewall) deny(to setting.Host, by, note string) error {
	fix := cmp.Or(f.Fix, "the user can add "+to.String()+" to "+setting.Hosts.Name)
	denial := protocol.Denial{Host: to.String()}
	switch by {
	case byNetOff:
		denial.Why = "the network is off (" + byNetOff + ")"
	case setting.PolicyFile:
		denial.Why = setting.PolicyFile + " does not permit it"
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
	return f.refuse(denial, audit.Event{Kind: audit.Host, Subject: to.String(), By: by, Detail: note})
}

// refuse tells the log, the user and the model of a denial.
func (f *Firewall) refuse(denial protocol.Denial, event audit.Event) error {
	event.Outcome = audit.Denied
	f.mu.Lock()
	if len(f.denials) < maxDenials && !slices.Contains(f.denials, denial) {
		f.denials = append(f.denials, denial)
	}
	f.mu.Unlock()
	f.Bell.ring()
	isNew := f.record(event)
	if isNew && f.Denied != nil {
		f.Denied(denial)
	}
	return denial
}

// record logs a decision about a host the first time that it is made, and one about a request
// each time. It reports whether the decision is new.
func (f *Firewall) record(e audit.Event) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.recorded == nil {
		f.recorded = map[audit.Outcome]map[string]bool{audit.Allowed: {}, audit.Denied: {}}
	}
	seen, key := f.recorded[e.Outcome], e.Subject+" "+e.By
	if seen[key] || len(seen) >= maxRecords {
		if e.Kind != audit.Request {
			return false
		}
		count := f.requests.Add(1)
		if count <= maxRequestRecords {
			f.Record(e)
		}
		return false
	}
	seen[key] = true
	if len(seen) == maxRecords {
		e.Detail = fmt.Sprintf("the last of %d; further such hosts in this run are not recorded", maxRecords)
	}
	f.Record(e)
	return true
}

// EndCommand lets the user's "once" answers lapse, and gives the denials since the last call.
func (f *Firewall) EndCommand() (denials []protocol.Denial) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for host, answer := range f.answers {
		if answer == Once {
			delete(f.answers, host)
		}
	}
	denials = f.denials
	f.denials, f.silenced = nil, false
	f.refusing.Store(false)
	return denials
}

// Answered lists the hosts that the user has allowed at a prompt for this run.
func (f *Firewall) Answered() (hosts []setting.Host) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for host, answer := range f.answers {
		if answer == ForThisRun {
			hosts = append(hosts, host)
		}
	}
	slices.SortFunc(hosts, func(a, b setting.Host) int { return strings.Compare(a.String(), b.String()) })
	return hosts
}

// Forget drops the user's answers about what a grant covers, and reports whether there were any.
func (f *Firewall) Forget(grant setting.Host) (found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for host := range f.answers {
		if grant.Covers(host) {
			delete(f.answers, host)
			found = true
		}
	}
	return found
}
