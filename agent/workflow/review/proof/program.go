package proof

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// These call one function, which must be the file's own and not one that it has imported.
const (
	pythonDriver = `import asyncio, importlib, inspect, json, sys
f = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
assert getattr(f, "__module__", "") == sys.argv[1], "that function is not defined in this file"
r = f(*[json.loads(a) if a.startswith(("[", '{"')) else a for a in sys.argv[3:]])
r = asyncio.run(r) if inspect.iscoroutine(r) else r
print(list(r) if inspect.isgenerator(r) else r)`
	nodeDriver = `const [file, name, ...args] = process.argv.slice(1);
import(file).then(async (m) => {
  const f = m[name] ?? m.default?.[name];
  if (typeof f !== 'function' || !require('fs').readFileSync(file, 'utf8').includes(String(f))) throw Error('that function is not defined in this file');
  console.log(String(await f(...args.map((a) => /^(\[|\{")/.test(a) ? JSON.parse(a) : a))));
});`
)

// launch is how a plan's program is built, if it must be, and run. Nothing in it but paths is the model's.
type launch struct{ build, run []string }

// launchOf builds into the file binary, outside the copy.
func launchOf(p Plan, dir, binary string) (launch, error) {
	if len(p.Sources) > 0 {
		return launch{compiler(p.Sources, binary), []string{binary}}, nil
	}
	program := filepath.Clean(p.Program)
	actual, _ := filepath.EvalSymlinks(filepath.Join(dir, program))
	top, _ := filepath.EvalSymlinks(dir)
	info, err := os.Stat(actual)
	if err != nil || !info.Mode().IsRegular() || actual != filepath.Join(top, program) {
		return launch{}, fmt.Errorf("%s is not a plain file in the repository, or of its set-up's making", program)
	}
	if isInstalled(program) {
		return launch{}, fmt.Errorf("%s is a dependency, not the repository's own code", program)
	}
	path, extension := "./"+program, filepath.Ext(program)
	switch {
	case extension == ".py":
		return pythonLaunch(dir, program, p.Function), nil
	case p.Function != "" && slices.Contains([]string{".js", ".mjs", ".cjs"}, extension):
		return launch{run: []string{"node", "-e", nodeDriver, "--", actual, p.Function}}, nil
	case p.Function != "":
		return launch{}, errors.New("function is for Python and JavaScript")
	case extension == ".go":
		return launch{[]string{"go", "build", "-o", binary, "./" + filepath.Dir(program)}, []string{binary}}, nil
	case extension == ".rs":
		return rustLaunch(program), nil
	case extension == ".java":
		return javaLaunch(dir, program, binary)
	}
	interpreter := map[string]string{
		".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "node", ".sh": "bash", ".rb": "ruby", ".pl": "perl", ".php": "php", ".lua": "lua",
	}[extension]
	if interpreter == "" || info.Mode()&0o100 != 0 && extension == ".sh" {
		return launch{run: []string{path}}, nil
	}
	return launch{run: []string{interpreter, path}}, nil
}

func isInstalled(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return name == "node_modules" || name == ".venv" || name == "venv" || name == "site-packages"
	})
}

func compiler(sources []string, binary string) []string {
	argv := []string{"cc", "-g", "-O0", "-fsanitize=address", "-o", binary, "-I.", "-Iinclude"}
	for _, source := range sources {
		if filepath.Ext(source) != ".c" {
			argv[0] = "c++"
		}
		argv = append(argv, "-I./"+filepath.Dir(source), "./"+filepath.Clean(source))
	}
	return append(argv, "-lm", "-pthread")
}

// pythonLaunch runs a file of a package as a module, for its relative imports.
func pythonLaunch(dir, program, function string) launch {
	exists := func(path string) bool { _, err := os.Stat(filepath.Join(dir, path)); return err == nil }
	python := "python3"
	if at := slices.IndexFunc([]string{".venv", "venv"}, func(venv string) bool { return exists(venv + "/bin/python") }); at >= 0 {
		python = []string{".venv", "venv"}[at] + "/bin/python"
	}
	root, module := filepath.Dir(program), strings.TrimSuffix(filepath.Base(program), ".py")
	for root != "." && exists(root+"/__init__.py") {
		root, module = filepath.Dir(root), filepath.Base(root)+"."+module
	}
	argv := []string{"env", "PYTHONPATH=" + root + ":.", python}
	switch {
	case function != "":
		return launch{run: append(argv, "-c", pythonDriver, strings.TrimSuffix(module, ".__init__"), function)}
	case strings.Contains(module, "."):
		return launch{run: append(argv, "-m", module)}
	}
	return launch{run: append(argv, "./"+program)}
}

// javaLaunch compiles the file into the folder classes, with the others of its source tree that it uses.
func javaLaunch(dir, program, classes string) (launch, error) {
	text, err := os.ReadFile(filepath.Join(dir, program))
	if err != nil {
		return launch{}, err
	}
	root, class := filepath.Dir(program), strings.TrimSuffix(filepath.Base(program), ".java")
	if declared := regexp.MustCompile(`(?m)^\s*package\s+([\w.]+)\s*;`).FindSubmatch(text); declared != nil {
		name := string(declared[1])
		root, class = strings.TrimSuffix(root, strings.ReplaceAll(name, ".", "/")), name+"."+class
	}
	if strings.IndexAny(class, "-@") == 0 { // java would take it for options
		return launch{}, fmt.Errorf("%s is not named after a class", program)
	}
	return launch{
		build: []string{"javac", "-encoding", "UTF-8", "-d", classes, "-sourcepath", "./" + root, "./" + program},
		run:   []string{"java", "-cp", classes, class},
	}, nil
}

func rustLaunch(program string) launch {
	crate, _, _ := strings.Cut("./"+program, "/src/")
	flags := []string{"--quiet", "--offline", "--manifest-path", cmp.Or(crate, ".") + "/Cargo.toml"}
	if name := strings.TrimSuffix(filepath.Base(program), ".rs"); name != "main" {
		flags = append(flags, "--bin="+name)
	}
	return launch{slices.Concat([]string{"cargo", "build"}, flags), slices.Concat([]string{"cargo", "run"}, flags, []string{"--"})}
}
