package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"nullray/agent/tree"
)

// Unpack fills an empty folder with a snapshot. Unlike Apply, it spends nothing on being atomic.
func (s *Store) Unpack(ctx context.Context, snapshot Snapshot, top *os.File) error {
	root, err := s.root(snapshot)
	if err != nil {
		return err
	}
	return unpack(ctx, int(top.Fd()), root)
}

func unpack(ctx context.Context, dir int, from Version) error {
	entries, err := from.listing()
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	for _, e := range entries {
		switch v := (Version{from.pack, e}); e.kind {
		case regular:
			err = writeFile(dir, e.name, v, owner{-1, -1})
		case symlink:
			err = writeSymlink(dir, e.name, v, owner{-1, -1})
		case folder:
			err = unpackFolder(ctx, dir, v)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return nil
}

func unpackFolder(ctx context.Context, parent int, v Version) error {
	if err := unix.Mkdirat(parent, v.name, 0o700); err != nil {
		return err
	}
	dir, err := tree.OpenBeneath(parent, v.name)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return cmp.Or(unpack(ctx, dir, v), unix.Fchmod(dir, uint32(v.mode)))
}

// All lists a snapshot as the changes that make it out of an empty folder.
func (s *Store) All(snapshot Snapshot) (changes []Change, err error) {
	root, err := s.root(snapshot)
	if err == nil {
		err = compare("", Version{}, root, &changes)
	}
	return changes, err
}

// Exists is false for a path that is not there.
func (v Version) Exists() bool { return v.kind != absent }

// IsFolder holds for a folder whose content is stored.
func (v Version) IsFolder() bool { return v.kind == folder }

// Omitted holds for a path of which only the name is stored.
func (v Version) Omitted() bool { return v.kind.omitted() }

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
	out, err := ours.pack.beginAppend(s.quota / 2)
	if err != nil {
		return Version{}, err
	}
	if ours.mode == base.mode {
		ours.mode = theirs.mode
	}
	ours.content, err = out.put([]byte(text), ours.content)
	return ours, out.finish(err)
}
