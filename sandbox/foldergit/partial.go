package foldergit

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// fetching gets the objects that a command will write, before it begins. In a partial clone git
// first removes files and then fetches the others, which fails where the jail cannot reach the remote.
type fetching struct {
	// pathspecs leave out what a sparse checkout has no use for.
	pathspecs []string
	failure   string
}

// newFetching gives nil for a sparse checkout by patterns, of which git alone knows the files.
func (g git) newFetching() *fetching {
	cone := g.cone()
	if cone == nil && g.isSet("core.sparseCheckout") {
		return nil
	}
	f := &fetching{}
	for _, folder := range slices.DeleteFunc(slices.Clone(cone), func(folder string) bool { return folder == "" }) {
		f.pathspecs = append(f.pathspecs, ":(top,literal)"+folder)
	}
	if cone != nil {
		f.pathspecs = append(f.pathspecs, ":(top,glob)*")
	}
	return f
}

// fetch has git count a diff's lines, for which it fetches all the missing files at once.
func (f *fetching) fetch(g git, flags, args []string) {
	if f == nil || f.failure != "" {
		return
	}
	if args[len(args)-1] == "--" {
		args = slices.Concat(args, f.pathspecs)
	}
	var said strings.Builder
	count := exec.Command(g.program, slices.Concat(g.options, flags, []string{"--shortstat", "--no-textconv", "--no-ext-diff"}, args)...)
	count.Stderr = &said
	// A revision that is mistyped fails too, and is left to git.
	if count.Run() != nil && g.line(slices.Concat(flags, []string{"--name-only"}, args)...) != "" {
		f.failure, _, _ = strings.Cut(said.String(), "\n")
	}
}

func (f *fetching) check(subcommand string) error {
	if f == nil || f.failure == "" {
		return nil
	}
	return fmt.Errorf("git %s was not run, as this partial clone lacks files for it and would stop halfway (%s); "+
		"the user can grant the remote, or fetch them with: git fetch --refetch --no-filter", subcommand, f.failure)
}
