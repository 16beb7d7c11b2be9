package checkpoint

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
