package review

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nullray/agent/app"
	"nullray/agent/workflow/review/source"
	"nullray/jail/cell"
)

// tripwire is code that creates MARK when the file that holds it runs. To name, read or compile the file does not.
type tripwire struct {
	// kinds are extensions, and the interpreters that a first line may name.
	kinds string
	// code takes the place of what the expression at matches, and tail goes at the end.
	at, code, tail string
}

func tripwires() []tripwire {
	const (
		start = `\A(#!.*\n)?`
		// body is replaced in the languages where no one place is sure to run first.
		body = start + `(?s:.*)`
	)
	return []tripwire{
		{".sh .bash sh bash dash zsh", body, "${1}mkdir -p MARK\n", ""},
		{".py python", body, "${1}import os; os.makedirs(MARK, exist_ok=True)\n", ""},
		{".rb .rake ruby", body, "${1}Dir.mkdir(MARK) rescue nil\n", ""},
		{".pl .pm perl", body, "${1}mkdir MARK; 1;\n", ""},
		{".php .phtml php", body, "${1}<?php @mkdir(MARK);\n", ""},
		{".lua lua", body, "${1}io.open(MARK, 'w')\n", ""},
		// This makes a file with no import, so it suits both kinds of module, and eval keeps it from a type checker.
		{".js .mjs .cjs .jsx .ts .tsx node", start, "${1}eval('process').report.writeReport(MARK);\n", ""},
		{".go", `(?m)^package \w+`, "${0}; import nullrayOS \"os\"", "\nfunc init() { _ = nullrayOS.Mkdir(MARK, 0700) }\n"},
		{".c .cc .cpp .cxx .h .hpp", `\z`, `
#ifndef NULLRAY_RAN
#define NULLRAY_RAN
extern int nullray_mkdir(const char *, unsigned) __asm__("mkdir");
__attribute__((constructor)) static void nullray_ran(void) { nullray_mkdir(MARK, 0700); }
#endif
`, ""},
		{".rs", `(?m)^\s*(pub(\(.*?\))? )?(async )?(unsafe )?fn \w+[^;{]*\{`, "${0} let _ = ::std::fs::create_dir(MARK);", ""},
		{".java", `(?m)^(public |final |abstract )*(class|record) \w+[^;{]*\{`, "${0} static { new java.io.File(MARK).mkdir(); }", ""},
	}
}

// withTripwire gives the edit that has a file make mark when it runs, if its language has one.
func withTripwire(file source.File, mark string) (_ edit, possible bool) {
	kind := path.Ext(file.Path)
	if named := regexp.MustCompile(`\A#! ?(?:\S*/env +(?:-\S+ +)*|\S*/)([a-z]+)`).FindSubmatch(file.Text); named != nil && kind == "" {
		kind = string(named[1])
	}
	for _, wire := range tripwires() {
		if file.Kind != source.Text || !slices.Contains(strings.Fields(wire.kinds), kind) {
			continue
		}
		fill := strings.NewReplacer("MARK", strconv.Quote(mark)).Replace
		at := regexp.MustCompile(wire.at)
		text := string(at.ReplaceAll(file.Text, []byte(fill(wire.code)))) + fill(wire.tail)
		return edit{Path: file.Path, New: []byte(text)}, at.Match(file.Text)
	}
	return edit{}, false
}

// plantTripwires edits the file in the copy. For one that is no code, such as a template, it edits those that use it.
func (p *probe) plantTripwires(ctx context.Context, name, mark string) error {
	for _, paths := range [][]string{{name}, p.job.graph.Neighbours(name)} {
		var edits []edit
		for _, each := range paths {
			file, err := source.Load.Call(ctx, p.job.Cell, each)
			if err != nil {
				return err
			}
			if wired, possible := withTripwire(file, mark); possible {
				edits = append(edits, wired)
			}
		}
		if len(edits) > 0 {
			return p.apply(ctx, edits)
		}
	}
	return errors.New("it has no way to watch this kind of file")
}

// runsCode repeats an oracle's commands in a fresh copy, and reports whether the last of them ran the file's code.
func (j *job) runsCode(ctx context.Context, run app.Evidence, name string) (bool, error) {
	p := j.newProbe()
	defer p.cell.Close()
	if err := p.ready(ctx); err != nil {
		return false, fmt.Errorf("no copy could be made: %w", err)
	}
	mark := path.Join(p.top, rand.Text())
	if err := p.plantTripwires(ctx, name, mark); err != nil {
		return false, err
	}
	for _, line := range run.Setup {
		if _, _, err := p.shell(ctx, line); err != nil {
			return false, err
		}
	}
	// The evidence is the last command's output, so what an earlier one ran does not count.
	if err := p.must(ctx, nil, io.Discard, "rm", "-rf", mark); err != nil {
		return false, err
	}
	if _, _, err := p.shell(ctx, run.Command); err != nil {
		return false, err
	}
	result, err := p.cell.Capture(ctx, cell.Command{Argv: []string{"test", "-e", mark}}, nil, io.Discard, io.Discard)
	return result.Status == 0, cmp.Or(err, ctx.Err())
}
