package checkpoint

import (
	"context"
	"strings"
)

// Version is a path's state in one snapshot. The zero value is a path that does not exist.
type Version struct {
	pack *pack
	entry
}

func (v Version) listing() (listing, error) {
	if v.kind != folder {
		return nil, nil
	}
	buffer := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buffer)
	data, err := v.pack.read(v.content, buffer[:0])
	if err != nil {
		return nil, err
	}
	return decodeListing(data, v.pack.version)
}

// same looks at the path itself, not at what a folder holds.
func (v Version) same(other Version) bool {
	switch {
	case v.kind != other.kind:
		// One snapshot may have had room for a file, and another not.
		return v.stamp != 0 && v.stamp == other.stamp
	case v.kind == folder:
		return v.mode == other.mode
	case v.kind.omitted() && v.identity() != 0 && other.identity() != 0 && v.identity() != other.identity():
		return false
	}
	return v.mode == other.mode && v.hasContentOf(other)
}

// Outline lists a snapshot's folders and the paths that it leaves out, as the changes that make them.
func (s *Store) Outline(snapshot Snapshot) ([]Change, error) {
	return s.list(snapshot, func(v Version) bool { return !v.isStoredLeaf() })
}

// list gives the wanted paths of a snapshot, each folder before what it holds.
func (s *Store) list(snapshot Snapshot, wanted func(Version) bool) (changes []Change, err error) {
	var visit func(parent string, dir Version) error
	visit = func(parent string, dir Version) error {
		entries, err := dir.listing()
		for _, e := range entries {
			v := Version{dir.pack, e}
			if wanted(v) {
				changes = append(changes, Change{Path: parent + e.name, New: v})
			}
			if err == nil && v.IsFolder() {
				err = visit(parent+e.name+"/", v)
			}
		}
		return err
	}
	root, err := s.root(snapshot)
	if err == nil {
		err = visit("", root)
	}
	return changes, err
}

// Exists is false for a path that is not there.
func (v Version) Exists() bool { return v.kind != absent }

// IsFolder holds for a folder whose content is stored.
func (v Version) IsFolder() bool { return v.kind == folder }

// Omitted holds for a path of which only the name is stored.
func (v Version) Omitted() bool { return v.kind.omitted() }

// mayHoldMore holds for an omitted path that may be a folder.
func (v Version) mayHoldMore() bool {
	return v.kind == ignored || v.kind == product || v.kind == unreadable
}

func (v Version) isStoredLeaf() bool { return v.kind == regular || v.kind == symlink }

// Incidental holds for what nobody means to hand in: an ignored path, a socket or a FIFO.
func (v Version) Incidental() bool { return v.kind == ignored || v.kind == special }

// Text gives a text file's content. Of anything else, isText is false.
func (v Version) Text() (text string, isText bool, err error) {
	if v.kind != regular || v.content.size > maxTextDiff {
		return "", false, nil
	}
	s, err := v.side()
	return string(s.content), err == nil && !s.isBinary(), err
}

// Merged stores text as the union of two regular files that descend from base. The
// side that changed the mode decides it.
func (s *Store) Merged(base, ours, theirs Version, text string) (Version, error) {
	s.taking.Lock()
	defer s.taking.Unlock()
	out, err := ours.pack.beginAppend(context.Background(), s.packLimit())
	if err != nil {
		return Version{}, err
	}
	if ours.mode == base.mode {
		ours.mode = theirs.mode
	}
	ours.content, err = out.putFile(strings.NewReader(text), int64(len(text)), ours.content)
	ours.stamp = 0
	return ours, out.finish(err)
}
