package protocol

import (
	"nullray/jail/audit"
	"nullray/jail/wire"
)

// Report adds commands and tool calls to the audit log.
const Report = wire.Method[[]audit.Event, wire.None]("audit.report")
