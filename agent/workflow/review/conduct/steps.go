package conduct

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"
)

// Step is one command of an install, a build or a test.
type Step struct {
	Argv []string
	// Manifest is the file that calls for it.
	Manifest string
	// Otherwise run if it fails, as an install does that lacks a dependency before it reaches the project's own scripts.
	Otherwise []Step
}

// String is the step as a shell would take it.
func (s Step) String() string {
	words := slices.Clone(s.Argv)
	for i, word := range words {
		isOption := strings.HasPrefix(word, "-") && !strings.ContainsAny(word, " \t\n\"'`$\\;&|<>(){}*?[")
		if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil && !isOption {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}

// Project is the top folder of a repository.
type Project struct {
	Has  func(name string) bool
	Text func(name string) string
}

func steps(manifest string, lines ...string) (all []Step) {
	for _, line := range lines {
		all = append(all, Step{Argv: strings.Fields(line), Manifest: manifest})
	}
	return all
}

// Steps gives the install, build and test of each kind of project that is there.
func (p Project) Steps() []Step {
	all := append(p.node(), p.python()...)
	for _, row := range [][]string{
		{"Cargo.toml", "cargo build", "cargo test"},
		{"go.mod", "go build ./...", "go test -count=1 ./..."},
		{"pom.xml", "mvn --offline --batch-mode package"},
		{"build.gradle", "gradle --offline --no-daemon build"},
		{"build.gradle.kts", "gradle --offline --no-daemon build"},
		{"Gemfile", "bundle install --local", "bundle exec rake"},
		{"composer.json", "composer install --no-interaction"},
		{"Makefile.PL", "perl Makefile.PL", "make", "make test"},
		{"CMakeLists.txt", "cmake -B ../cmake", "cmake --build ../cmake", "ctest --test-dir ../cmake"},
	} {
		if p.Has(row[0]) {
			all = append(all, steps(row[0], row[1:]...)...)
		}
	}
	return append(all, p.make()...)
}

func (p Project) node() (all []Step) {
	const manifest = "package.json"
	if !p.Has(manifest) {
		return nil
	}
	scripts := gjson.Get(strings.TrimPrefix(p.Text(manifest), "\ufeff"), "scripts")
	run := func(command string, names ...string) (found []Step) {
		for _, name := range names {
			if scripts.Get(name).Exists() {
				found = append(found, steps(manifest, command+" "+name)...)
			}
		}
		return found
	}
	if p.Has("node_modules") {
		all = steps(manifest, "npm rebuild") // an install skips the scripts of what is there already
	}
	install := steps(manifest, "npm install")[0]
	install.Otherwise = run("npm run --ignore-scripts", "preinstall", "install", "postinstall", "prepublish", "prepare")
	return append(append(all, install), run("npm run", "build", "test")...)
}

func (p Project) python() []Step {
	manifest, python := "pyproject.toml", "python3"
	if p.Has("setup.py") {
		manifest = "setup.py"
	}
	if !p.Has(manifest) {
		return nil
	}
	all := steps(manifest, python+" -m pip install --no-deps --no-build-isolation --target ../python .")
	if manifest == "setup.py" {
		all[0].Otherwise = steps(manifest, python+" setup.py build")
	}
	if p.Has(".venv/pyvenv.cfg") {
		python = ".venv/bin/python"
	}
	if p.Has("tests") || p.Has("test") || p.Has("conftest.py") {
		test := steps(manifest, python+" -m pytest -q")[0]
		if p.Has("src") {
			test.Argv = append(test.Argv, "-o", "pythonpath=src")
		}
		test.Otherwise = steps(manifest, python+" -m unittest discover")
		all = append(all, test)
	}
	return all
}

func (p Project) make() []Step {
	for _, manifest := range [...]string{"GNUmakefile", "makefile", "Makefile"} {
		if !p.Has(manifest) {
			continue
		}
		all := steps(manifest, "make")
		if target := regexp.MustCompile(`(?m)^(test|check) *:`).FindStringSubmatch(p.Text(manifest)); target != nil {
			all = append(all, steps(manifest, "make "+target[1])...)
		}
		return all
	}
	if p.Has("configure") {
		return steps("configure", "./configure", "make", "make check")
	}
	return nil
}
