// Command bench measures the built binary against a scripted model on loopback.
// Times drift from run to run, so each figure stands beside a yardstick from the same run.
//
//	make bench                     every section
//	make bench SECTIONS="step exec"
//	make bench SECTIONS=repos BENCH_REPOSITORY=path/to/checkout
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"nullray/tests/harness"
)

// section is one group of figures. A file adds its own with register, in init.
type section struct {
	name string
	run  func(*bench)
}

var sections []section

func register(name string, run func(*bench)) { sections = append(sections, section{name, run}) }

func main() {
	if err := runSections(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runSections(wanted []string) error {
	var names, failed []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no section %q; use %s", name, strings.Join(names, ", "))
		}
	}
	binary, err := harness.Build()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "nrb")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	load, _ := os.ReadFile("/proc/loadavg")
	fmt.Printf("%d processors, load %.4s, uid %d; medians\n", runtime.NumCPU(), load, os.Geteuid())
	for _, s := range sections {
		if len(wanted) > 0 && !slices.Contains(wanted, s.name) {
			continue
		}
		fmt.Printf("\n%s\n", s.name)
		if err := runSection(s, binary, scratch); err != nil {
			fmt.Printf("  FAILED: %v\n", err)
			failed = append(failed, s.name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return nil
}
