package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

func init() {
	register("go", coldGoBuild)
	register("cargo", coldCargoBuild)
	register("pytest", pytestRun)
	register("grep", recursiveGrep)
	register("system-grep", systemGrep)
}

// targets are the most that a command may take, as a multiple of outside, in each kind of cell. Zero is none.
type targets [3]float64

var (
	buildTargets = targets{1.03, 1.15, 1.25}
	readTargets  = targets{0, 0, 3}
)

// repeat joins count copies of a format, in which %[1]d is the copy's number.
func repeat(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func coldGoBuild(b *bench) {
	write(filepath.Join(b.workspace, "go.mod"), "module m\n\ngo 1.22\n")
	write(filepath.Join(b.workspace, "main.go"), "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Println(6 * 7) }\n")
	b.insideAndOutside("go", 5, buildTargets, `GOCACHE=$PWD/out/cache CGO_ENABLED=0 go build -o out/m . && out/m`, "42")
}

func coldCargoBuild(b *bench) {
	const manifest, crates = "[package]\nname = %q\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\n", 12
	for i := range crates {
		name := fmt.Sprint("part", i)
		write(filepath.Join(b.workspace, name, "Cargo.toml"), fmt.Sprintf(manifest, name))
		write(filepath.Join(b.workspace, name, "src/lib.rs"),
			repeat(100, "#[derive(Debug, Clone, Default, PartialEq)]\npub struct Item%[1]d { pub name: String, pub sizes: Vec<u32> }\n"))
	}
	write(filepath.Join(b.workspace, "Cargo.toml"), fmt.Sprintf(manifest, "m")+repeat(crates, "part%[1]d = { path = \"part%[1]d\" }\n"))
	write(filepath.Join(b.workspace, "src/main.rs"), "fn main() { println!(\"{:?}\", part0::Item42::default()) }\n")
	b.insideAndOutside("cargo", 9, buildTargets, `cargo build --offline --target-dir out && out/debug/m`, "Item42")
}

func pytestRun(b *bench) {
	for i := range 50 {
		write(filepath.Join(b.workspace, fmt.Sprintf("test_part%d.py", i)), "import json\n"+repeat(10,
			"def test_%[1]d(tmp_path):\n    (tmp_path / 'f').write_text(json.dumps(%[1]d))\n    assert json.loads((tmp_path / 'f').read_text()) == %[1]d\n"))
	}
	b.insideAndOutside("pytest", 11, buildTargets, `mkdir out && pytest -q --basetemp out/tmp -o cache_dir=out/cache`, "500 passed")
}

func recursiveGrep(b *bench) {
	for i := range 20_000 {
		write(filepath.Join(b.workspace, fmt.Sprintf("src/pkg%d/file%d.go", i/50, i)), repeat(40, fmt.Sprint("func handler", i, "_%[1]d() {}\n")))
	}
	b.insideAndOutside("grep", 7, readTargets, `grep -r handler9999_39 src`, "file9999.go")
}

// systemGrep matters for root, whose reads in the system's folders are mediated where there are no namespaces.
func systemGrep(b *bench) {
	b.insideAndOutside("grep", 7, targets{}, `grep -rl 'define.*EXIT_FAILURE' /usr/include`, "stdlib.h")
}

// insideAndOutside times a script, which must print want, in each kind of cell and in none.
// The script times itself, since a run builds its cell once; what that adds is shown beside it.
// So is the processor time of the whole run, cell and all, which other work on the machine changes less.
func (b *bench) insideAndOutside(program string, rounds int, limits targets, script, want string) {
	if !installed(program) {
		return
	}
	script = fmt.Sprintf(`began=$EPOCHREALTIME; said=$(%s) && [[ $said == *"%s"* ]] || { echo "$said"; exit 1; }
		echo $((${EPOCHREALTIME//[.,]} - ${began//[.,]}))`, script, want)
	cell := func(namespaces, script string) *exec.Cmd {
		return with(nullrayExec(b, "bash", "-c", script), "NULLRAY_SANDBOX=strict", "NULLRAY_SANDBOX_NAMESPACES="+namespaces)
	}
	secret := filepath.Join(b.workspace, ".env")
	commands := []func() *exec.Cmd{
		// In a session of its own, as a cell is: a busy kernel shares its time out by session.
		func() *exec.Cmd { return b.command("setsid", "--wait", "bash", "-c", script) },
		func() *exec.Cmd { return cell("1", script) },
		func() *exec.Cmd { return cell("0", script) },
		func() *exec.Cmd {
			write(secret, "TOKEN=visible\n")
			return cell("0", `[[ $(<.env) != *visible* ]] || exit 1; `+script)
		},
	}
	var jobs []func() time.Duration
	around := make([][]time.Duration, len(commands))
	used := make([][]time.Duration, len(commands))
	for i, command := range commands {
		jobs = append(jobs, func() time.Duration {
			// Moved, not removed: ext4 is slow to make files where many have just been deleted.
			run(b.command("sh", "-c", `rm -f .env; [ ! -e out ] || mv out "$(mktemp -d -p "$0")"`, b.home))
			cmd := command()
			own, whole := timedByItself(cmd)
			used[i] = append(used[i], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
			around[i] = append(around[i], whole-own)
			return own
		})
	}
	outside, err := os.Readlink("/proc/self/ns/mnt")
	must(err)
	inside, err := cell("1", "readlink /proc/self/ns/mnt").Output()
	times := medians(rounds, jobs...)
	row("outside", ms(times[0]), "")
	for i, label := range []string{"with namespaces", "without", "without, while a secret is hidden"} {
		ratio, limit := float64(times[i+1])/float64(times[0]), limits[i]
		remark := fmt.Sprintf("and %s for the cell; %.2f x outside", ms(median(around[i+1])-median(around[0])), ratio)
		if i == 0 && (err != nil || strings.TrimSpace(string(inside)) == outside) {
			remark += ", but this host has none"
		} else if limit > 0 {
			remark += fmt.Sprintf("; target %.2f %s", limit, verdict(ratio, limit))
		}
		row(label, ms(times[i+1]), remark)
		beside("  processor time", median(used[i+1]), "outside", median(used[0]))
	}
}

// timedByItself runs a command that prints its own time in microseconds.
func timedByItself(cmd *exec.Cmd) (own, whole time.Duration) {
	began := time.Now()
	out, err := cmd.Output()
	if whole = time.Since(began); err == nil {
		own, err = time.ParseDuration(strings.TrimSpace(string(out)) + "us")
	}
	if err != nil {
		must(fmt.Errorf("%s: %w\n%.2000s", cmd, err, out))
	}
	return own, whole
}
