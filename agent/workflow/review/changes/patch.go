package changes

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"nullray/agent/workflow/review/source"
)

// patchReader splits git's patch into files as it arrives, and keeps no hunks that cannot be shown as they are.
// Content cannot pose as a header, since git puts a sign before each line of it.
type patchReader struct {
	files   []File
	partial []byte // of a line
	size    int    // of the last file's hunks
	err     error
}

func (p *patchReader) Write(chunk []byte) (int, error) {
	for piece := range bytes.Lines(chunk) {
		if len(p.partial) <= source.MaxSize { // a longer line is dropped in any case
			p.partial = append(p.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			p.take(strings.TrimSuffix(string(p.partial), "\n"))
			p.partial = p.partial[:0]
		}
	}
	return len(chunk), nil
}

func (p *patchReader) take(line string) {
	if names, starts := strings.CutPrefix(line, "diff --git "); starts {
		// Unless a rename line follows, the two names are as long as each other.
		p.files = append(p.files, File{Path: strings.TrimPrefix(unquote(names[min(len(names)/2+1, len(names)):]), "b/")})
		p.size = 0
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
	case file.opaque:
	case len(file.Hunks) > 0 || strings.HasPrefix(line, "@@"):
		file.Hunks, p.size = append(file.Hunks, line), p.size+len(line)
		if p.size > source.MaxSize || strings.Contains(line, "\x00") || source.IsUTF16(line[min(1, len(line)):]) {
			file.opaque, file.Hunks = true, nil
		}
	default:
		file.readHeader(line)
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
	case cut("index "):
		blobs, _, _ := strings.Cut(line, " ")
		f.oldBlob, f.newBlob, _ = strings.Cut(blobs, "..")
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
