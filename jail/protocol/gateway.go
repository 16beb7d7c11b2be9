package protocol

import (
	"net/http"

	"nullray/jail/wire"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Forward has an HTTP request made for the agent. It carries a pipe, which gets a Head in
// JSON on one line, and then the body as it arrives.
type Forward = wire.Method[HTTPRequest, Failure]

// The supervisor decides the URL of the first three, and adds the key.
const (
	ForwardToProvider Forward = "forward.provider"
	ForwardToBackend  Forward = "forward.backend" // of search or fetch
	ForwardToServer   Forward = "forward.mcp"
	// FetchPage's To is a URL on a granted host. The supervisor passes the call on to a proxy.
	FetchPage Forward = "forward.page"
)

// HTTPRequest is what the agent asks for. To names the provider, backend or server.
type HTTPRequest struct {
	To, Method, Path string
	// Session names the conversation, in hex, for a provider that routes by it.
	Session string
	Header  http.Header
	Body    []byte
}

// Head is the start of an answer.
type Head struct {
	Status int
	Header http.Header
}

// Failure is why a request broke off, if it did.
type Failure struct {
	Text        string
	Unreachable bool // no connection was made at all
}

const (
	// DescribeProvider fails, with the fix, if the provider cannot be used.
	DescribeProvider = wire.Method[string, ProviderInfo]("provider.describe")
	// FoundProvider names the local server that the agent has found.
	FoundProvider = wire.Method[setting.ModelRef, wire.None]("provider.found")
)

// ProviderInfo is what the agent may know of a provider. It holds no secret.
type ProviderInfo struct {
	Where    string // the endpoint, for messages
	Loopback bool
	Protocol providers.Protocol // unless the model decides it
	Model    string             // the one to use unless told otherwise; may be empty
	// KeyFrom and BaseFrom name what the user should change. KeyFrom is empty with no key.
	KeyFrom, BaseFrom string
}

// The steps of /setup. The supervisor asks the user and keeps the answers as a draft; between
// the steps the agent tries them, as the draft stands in for its provider's endpoint.
const (
	// AskEndpoint asks for a provider, or with true keeps the draft's, and then for its endpoint
	// and key. It gives the provider.
	AskEndpoint = wire.Method[bool, string]("setup.endpoint")
	// AskModel offers a model, and gives the user's choice.
	AskModel = wire.Method[string, string]("setup.model")
	// EndSetup stores the draft, or with false drops it. It gives lines for the user.
	EndSetup = wire.Method[bool, []string]("setup.end")
)
