package gitpack

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// packOf has git pack versions of a file, each a few edits from the last, and gives them by their names.
func packOf(t testing.TB, versions, size int) (pack, index []byte, blobs map[Name][]byte) {
	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	content := make([]byte, size)
	_, _ = random.Read(content)
	for i := range versions {
		at := rand.New(random).IntN(len(content))
		content = slices.Concat(content[:at], fmt.Append(nil, i), content[at:])
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint("v", i)), content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	git := exec.Command("sh", "-ec", "git init -q; git hash-object -w v* > names; git pack-objects -q --delta-base-offset p < names >/dev/null; mv p-*.pack pack; mv p-*.idx index; cat names")
	git.Dir, git.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C"}
	names, err := git.Output()
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(dir + "/v*")
	blobs = map[Name][]byte{}
	for i, digits := range bytes.Fields(names) {
		var name []byte
		_, _ = fmt.Sscanf(string(digits), "%x", &name)
		blobs[Name(name)], _ = os.ReadFile(files[i])
	}
	pack, _ = os.ReadFile(dir + "/pack")
	index, _ = os.ReadFile(dir + "/index")
	return pack, index, blobs
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func TestEachBlobInAChainOfDeltasIsRead(t *testing.T) {
	const size = 200_000 // over the longest copy that a delta has
	pack, indexFile, blobs := packOf(t, 30, size)
	index, err := OpenIndex(section(indexFile))
	if err != nil || Verify(section(pack), int64(len(pack)), index) != nil || len(pack) > 3*size {
		t.Fatalf("a pack of %d bytes: %v", len(pack), err)
	}
	offsets, err := index.Locate(func(Name) bool { return true })
	if err != nil || len(offsets) != len(blobs) {
		t.Fatalf("located %d: %v", len(offsets), err)
	}
	reader := NewReader(section(pack), index)
	for name, want := range blobs {
		size, _ := reader.Size(offsets[name])
		got, err := reader.Blob(name[:16])
		if err != nil || !bytes.Equal(got, want) || size != int64(len(want)) {
			t.Errorf("%x: %d bytes, said to be %d, want %d: %v", name, len(got), size, len(want), err)
		}
	}
}

func FuzzPack(f *testing.F) {
	pack, index, _ := packOf(f, 3, 200)
	f.Add(pack, index)
	f.Fuzz(func(t *testing.T, pack, indexFile []byte) {
		_, _ = apply(indexFile, pack)
		index, err := OpenIndex(section(indexFile))
		if err != nil {
			return
		}
		offsets, _ := index.Locate(func(Name) bool { return true })
		reader := NewReader(section(pack), index)
		for name, offset := range offsets {
			size, _ := reader.Size(offset)
			if content, err := reader.Blob(name[:]); err == nil && int64(len(content)) != size {
				t.Errorf("%x has %d bytes, and is said to have %d", name, len(content), size)
			}
		}
	})
}
