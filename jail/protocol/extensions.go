package protocol

import (
	"nullray/jail/wire"
	"nullray/profiles/extensions"
)

const (
	// ListServers gives the MCP servers. Only the supervisor reads mcp.json, which holds keys.
	ListServers = wire.Method[wire.None, Servers]("mcp.servers")
	// ListBackends gives the search backends that are ready.
	ListBackends = wire.Method[wire.None, Backends]("web.backends")
	// AllowPage fails unless commands may reach the URL's host. It may ask the user.
	AllowPage = wire.Method[string, wire.None]("web.allow")
)

// Server is all that the agent is told of an MCP server.
type Server struct {
	Name                    string
	HTTP, Project, Required bool
	ReadOnlyTools           []string
}

// Servers are the MCP servers, and what the user should know of the files that list them.
type Servers struct {
	Servers []Server
	Notes   []string
	// Unmet is the fault of a broken file that has a required server.
	Unmet string
}

// Backends are those that are ready, and what the user should know of the rest.
type Backends struct {
	Ready []extensions.Reading
	Notes []string
}
