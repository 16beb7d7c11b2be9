package verify

import (
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"strings"

	"nullray/agent/internal/markdown"
	"nullray/agent/internal/projectfile"
)

// Check is a command that verifies the work, and where it came from.
type Check struct{ Command, Source string }

// project reads the files that tell how a workspace is tested.
type project struct {
	root      *os.Root
	workspace string
}

func (p project) read(name string) string {
	text, _ := projectfile.Document(p.workspace, name)
	return text
}

func (p project) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		matches, _ := fs.Glob(p.root.FS(), name)
		return len(matches) > 0
	})
}

// Detect finds how a workspace is tested.
func Detect(root *os.Root, workspace string) Check { return project{root, workspace}.detect() }

// detect gives the zero Check for a project with no known way to test it.
func (p project) detect() Check {
	for _, name := range [...]string{"AGENTS.md", "CLAUDE.md"} {
		if text := p.read(name); text != "" {
			if command := commandInInstructions(markdown.Parse(text)); command != "" {
				return Check{command, name}
			}
			break
		}
	}
	for _, name := range [...]string{"GNUmakefile", "makefile", "Makefile"} {
		if hasTestTarget(p.read(name)) {
			return Check{"make test", name}
		}
	}
	switch {
	case p.has("go.mod"):
		return Check{"go test ./...", "go.mod"}
	case p.has("Cargo.toml"):
		return Check{"cargo test", "Cargo.toml"}
	case hasTestScript(p.read("package.json")):
		return Check{p.packageManager() + " test", "package.json"}
	case p.has("pytest.ini", "conftest.py", "test_*.py", "*_test.py", "test*/test_*.py", "test*/*_test.py", "test*/*/test_*.py"),
		strings.Contains(p.read("pyproject.toml")+p.read("setup.cfg")+p.read("tox.ini"), "pytest"):
		return Check{p.pytest(), "the Python tests"}
	}
	return Check{}
}

func (p project) packageManager() string {
	switch {
	case p.has("pnpm-lock.yaml"):
		return "pnpm"
	case p.has("yarn.lock"):
		return "yarn"
	case p.has("bun.lock", "bun.lockb"):
		return "bun run"
	}
	return "npm"
}

// pytest is the project's own: the system's lacks its dependencies.
func (p project) pytest() string {
	for _, venv := range [...]string{".venv", "venv", "env"} {
		if p.has(venv + "/pyvenv.cfg") {
			return venv + "/bin/python -m pytest"
		}
	}
	switch {
	case p.has("poetry.lock"):
		return "poetry run pytest"
	case p.has("Pipfile.lock"):
		return "pipenv run pytest"
	}
	return "pytest"
}

func hasTestTarget(makefile string) bool {
	for line := range strings.Lines(makefile) {
		targets, rest, isRule := strings.Cut(line, ":")
		isAssignment := strings.HasPrefix(strings.TrimLeft(rest, ":"), "=")
		if isRule && !isAssignment && line[0] != '\t' && !strings.ContainsAny(targets, "#=") && isOneOf("test", targets) {
			return true
		}
	}
	return false
}

// hasTestScript is false for the one that npm init writes, which always fails.
func hasTestScript(manifest string) bool {
	var parsed struct{ Scripts struct{ Test string } }
	_ = json.Unmarshal([]byte(manifest), &parsed)
	return parsed.Scripts.Test != "" && !strings.Contains(parsed.Scripts.Test, "no test specified")
}
