package protocol

import (
	"time"

	"nullray/jail/wire"
	"nullray/profiles/extensions"
)

// SignInRole is the name in argv[0] of the process that speaks OAuth, for one sign-in or renewal.
const SignInRole = "nullray-signin"

const (
	// SignIn is the agent's request to sign the user in to an MCP server. It carries a pipe, which
	// gets the address for the user to open. The tokens stay with the supervisor.
	SignIn = wire.Method[string, wire.None]("mcp.signin")
	// SignOut forgets them.
	SignOut = wire.Method[string, wire.None]("mcp.signout")

	// Authorize has the sign-in process do SignIn's work, and passes the pipe on.
	Authorize = wire.Method[Authorization, Login]("signin.authorize")
	// Refresh gives a new login, or an empty one if the service has ended it.
	Refresh = wire.Method[Login, Login]("signin.refresh")

	// ForwardForSignIn is that process's way out. Its To is a URL, which the supervisor judges.
	ForwardForSignIn Forward = "signin.forward"
	// AcceptBrowser gives that process the next connection to the redirect address, unread.
	AcceptBrowser = wire.Method[wire.None, wire.None]("signin.accept")
)

// Authorization is what a sign-in starts from.
type Authorization struct {
	Server, Redirect string // URLs
	extensions.OAuth
}

// Login is a sign-in's result. It is stored, so its tags are a format.
type Login struct {
	Token  string    `json:"token"`
	Expiry time.Time `json:"expiry,omitzero"`
	// Renewal is what the sign-in process needs for another token, which it may ask only TokenURL for.
	Renewal  string `json:"renewal,omitempty"`
	TokenURL string `json:"token_url,omitempty"`
}
