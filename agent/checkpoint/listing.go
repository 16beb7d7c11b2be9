package checkpoint

import (
	"encoding/binary"
	"slices"
	"strings"
)

// kind is what a snapshot knows of a path. The numbers are stored.
type kind uint8

const (
	absent kind = iota
	regular
	folder
	symlink
	// Of the rest, only the name is kept. That is how a rewind knows that an ignored
	// file is not new, even if a command has removed .gitignore since.
	ignored
	secret
	oversized
	unreadable
	special
)

func (k kind) omitted() bool { return k >= ignored }

func (k kind) reason() string {
	switch k {
	case ignored:
		return "git ignores it"
	case secret:
		return "it is a secret file"
	case oversized:
		return "it is over 100 MiB"
	case unreadable:
		return "it could not be read"
	}
	return "it is not a file, folder or symlink"
}

// entry is a name in a folder's listing. Its content is the file's bytes, the
// symlink's target or the folder's listing.
type entry struct {
	name    string
	kind    kind
	mode    uint16
	stamp   uint64 // of its stat: while that is the same, so is the content. Zero matches nothing.
	content ref
}

// listing is a folder's entries, by name.
type listing []entry

func (l listing) find(name string) entry {
	if at, found := slices.BinarySearchFunc(l, name, func(e entry, name string) int { return strings.Compare(e.name, name) }); found {
		return l[at]
	}
	return entry{}
}

// An entry is stored as kind (1), mode (2), stamp (8), offset (8), size (4), sum (16),
// the name's length (2), and the name.
const fixedSize = 41

func (l listing) encode() []byte {
	le := binary.LittleEndian
	data := make([]byte, 0, len(l)*(fixedSize+16))
	for _, e := range l {
		data = le.AppendUint64(le.AppendUint16(append(data, byte(e.kind)), e.mode), e.stamp)
		data = le.AppendUint32(le.AppendUint64(data, uint64(e.content.offset)), uint32(e.content.size))
		data = append(le.AppendUint16(append(data, e.content.sum[:]...), uint16(len(e.name))), e.name...)
	}
	return data
}

func decodeListing(data []byte) (listing, error) {
	le := binary.LittleEndian
	l, text := make(listing, 0, len(data)/(fixedSize+4)), string(data)
	for len(data) >= fixedSize {
		end := fixedSize + int(le.Uint16(data[39:]))
		if end > len(data) || !isPlainName(text[fixedSize:end]) {
			return nil, errDamaged
		}
		content := ref{int64(le.Uint64(data[11:])), int64(le.Uint32(data[19:])), sum(data[23:])}
		l = append(l, entry{text[fixedSize:end], kind(data[0]), le.Uint16(data[1:]), le.Uint64(data[3:]), content})
		data, text = data[end:], text[end:]
	}
	if len(data) > 0 {
		return nil, errDamaged
	}
	return l, nil
}

// isPlainName holds for the names that a snapshot may have. Nothing is ever restored
// outside the workspace or into a repository's control files.
func isPlainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/") && !strings.EqualFold(name, ".git")
}

// Version is a path's state in one snapshot. The zero value is a path that does not exist.
type Version struct {
	pack *pack
	entry
}

func (v Version) listing() (listing, error) {
	if v.kind != folder {
		return nil, nil
	}
	data, err := v.pack.read(v.content)
	if err != nil {
		return nil, err
	}
	return decodeListing(data)
}

// same looks at the path itself, not at what a folder holds.
func (v Version) same(other Version) bool {
	return v.kind == other.kind && v.mode == other.mode && (v.kind == folder || v.content.sum == other.content.sum)
}
