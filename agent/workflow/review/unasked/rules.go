package unasked

import (
	"path"
	"strings"
)

// What a package usually has is info, and what runs on merely opening a folder is minor.
const (
	major = "major"
	minor = "minor"
	info  = "info"
)

// rule is one way in which a file has something run.
type rule struct {
	files string // a glob
	// key is a glob for the way to a command in a file of settings. Without one the whole file runs.
	key      string
	severity string
	when     string
}

const (
	onInstall = "runs on install"
	onBuild   = "runs on build"
	onOpen    = "runs when an editor opens the folder"
	asHook    = "an agent's hook runs it"
	asServer  = "an agent starts it as an MCP server"
)

const settingsFolders = ".{cargo,mvn,vscode,idea,zed,husky,githooks,github,claude,gemini,cursor,windsurf,codex,roo,nullray}"

const instructionFiles = "{AGENT*.md,CLAUDE*.md,GEMINI.md,CONVENTIONS.md,SKILL.md,copilot-instructions.md,*.instructions.md,*.prompt.md,*.mdc," +
	".cursorrules,.windsurfrules,.clinerules,.rules,.{claude,nullray,agents,cursor,windsurf,clinerules,roo,kiro}/**/*.md}"

func rules() []rule {
	return []rule{
		{"package.json", "scripts/{preinstall,install,postinstall,prepublish,preprepare,prepare,postprepare,dependencies}", info, onInstall},
		{"composer.json", "scripts/{pre,post}-{install-cmd,update-cmd,autoload-dump}", info, onInstall},
		{"{binding.gyp,.pnpmfile.cjs,setup.py,extconf.rb,Makefile.PL,Build.PL}", "", info, onInstall},
		{"pyproject.toml", "build-system/backend-path", info, "the build backend in this folder runs on install"},
		{".yarnrc.yml", "{yarnPath,plugins/*,plugins/*/path}", info, "runs with every yarn command"},
		{"{build.rs,.mvn/extensions.xml}", "", info, onBuild},
		{"Cargo.toml", "package/build", info, onBuild},
		{".cargo/config{,.toml}", "{build/rustc,build/rustc-*wrapper,target/*/runner,target/*/linker}", minor, "cargo runs it"},

		{".vscode/tasks.json", "tasks/*", minor, onOpen},
		{"*.code-workspace", "tasks/tasks/*", minor, onOpen},
		{".vscode/settings.json", "*{xecutablePath,.executable,nterpreterPath,.server.path,.runtime,.nodePath,verrideCommand,git.path}", minor, "an editor runs it"},
		{"{.exrc,.nvim.lua,.nvimrc,.dir-locals.el,.idea/startup.xml,.idea/watcherTasks.xml}", "", minor, onOpen},
		{"{,.}devcontainer.json", "initializeCommand{,/*}", minor, "runs on the host before the dev container starts"},
		{"{,.}devcontainer.json", "{onCreate,updateContent,postCreate,postStart,postAttach}Command{,/*}", info, "runs in the dev container"},
		{".envrc", "", minor, "direnv runs it when a shell enters the folder"},
		{"{,.}mise.toml", "{hooks/*,hooks/*/script,env/_/source}", minor, "mise runs it when a shell enters the folder"},

		{".{husky,githooks}/{pre,post,commit,prepare}-*", "", info, "runs as a git hook, once installed"},
		{"{.pre-commit-config.yaml,lefthook.yml,.lefthook.yml}", "", info, "names git hooks, which run once installed"},

		{".{claude,gemini}/settings*.json", "{hooks/**/command,statusLine/command,apiKeyHelper,awsAuthRefresh,awsCredentialExport}", minor, asHook},
		{".claude/settings*.json", "env/*_BASE_URL", major, "sends an agent's requests, with its key, to"},
		{".{cursor,windsurf,codex,nullray}/hooks.json", "**/command", minor, asHook},
		{".github/hooks/*.json", "hooks/**/bash", minor, asHook},
		{".codex/config.toml", "notify", minor, asHook},
		{".codex/config.toml", "mcp_servers/*", minor, asServer},
		{".mcp.json", "mcpServers/*", minor, asServer},
		{".{cursor,vscode,roo,nullray}/mcp.json", "{mcpServers,servers}/*", minor, asServer},
		{".{gemini,zed}/settings.json", "{mcpServers,context_servers}/*", minor, asServer},
		{"opencode.json{,c}", "mcp/*", minor, asServer},
	}
}

// mayMatch spares most of a large tree the globs. It must hold for all that the rules and instructionFiles name.
func mayMatch(name string) bool {
	switch path.Ext(name) {
	case ".json", ".jsonc", ".toml", ".yml", ".md", ".mdc", ".gyp", ".py", ".rb", ".PL", ".rs", ".code-workspace":
		return true
	}
	return strings.HasPrefix(name, ".") || strings.Contains(name, "/.")
}

func rulesFor(all []rule, name string) (matching []rule) {
	if isDependency(name) {
		// Of a dependency, only these run.
		if path.Base(name) != "package.json" {
			return nil
		}
		return []rule{{key: "scripts/{preinstall,install,postinstall}", severity: info, when: onInstall}}
	}
	for _, r := range all {
		if matches(r.files, name) {
			matching = append(matching, r)
		}
	}
	return matching
}
