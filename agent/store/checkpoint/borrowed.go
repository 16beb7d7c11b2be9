package checkpoint

import (
	"encoding/binary"
	"io"

	"nullray/agent/internal/gitpack"
)

// lender is the store's copy of a pack of git's, and of its index. It is stored as the offset (8)
// and size (8) of each. A borrowed reference has the offset of that, and the start of the blob's name.
type lender struct{ pack, index ref }

const lenderSize = 32

func (l lender) encode() (data []byte) {
	for _, field := range [...]int64{l.pack.offset, l.pack.size, l.index.offset, l.index.size} {
		data = binary.LittleEndian.AppendUint64(data, uint64(field))
	}
	return data
}

// borrowedBytes reads a borrowed file, and fails if that is not the blob that it names.
func (v Version) borrowedBytes() ([]byte, error) {
	var record [lenderSize]byte
	if _, err := v.pack.file.ReadAt(record[:], v.content.offset); err != nil {
		return nil, errDamaged
	}
	open := func(fields []byte) *io.SectionReader {
		at := ref{offset: int64(binary.LittleEndian.Uint64(fields)), size: int64(binary.LittleEndian.Uint64(fields[8:]))}
		return io.NewSectionReader(storedFile{Version{v.pack, entry{kind: regular, content: at}}}, 0, at.size)
	}
	index, err := gitpack.OpenIndex(open(record[lenderSize/2:]))
	if err != nil {
		return nil, errDamaged
	}
	content, err := gitpack.NewReader(open(record[:]), index).Blob(v.content.sum[:])
	if err != nil || !v.content.namesBlob(content) {
		return nil, errDamaged
	}
	return content, nil
}

func (r ref) namesBlob(content []byte) bool {
	name := blobName(content)
	return sum(name[:]) == r.sum
}

// digest is the sum that the content would have, had it been copied. It is zero if that cannot be read.
func (v Version) digest() sum {
	if !v.content.borrowed {
		return v.content.sum
	}
	content, err := v.borrowedBytes()
	if err != nil {
		return sum{}
	}
	return sumOf(content)
}

func (v Version) hasContentOf(other Version) bool {
	if v.content.borrowed == other.content.borrowed {
		return v.content.sum == other.content.sum
	}
	return v.content.size == other.content.size && (v.stamp != 0 && v.stamp == other.stamp || v.digest() == other.digest())
}

// storedFile reads any part of a file that was copied.
type storedFile struct{ Version }

func (f storedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	if !f.isChunked() {
		return f.pack.file.ReadAt(p, f.content.offset+offset)
	}
	for n < len(p) && err == nil {
		var row [rowSize]byte
		at := offset + int64(n)
		if _, err := f.pack.file.ReadAt(row[:], f.content.offset+at/chunkSize*rowSize); err != nil {
			return n, err
		}
		part := p[n:min(len(p), n+int(chunkSize-at%chunkSize))]
		_, err = f.pack.file.ReadAt(part, int64(binary.LittleEndian.Uint64(row[:]))+at%chunkSize)
		n += len(part)
	}
	return n, err
}
