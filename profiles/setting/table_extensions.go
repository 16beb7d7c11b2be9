package setting

import "strings"

// MCP servers, hooks, lint, skills, commands and the web.
var (
	Bare = Switch(Entry{Name: "NULLRAY_BARE", Flag: "bare", Group: GroupExtensions,
		Help: "skip the MCP servers, skills and instructions in your home folder"})
	MCPWait = Duration(Entry{Name: "NULLRAY_MCP_WAIT", Arg: "SEC", Default: "10", Group: GroupExtensions,
		Help: "how long a turn waits for an MCP server whose tools are not known yet"})
	MCPTimeout = Duration(Entry{Name: "NULLRAY_MCP_TIMEOUT", Arg: "SEC", Default: "120", Group: GroupExtensions,
		Help: "how long an MCP server has to start, and to answer a call; 0 for ever"})
	Hooks = Switch(Entry{Name: "NULLRAY_HOOKS", Default: "1", Group: GroupExtensions,
		Help: "run the commands in hooks.json"})
	HookTimeout = Int(Entry{Name: "NULLRAY_HOOK_TIMEOUT_MS", Arg: "MS", Default: "10000", Group: GroupExtensions,
		Help: "how long each hook may run"}, 1, 86_400_000)
	Lint = Switch(Entry{Name: "NULLRAY_LINT", Default: "1", Group: GroupExtensions,
		Help: "run the rules in lint.json after each edit"})
	Commands = Switch(Entry{Name: "NULLRAY_COMMANDS", Default: "1", Group: GroupExtensions,
		Help: "make slash commands of commands/NAME.md"})
	Skills = Repeated(Entry{Flag: "skills", Arg: "PATH", Group: GroupExtensions,
		Help: "a further folder of skills"})
	ListSkills = Switch(Entry{Flag: "list-skills", Group: GroupExtensions,
		Help: "list the skills and exit"})
	Search = Switch(Entry{Name: "NULLRAY_SEARCH", Default: "1", Group: GroupExtensions,
		Help: "offer web_search once a backend is configured"})
	SearchBackend = List(Entry{Name: "NULLRAY_SEARCH_BACKEND", Arg: "IDS", Default: AutoBackend, Group: GroupExtensions,
		Help: "search backends to try in order; auto takes turns among all that are ready"},
		func(id string) (string, error) { return strings.ToLower(id), nil })
	_ = Text(Entry{Name: "NULLRAY_SEARCH_URL", Arg: "URL", Secret: true, Group: GroupExtensions,
		Help: "base URL of a SearXNG server"})
	_ = Text(Entry{Name: "NULLRAY_OPENSEARCH_URL", Arg: "URL", Secret: true, Group: GroupExtensions,
		Help: "URL of a site's OpenSearch description"})
)

// AutoBackend stands for every search backend that is ready.
const AutoBackend = "auto"
