package changes

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"nullray/agent/workflow/review/source"
)

// patchReader splits git's patch into files as it arrives, and keeps none of a binary's bytes.
// Content cannot pose as a header, since git puts a sign before each line of it.
type patchReader struct {
	files   []File
	partial []byte // of a line
	sample  []byte // of what the last file gains
	err     error
}

func (p *patchReader) Write(chunk []byte) (int, error) {
	for piece := range bytes.Lines(chunk) {
		p.partial = append(p.partial, piece...)
		if piece[len(piece)-1] == '\n' {
			p.take(string(p.partial[:len(p.partial)-1]))
			p.partial = p.partial[:0]
		}
	}
	return len(chunk), nil
}

func (p *patchReader) finish() ([]File, error) {
	p.sniff()
	return p.files, p.err
}

func (p *patchReader) take(line string) {
	if names, starts := strings.CutPrefix(line, "diff --git "); starts {
		p.sniff()
		// Unless a rename line follows, the two names are as long as each other.
		p.files = append(p.files, File{Path: strings.TrimPrefix(unquote(names[min(len(names)/2+1, len(names)):]), "b/")})
		p.sample = p.sample[:0]
		return
	}
	if path, unmerged := strings.CutPrefix(line, "* Unmerged path "); unmerged {
		p.err = cmp.Or(p.err, fmt.Errorf("%s has a merge conflict; resolve it, or leave out --staged and --unstaged", path))
		return
	}
	if len(p.files) == 0 {
		p.err = cmp.Or(p.err, fmt.Errorf("git's diff begins with %.80q, which is no file's header", line))
		return
	}
	switch file := &p.files[len(p.files)-1]; {
	case file.Binary:
	case len(file.Hunks) > 0 || strings.HasPrefix(line, "@@"):
		file.Hunks = append(file.Hunks, line)
		p.note(file, line)
	default:
		file.readHeader(line)
	}
}

// note samples the new text, or a deleted file's old one: what a file was must not hide what it becomes.
func (p *patchReader) note(file *File, line string) {
	sign := "+"
	if len(file.Notes) > 0 && file.Notes[0] == "deleted" {
		sign = "-"
	}
	if text, ok := strings.CutPrefix(line, sign); ok && len(p.sample) < source.SniffSize {
		p.sample = append(p.sample, text[:min(len(text), source.SniffSize)]...)
		if len(p.sample) >= source.SniffSize {
			p.sniff()
		}
	}
}

func (p *patchReader) sniff() {
	if source.IsBinary(p.sample) {
		file := &p.files[len(p.files)-1]
		file.Binary, file.Hunks = true, nil
	}
}

const submoduleMode = "160000"

func (f *File) readHeader(line string) {
	cut := func(prefix string) (found bool) {
		line, found = strings.CutPrefix(line, prefix)
		return found
	}
	if strings.HasPrefix(line, "index ") || strings.HasPrefix(line, "new file mode ") {
		f.Submodule = f.Submodule || strings.HasSuffix(line, " "+submoduleMode)
	}
	switch {
	case cut("rename from "):
		f.From = unquote(line)
	case cut("rename to "):
		f.Path = unquote(line)
	case cut("deleted file mode "):
		f.Notes = append(f.Notes, "deleted")
	case cut("new file mode "):
		f.Notes = append(f.Notes, "new"+describeMode(line))
	case cut("new mode "):
		f.Notes = append(f.Notes, "mode now "+line)
	}
}

func describeMode(mode string) string {
	switch mode {
	case "100755":
		return ", executable"
	case "120000":
		return ", a symbolic link"
	case submoduleMode:
		return ", a submodule"
	}
	return ""
}

func unquote(name string) string {
	if strings.HasPrefix(name, `"`) {
		name, _ = strconv.Unquote(name)
	}
	return name
}
