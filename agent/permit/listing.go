package permit

import (
	"os"
	"path"
	"strings"

	"nullray/agent/internal/tree"
)

// listing reads the workspace's folders for one decision. It keeps open those on the
// way to the latest, so that a look at many neighbours reads each folder once.
type listing struct {
	root *os.Root
	way  []folder
}

type folder struct {
	*tree.Dir
	ignored bool // it is, or lies in, a folder that git ignores
}

func (l *listing) close() {
	for _, f := range l.way {
		f.Close()
	}
}

// folder lists a clean relative path. It fails for a file, and behind a link.
func (l *listing) folder(relative string) (_ folder, ok bool) {
	if len(l.way) == 0 && !l.openTop() {
		return folder{}, false
	}
	wanted := strings.TrimPrefix(relative+"/", "./")
	for {
		last := l.way[len(l.way)-1]
		rest, isBelow := strings.CutPrefix(wanted, last.Path)
		if !isBelow {
			last.Close()
			l.way = l.way[:len(l.way)-1]
			continue
		}
		if rest == "" {
			return last, true
		}
		name, _, _ := strings.Cut(rest, "/")
		sub, err := last.Sub(name)
		if err != nil {
			return folder{}, false
		}
		l.way = append(l.way, folder{sub, last.ignored || last.Ignores(tree.Entry{Name: name, Kind: tree.Folder})})
	}
}

func (l *listing) openTop() bool {
	if l.root == nil {
		return false
	}
	top, err := l.root.Open(".")
	if err != nil {
		return false
	}
	defer top.Close()
	dir, err := tree.Open(top)
	if err == nil {
		l.way = []folder{{Dir: dir}}
	}
	return err == nil
}

// ignores reports whether a path exists and git would ignore it.
func (l *listing) ignores(relative string) bool {
	parent, ok := l.folder(path.Dir(relative))
	if !ok {
		return false
	}
	entry, found := parent.Find(path.Base(relative))
	return found && (parent.ignored || parent.Ignores(entry))
}

// walk visits what a folder holds, and what lies in each folder that visit enters.
func (l *listing) walk(relative string, visit func(relative string, kind tree.Kind) (enter bool)) {
	f, ok := l.folder(relative)
	if !ok {
		return
	}
	for _, entry := range f.Entries {
		if below := f.Path + entry.Name; visit(below, entry.Kind) && entry.Kind == tree.Folder {
			l.walk(below, visit)
		}
	}
}
