package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"
)

// A file over chunkSize is stored in chunks of that size, so that its versions share
// those that did not change. Its reference has its whole size and sum, and the offset
// of a table with a row for each chunk: offset (8) and CRC-32 (4).
const (
	chunkSize = 256 << 10
	rowSize   = 12
)

var buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// putFile stores up to size bytes, unless known already holds them.
func (a *appender) putFile(source io.Reader, size int64, known ref) (ref, error) {
	if known.borrowed && known.size == size {
		return a.putUnlessBlob(source, known)
	}
	buffer := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buffer)
	rest := &io.LimitedReader{R: source, N: size}
	chunk, err := readChunk(rest, buffer)
	if err != nil {
		return ref{}, err
	}
	if size <= chunkSize || len(chunk) < chunkSize {
		return a.put(chunk, known)
	}
	var stored ref
	var table []byte
	hash := sha256.New()
	for len(chunk) > 0 {
		hash.Write(chunk)
		stored.size += int64(len(chunk))
		table, err = a.putChunk(table, chunk)
		if err != nil {
			return ref{}, err
		}
		chunk, err = readChunk(rest, buffer)
		if err != nil {
			return ref{}, err
		}
	}
	stored.sum = sum(hash.Sum(nil))
	switch {
	case stored.sum == known.sum:
		return known, nil
	case stored.size == chunkSize: // it has shrunk meanwhile
		stored.offset = int64(binary.LittleEndian.Uint64(table))
		return stored, nil
	}
	written, err := a.put(table, ref{})
	stored.offset = written.offset
	return stored, err
}

// putUnlessBlob keeps a loan for a file that was only touched.
func (a *appender) putUnlessBlob(source io.Reader, known ref) (ref, error) {
	content, err := io.ReadAll(io.LimitReader(source, known.size))
	if err != nil {
		return ref{}, readFailure{err}
	}
	if known.namesBlob(content) {
		return known, nil
	}
	return a.putFile(bytes.NewReader(content), int64(len(content)), ref{})
}

// readFailure is an error of the file that is being stored, and not of the store.
type readFailure struct{ error }

func isReadFailure(err error) bool {
	_, is := errors.AsType[readFailure](err)
	return is
}

// readChunk fills the buffer, unless the source ends first.
func readChunk(source *io.LimitedReader, buffer *[chunkSize]byte) ([]byte, error) {
	n, err := io.ReadFull(source, buffer[:])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		// A short chunk must be the last, even if the file grows again.
		source.N = 0
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, readFailure{err}
	}
	return buffer[:n], nil
}

// putChunk stores a chunk that the pack lacks, and adds its row to table.
func (a *appender) putChunk(table, chunk []byte) (_ []byte, err error) {
	checksum := crc32.ChecksumIEEE(chunk)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.chunks == nil {
		a.chunks = map[uint32]int64{}
		a.learnChunks(a.base)
	}
	offset, found := a.chunks[checksum]
	if !found || !a.holds(offset, chunk) {
		offset, err = a.write(chunk)
		a.chunks[checksum] = offset
	}
	table = binary.LittleEndian.AppendUint64(table, uint64(offset))
	return binary.LittleEndian.AppendUint32(table, checksum), err
}

// holds compares the bytes, so a checksum that two chunks share costs only space.
func (a *appender) holds(offset int64, chunk []byte) bool {
	if offset >= a.start && a.buffer.Flush() != nil {
		return false
	}
	buffer := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buffer)
	n, _ := a.pack.file.ReadAt(buffer[:len(chunk)], offset)
	return bytes.Equal(buffer[:n], chunk)
}

// learnChunks notes those of every large file, since one that was renamed needs no copy either.
func (a *appender) learnChunks(v Version) {
	entries, _ := v.listing()
	for _, e := range entries {
		a.learnChunks(Version{v.pack, e})
	}
	if !v.isChunked() {
		return
	}
	_ = v.eachChunk(func(offset, _ int64, checksum uint32) error {
		a.chunks[checksum] = offset
		return nil
	})
}

func (v Version) isChunked() bool {
	return v.kind == regular && v.pack.version > 1 && !v.content.borrowed && v.content.size > chunkSize
}

func (v Version) eachChunk(visit func(offset, size int64, checksum uint32) error) error {
	var row [rowSize]byte
	for at, left := v.content.offset, v.content.size; left > 0; at, left = at+rowSize, left-chunkSize {
		if _, err := v.pack.file.ReadAt(row[:], at); err != nil {
			return errDamaged
		}
		if err := visit(int64(binary.LittleEndian.Uint64(row[:])), min(left, chunkSize), binary.LittleEndian.Uint32(row[8:])); err != nil {
			return err
		}
	}
	return nil
}

// copyTo streams a file's content, and fails if that is not what was stored.
func (v Version) copyTo(w io.Writer) (err error) {
	if v.content.borrowed {
		content, err := v.borrowedBytes()
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	}
	hash := sha256.New()
	buffer := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buffer)
	copyStretch := func(offset, size int64, _ uint32) error {
		_, err := io.CopyBuffer(io.MultiWriter(w, hash), io.NewSectionReader(v.pack.file, offset, size), buffer[:])
		return err
	}
	if v.isChunked() {
		err = v.eachChunk(copyStretch)
	} else {
		err = copyStretch(v.content.offset, v.content.size, 0)
	}
	if err == nil && sum(hash.Sum(nil)) != v.content.sum {
		return errDamaged
	}
	return err
}

// bytes gives the content of a file of at most MaxFile bytes.
func (v Version) bytes() ([]byte, error) {
	if v.content.size < 0 || v.content.size > MaxFile {
		return nil, errDamaged
	}
	content := bytes.NewBuffer(make([]byte, 0, v.content.size))
	err := v.copyTo(content)
	return content.Bytes(), err
}
