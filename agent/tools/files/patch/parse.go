// Package patch reads and applies patches in the format of OpenAI's Codex:
//
//	*** Begin Patch
//	*** Add File: new.txt
//	+its text
//	*** Update File: old.py
//	*** Move to: renamed.py
//	@@ def main():
//	 a line that stays
//	-one that goes
//	+one that comes
//	*** End of File
//	*** Delete File: gone.txt
//	*** End Patch
package patch

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// Begin is a patch's first line.
	Begin     = "*** Begin Patch"
	end       = "*** End Patch"
	moveTo    = "*** Move to: "
	endOfFile = "*** End of File"
)

// Operation is what a patch does to a file. Its value starts the file's header.
type Operation string

// The operations.
const (
	Add    Operation = "*** Add File: "
	Update Operation = "*** Update File: "
	Delete Operation = "*** Delete File: "
)

// File is one file's part of a patch.
type File struct {
	Operation Operation
	Path      string
	Content   string // of an Add
	Hunks     []Hunk // of an Update, as is MoveTo
	MoveTo    string
}

// Hunk is one change to a file. Each is sought after the one before.
type Hunk struct {
	Anchors []string // lines that come before it, such as a function's head
	Lines   []string // each starts with a space, - or +
	AtEnd   bool
}

// Parse reads a patch, which may still have its here-document around it.
func Parse(text string) (files []File, err error) {
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "\r\n", "\n"), "\n")
	if len(lines) > 2 && strings.HasPrefix(lines[0], "<<") && lines[len(lines)-1] == strings.Trim(lines[0], `<'" `) {
		lines = lines[1 : len(lines)-1]
	}
	last := len(lines) - 1
	switch {
	case strings.TrimSpace(lines[0]) != Begin:
		return nil, errors.New("the first line of a patch must be " + Begin)
	case strings.TrimSpace(lines[last]) != end:
		return nil, errors.New("the last line of a patch must be " + end)
	}
	p := parser{lines: lines[:last], at: 1}
	for p.skipBlanks(); p.at < last; p.skipBlanks() {
		file, err := p.file()
		if err != nil {
			return nil, fmt.Errorf("line %d of the patch: %w", p.at+1, err)
		}
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, errors.New("the patch names no file")
	}
	return files, nil
}

type parser struct {
	lines []string
	at    int
}

func (p *parser) startsWith(prefix string) bool {
	return p.at < len(p.lines) && strings.HasPrefix(p.lines[p.at], prefix)
}

// take passes a line, and gives what follows its prefix.
func (p *parser) take(prefix string) string {
	p.at++
	return p.lines[p.at-1][len(prefix):]
}

func (p *parser) skipBlanks() {
	for p.at < len(p.lines) && strings.TrimSpace(p.lines[p.at]) == "" {
		p.at++
	}
}

func (p *parser) file() (file File, err error) {
	header := strings.TrimSpace(p.lines[p.at])
	for _, operation := range [...]Operation{Add, Update, Delete} {
		if path, found := strings.CutPrefix(header, string(operation)); found {
			file = File{Operation: operation, Path: strings.TrimSpace(path)}
		}
	}
	if file.Operation == "" {
		return file, fmt.Errorf("%.200q is not a file's header; write %sPATH with + before each line, %sPATH or %sPATH", header, Add, Update, Delete)
	}
	p.at++
	switch file.Operation {
	case Add:
		var content strings.Builder
		for p.startsWith("+") {
			content.WriteString(p.take("+") + "\n")
		}
		file.Content = content.String()
	case Update:
		err = p.update(&file)
	}
	return file, err
}

func (p *parser) update(file *File) error {
	if p.startsWith(moveTo) {
		file.MoveTo = strings.TrimSpace(p.take(moveTo))
	}
	for p.at < len(p.lines) && !p.startsWith("***") {
		if len(file.Hunks) > 0 && !p.startsWith("@@") {
			return fmt.Errorf("%.200q must start with a space, -, + or @@", p.lines[p.at])
		}
		hunk, err := p.hunk()
		if err != nil {
			return err
		}
		file.Hunks = append(file.Hunks, hunk)
		p.skipBlanks()
	}
	if len(file.Hunks) == 0 && file.MoveTo == "" {
		return fmt.Errorf("the update of %s has no hunk", file.Path)
	}
	return nil
}

func (p *parser) hunk() (hunk Hunk, err error) {
	for p.skipBlanks(); p.startsWith("@@"); {
		if anchor := p.take("@@"); strings.TrimSpace(anchor) != "" {
			hunk.Anchors = append(hunk.Anchors, strings.TrimPrefix(anchor, " "))
		}
	}
	for ; p.at < len(p.lines); p.at++ {
		line := p.lines[p.at]
		if line == "" {
			line = " "
		}
		if !strings.ContainsAny(line[:1], " -+") {
			break
		}
		hunk.Lines = append(hunk.Lines, line)
	}
	if len(hunk.Lines) == 0 {
		return hunk, errors.New("a hunk needs lines that start with a space, - or +")
	}
	if p.startsWith(endOfFile) {
		p.at++
		hunk.AtEnd = true
	}
	return hunk, nil
}
