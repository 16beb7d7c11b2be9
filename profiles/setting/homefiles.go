package setting

import (
	"path/filepath"
	"slices"
)

// SkillFolders lists the folders of skills beside the project's, strongest first.
func SkillFolders(s *Settings) []string {
	if Bare.In(s) {
		return Skills.In(s)
	}
	return slices.Concat(Skills.In(s), s.inConfig("skills"), s.Expand("~/.agents/skills"), s.inClaude("skills"))
}

// CommandFolders lists the user's folders of commands, strongest first.
func CommandFolders(s *Settings) []string {
	return append(s.inConfig("commands"), s.inClaude("commands")...)
}

// InstructionFiles lists where the user's own instructions may be, strongest first.
func InstructionFiles(s *Settings) []string {
	if Bare.In(s) {
		return nil
	}
	return slices.Concat(s.inConfig("AGENTS.md"), s.inClaude("CLAUDE.md"), s.inForeign("$CODEX_HOME/", "~/.codex/", "AGENTS.md"))
}

// ClaudeSettings lists Claude Code's files that may have deny rules, beside a project's.
func ClaudeSettings(s *Settings) []string {
	if !Adopt.In(s) {
		return nil
	}
	return slices.Concat(s.inClaude("settings.json"), s.inClaude("settings.local.json"), []string{"/etc/claude-code/managed-settings.json"})
}

func (s *Settings) inConfig(name string) []string {
	if s.Dirs.Config == "" {
		return nil
	}
	return []string{filepath.Join(s.Dirs.Config, name)}
}

func (s *Settings) inClaude(name string) []string {
	return s.inForeign("$CLAUDE_CONFIG_DIR/", "~/.claude/", name)
}

// inForeign gives a path in another agent's folder, which a variable may have moved.
func (s *Settings) inForeign(moved, usual, name string) []string {
	if !Adopt.In(s) {
		return nil
	}
	paths := s.Expand(moved+name, usual+name)
	return paths[:min(1, len(paths))]
}

// SavedRulesName is the file in the state folder with the rules that the user has saved for a workspace.
func SavedRulesName(workspace string) string {
	return filepath.Join("agent", "permits", ProjectID(workspace)+".json")
}
