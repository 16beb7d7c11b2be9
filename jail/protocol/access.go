package protocol

import (
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// The agent may have made up any of these, so the supervisor itself asks the user before anything widens.
const (
	Elevate      = wire.Method[Elevation, Elevated]("access.elevate")
	ListTickets  = wire.Method[wire.None, string]("access.tickets")
	RevokeTicket = wire.Method[string, string]("access.revoke-ticket")

	ShowPolicy = wire.Method[wire.None, PolicyView]("access.policy")
	ListOps    = wire.Method[wire.None, OpsList]("access.ops")
	Widen      = wire.Method[Widening, Change]("access.widen")
	GrantHost  = wire.Method[setting.Rule, Change]("access.grant-host")
	ForgetHost = wire.Method[setting.Host, Change]("access.forget-host")
	// ForgetPath gives a Change with no Text if the list did not have the path.
	ForgetPath = wire.Method[GrantedPath, Change]("access.forget-path")
	// EndCells ends every cell, so that the next ones hold the deny rules as they are now.
	EndCells = wire.Method[wire.None, wire.None]("access.end-cells")
	// ListLogins gives the registries' logins that the user could bind, without their values.
	ListLogins = wire.Method[wire.None, []setting.Binding]("access.logins")
	// Publish forwards a port of the host's loopback to this port of the edit cell.
	Publish = wire.Method[uint16, Change]("access.publish")

	// OfferGitChanges has the user asked about the changes to git's files that the cells hold back.
	OfferGitChanges = wire.Method[wire.None, wire.None]("access.offer-git-changes")

	// EndCommand gives the hosts that were denied since the last call.
	EndCommand = wire.Method[wire.None, []Denial]("access.end-command")
	// Bell's reply carries an eventfd that says when EndCommand is due.
	Bell = wire.Method[wire.None, wire.None]("access.bell")
)

// NoTickets is what ListTickets gives when there is none.
const NoTickets = "no tickets"

// Elevation asks for one command outside the jail.
type Elevation struct {
	Argv      []string
	Dir       string
	Reason    string
	FromShell bool
}

// Elevated is how that went.
type Elevated struct {
	Refusal string // why it did not run, if it did not
	Dir     string
	Output  string
	Status  int
	Stopped string
}

// PolicyView describes the policy in force.
type PolicyView struct {
	Summary string
	// Grants come from the settings, and Others from the user's answers and the host.
	Grants, Others []string
}

// OpsList has the names of the ops profiles, and what those in force give away.
type OpsList struct{ Names, InForce []string }

// Widening adds Items to one of the lists that make the policy. With none it empties the list.
type Widening struct {
	List  List
	Items []string
}

// GrantedPath is an item of ReadPaths or WritePaths.
type GrantedPath struct {
	List List
	Path string
}

// List is a setting that the user may change in mid-run.
type List int

// The lists.
const (
	ReadPaths List = iota
	WritePaths
	Secrets
	OpsProfiles
	BoundSecrets
	PlainNames
)

// Change is what came of a request to change the policy.
type Change struct {
	Text string
	// Setting has a new Value, if it is not empty.
	Setting, Value string
	// Retired says that the cells were ended, for new ones to take the new policy.
	Retired bool
}
