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
	// Of the rest, only the name and identity are kept. That is how a rewind knows
	// that such a path is not new, and where it has been moved to.
	ignored
	secret
	oversized
	unreadable
	special
	product
)

func (k kind) omitted() bool { return k >= ignored }

func (k kind) reason() string {
	switch k {
	case ignored:
		return "git ignores it"
	case secret:
		return "it is a secret file"
	case oversized:
		return "it is too large to be stored"
	case unreadable:
		return "it could not be read"
	case product:
		return "it is a build product or a dependency"
	}
	return "it is not a file, folder or symlink"
}

// marks say why stored content stays out of patches. The bits are stored.
type marks uint8

const (
	markIgnored marks = 1 << iota
	markSecret
	// markBorrowed is only in the stored form, for ref.borrowed.
	markBorrowed
)

// entry is a name in a folder's listing. Its content is the file's bytes, the
// symlink's target or the folder's listing. For an omitted one, see omit.
type entry struct {
	name    string
	kind    kind
	marks   marks
	mode    uint16
	stamp   uint64 // of its stat: while that is the same, so is the content. Zero matches nothing.
	content ref
}

// identity tells an omitted path, or a folder, from others under any name. Zero is unknown.
func (e entry) identity() int64 {
	if e.kind == folder {
		return int64(e.stamp)
	}
	return e.content.offset
}

// listing is a folder's entries, by name.
type listing []entry

func (l listing) find(name string) entry {
	if at, found := slices.BinarySearchFunc(l, name, func(e entry, name string) int { return strings.Compare(e.name, name) }); found {
		return l[at]
	}
	return entry{}
}

// seek is find for names that are asked for in order. It drops the entries before name.
func (l *listing) seek(name string) entry {
	for len(*l) > 0 && (*l)[0].name < name {
		*l = (*l)[1:]
	}
	if len(*l) > 0 && (*l)[0].name == name {
		return (*l)[0]
	}
	return entry{}
}

// An entry is stored as kind (1), mode (2), stamp (8), offset (8), size (4), sum (16) and
// the name's length (2). Version 2 goes on with the size's upper half (4) and marks (1).
// The name follows.
const (
	fixedSizeV1 = 41
	fixedSize   = 46
)

func (l listing) encode() []byte {
	le := binary.LittleEndian
	data := make([]byte, 0, len(l)*(fixedSize+16))
	for _, e := range l {
		data = append(data, byte(e.kind))
		data = le.AppendUint16(data, e.mode)
		data = le.AppendUint64(data, e.stamp)
		data = le.AppendUint64(data, uint64(e.content.offset))
		data = le.AppendUint32(data, uint32(e.content.size))
		data = append(data, e.content.sum[:]...)
		data = le.AppendUint16(data, uint16(len(e.name)))
		data = le.AppendUint32(data, uint32(e.content.size>>32))
		if e.content.borrowed {
			e.marks |= markBorrowed
		}
		data = append(data, byte(e.marks))
		data = append(data, e.name...)
	}
	return data
}

func decodeListing(data []byte, version int) (listing, error) {
	le, fixed := binary.LittleEndian, fixedSize
	if version == 1 {
		fixed = fixedSizeV1
	}
	l, text := make(listing, 0, len(data)/(fixed+8)+1), string(data)
	for len(data) >= fixed {
		end := fixed + int(le.Uint16(data[39:]))
		if end > len(data) || !isPlainName(text[fixed:end]) {
			return nil, errDamaged
		}
		e := entry{name: text[fixed:end], kind: kind(data[0]), mode: le.Uint16(data[1:]), stamp: le.Uint64(data[3:])}
		e.content = ref{offset: int64(le.Uint64(data[11:])), size: int64(le.Uint32(data[19:])), sum: sum(data[23:])}
		if version > 1 {
			e.content.size |= int64(le.Uint32(data[41:])) << 32
			e.marks, e.content.borrowed = marks(data[45])&^markBorrowed, marks(data[45])&markBorrowed != 0
		}
		l = append(l, e)
		data, text = data[end:], text[end:]
	}
	if len(data) > 0 {
		return nil, errDamaged
	}
	return l, nil
}

// isPlainName holds for the names that a snapshot may have, so that nothing is restored outside its tree.
func isPlainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}
