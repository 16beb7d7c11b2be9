package gitpack

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"io"
	"sort"
)

// Index is a pack's .idx file, of version 2: a header, 256 counts, and then tables of sorted
// names, checksums, offsets and large offsets. The pack's checksum and its own end it.
type Index struct {
	file  *io.SectionReader
	count int64
	pack  Name
}

const (
	indexHeader = "\xfftOc\x00\x00\x00\x02"
	namesAt     = int64(len(indexHeader)) + 256*4
	perObject   = sha1.Size + 4 + 4
	trailer     = 2 * sha1.Size
)

// OpenIndex reads only the file's start and end.
func OpenIndex(file *io.SectionReader) (Index, error) {
	var start [namesAt]byte
	if _, err := file.ReadAt(start[:], 0); err != nil || !bytes.HasPrefix(start[:], []byte(indexHeader)) {
		return Index{}, ErrDamaged
	}
	x := Index{file: file, count: int64(binary.BigEndian.Uint32(start[namesAt-4:]))}
	if _, err := file.ReadAt(x.pack[:], file.Size()-trailer); err != nil || file.Size() < namesAt+x.count*perObject+trailer {
		return Index{}, ErrDamaged
	}
	return x, nil
}

// Locate gives the offsets of the wanted objects that the pack has. It reads all of the
// index, and fails unless that has its own checksum.
func (x Index) Locate(wanted func(Name) bool) (map[Name]int64, error) {
	hash := sha1.New()
	in := bufio.NewReaderSize(io.TeeReader(io.NewSectionReader(x.file, 0, x.file.Size()-sha1.Size), hash), 64<<10)
	_, _ = in.Discard(int(namesAt))
	type hit struct {
		name Name
		row  int64
	}
	var hits []hit
	var name Name
	for row := range x.count {
		_, _ = io.ReadFull(in, name[:])
		if wanted(name) {
			hits = append(hits, hit{name, row})
		}
	}
	_, _ = in.Discard(int(4 * x.count))
	offsets, next := make(map[Name]int64, len(hits)), int64(0)
	var field [4]byte
	for _, h := range hits {
		_, _ = in.Discard(int(4 * (h.row - next)))
		_, _ = io.ReadFull(in, field[:])
		offsets[h.name], next = x.widen(field), h.row+1
	}
	_, _ = io.Copy(io.Discard, in)
	if _, err := x.file.ReadAt(name[:], x.file.Size()-sha1.Size); err != nil || Name(hash.Sum(nil)) != name {
		return nil, ErrDamaged
	}
	return offsets, nil
}

// find gives the offset of the object whose name starts with prefix.
func (x Index) find(prefix []byte) (int64, error) {
	var name Name
	row, found := sort.Find(int(x.count), func(row int) int {
		_, _ = x.file.ReadAt(name[:], namesAt+int64(row)*sha1.Size)
		return bytes.Compare(prefix, name[:len(prefix)])
	})
	var field [4]byte
	if _, err := x.file.ReadAt(field[:], namesAt+x.count*(sha1.Size+4)+int64(row)*4); err != nil || !found {
		return 0, ErrDamaged
	}
	return x.widen(field), nil
}

// widen gives the offset that a field holds or, with its top bit set, points to.
func (x Index) widen(field [4]byte) int64 {
	const isLarge = 1 << 31
	offset := int64(binary.BigEndian.Uint32(field[:]))
	if offset < isLarge {
		return offset
	}
	var large [8]byte
	_, _ = x.file.ReadAt(large[:], namesAt+x.count*perObject+(offset-isLarge)*8)
	return int64(binary.BigEndian.Uint64(large[:]) &^ (1 << 63))
}
