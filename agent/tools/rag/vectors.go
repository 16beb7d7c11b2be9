package rag

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"nullray/agent/store/statedir"
)

// A file of vectors has this line, their length as a 32-bit number, and then each
// passage's digest and vector. It holds no text. It is a cache: one that cannot be
// read is made again.
const (
	magic         = "nullray vectors 1\n"
	maxDimensions = 8192
)

// vectors holds one embedding model's, at a byte a dimension.
type vectors struct {
	name     string
	length   int
	byDigest map[digest][]int8
	changed  bool
}

func fileFor(embedder string) string {
	return fmt.Sprintf("%.8x.vectors", sha256.Sum256([]byte(embedder)))
}

func loadVectors(dir statedir.Dir, name string) *vectors {
	v := &vectors{name: name, byDigest: map[digest][]int8{}}
	if file, err := dir.Open(name); err == nil {
		defer file.Close()
		v.read(bufio.NewReader(file))
	}
	return v
}

func (v *vectors) read(from io.Reader) {
	var header [len(magic) + 4]byte
	if _, err := io.ReadFull(from, header[:]); err != nil || string(header[:len(magic)]) != magic {
		return
	}
	length := binary.LittleEndian.Uint32(header[len(magic):])
	if length > maxDimensions {
		return
	}
	v.length = int(length)
	for range 2 * maxEmbedded {
		var id digest
		vector := make([]int8, length)
		if _, err := io.ReadFull(from, id[:]); err != nil || binary.Read(from, binary.LittleEndian, vector) != nil {
			return
		}
		v.byDigest[id] = vector
	}
}

func (v *vectors) write(to io.Writer) error {
	out := bufio.NewWriter(to)
	_, _ = out.Write(binary.LittleEndian.AppendUint32([]byte(magic), uint32(v.length)))
	for id, vector := range v.byDigest {
		_, _ = out.Write(id[:])
		_ = binary.Write(out, binary.LittleEndian, vector)
	}
	return out.Flush() // it has the first error
}

// expect drops vectors of another length: the server now runs another model under the name.
func (v *vectors) expect(length int) {
	if v.length != length {
		v.length = length
		clear(v.byDigest)
	}
}

func (v *vectors) put(id digest, vector []float32) {
	largest := max(slices.Max(vector), -slices.Min(vector), 1e-20)
	small := make([]int8, len(vector))
	for i, x := range vector {
		small[i] = int8(x / largest * 127)
	}
	v.byDigest[id], v.changed = small, true
}

// keep drops the vectors of passages that are gone.
func (v *vectors) keep(passages []passage) {
	kept := make(map[digest][]int8, len(passages))
	for _, p := range passages {
		if vector, ok := v.byDigest[p.Digest]; ok {
			kept[p.Digest] = vector
		}
	}
	v.changed = v.changed || len(kept) < len(v.byDigest)
	v.byDigest = kept
}
