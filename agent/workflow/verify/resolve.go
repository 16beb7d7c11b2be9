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
type Check struct {
	Command, Source string
	// Skipped is what a plan or AGENTS.md has under Verify that may be a command, and is not in Command.
	Skipped []string
	// Dropped is the check that AGENTS.md had before the edits, if they have changed it.
	Dropped string
}

// Omissions names the Skipped and the Dropped, as the end of a line about the check.
func (c Check) Omissions() (text string) {
	if len(c.Skipped) > 0 {
		text = "; not taken as commands, and not run: `" + strings.Join(c.Skipped, "`, `") + "`"
	}
	if c.Dropped != "" {
		text += "; the edits changed the project's check, which was `" + c.Dropped + "`"
	}
	return text
}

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

// Detect finds how a workspace is tested. The Command is empty for a project with no known way.
func Detect(root *os.Root, workspace string, find FindPrograms) (check Check) {
	p := project{root, workspace}
	name, text := p.instructions()
	check = checkInInstructions(markdown.Parse(text), find)
	check.Source = name
	if check.Command == "" {
		check.Command, check.Source = p.usualCheck()
	}
	return check
}

func (p project) instructions() (name, text string) {
	for _, name := range [...]string{"AGENTS.md", "CLAUDE.md"} {
		if text := p.read(name); text != "" {
			return name, text
		}
	}
	return "", ""
}

// usualCheck goes by the project's build files.
func (p project) usualCheck() (command, source string) {
	for _, name := range [...]string{"GNUmakefile", "makefile", "Makefile"} {
		if hasTestTarget(p.read(name)) {
			return "make test", name
		}
	}
	switch {
	case p.has("go.mod"):
		return "go test ./...", "go.mod"
	case p.has("go.work"):
		return "go test $(go list -m -f '{{.Path}}/...')", "go.work"
	case p.has("Cargo.toml"):
		return "cargo test", "Cargo.toml"
	case hasTestScript(p.read("package.json")):
		return p.packageManager() + " test", "package.json"
	case p.has("pytest.ini", "conftest.py", "test_*.py", "*_test.py", "test*/test_*.py", "test*/*_test.py", "test*/*/test_*.py"),
		strings.Contains(p.read("pyproject.toml")+p.read("setup.cfg")+p.read("tox.ini"), "pytest"):
		return p.pytest(), "the Python tests"
	case p.has("pom.xml"):
		return p.wrapperOr("mvnw", "mvn") + " -B test", "pom.xml"
	case p.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
		return p.wrapperOr("gradlew", "gradle") + " test", "the Gradle build"
	case hasComposerTest(p.read("composer.json")):
		return "composer test", "composer.json"
	case p.has("composer.json") && p.has("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"):
		return "vendor/bin/phpunit", "composer.json"
	}
	return "", ""
}

// wrapperOr prefers the project's script, which pins the tool's version.
func (p project) wrapperOr(wrapper, tool string) string {
	switch info, err := p.root.Stat(wrapper); {
	case err != nil:
		return tool
	case info.Mode()&0o100 == 0: // as in a commit from Windows
		return "sh " + wrapper
	}
	return "./" + wrapper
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

// hasComposerTest takes a script of either form: a command, or a list of them.
func hasComposerTest(manifest string) bool {
	var parsed struct {
		Scripts struct{ Test json.RawMessage }
	}
	_ = json.Unmarshal([]byte(manifest), &parsed)
	return parsed.Scripts.Test != nil
}
