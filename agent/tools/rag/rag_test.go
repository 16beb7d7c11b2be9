package rag

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/internal/terms"
)

func TestPassagesCoverEveryWordOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"\n", "\r\n", "word ", strings.Repeat("é", 170), strings.Repeat("x", 1200)})
		text := strings.Join(rapid.SliceOfN(pieces, 0, 60).Draw(t, "pieces"), "")
		end := 0
		for _, p := range split("a", text) {
			if p.Start < end || strings.TrimSpace(text[end:p.Start]) != "" || p.End-p.Start > longestPassage || p.Line != 1+strings.Count(text[:p.Start], "\n") {
				t.Fatalf("after byte %d comes %+v", end, p)
			}
			end = p.End
		}
		if strings.TrimSpace(text[end:]) != "" {
			t.Fatal("the end is missing")
		}
	})
}

func TestVersion1VectorsOpen(t *testing.T) {
	saved, err := os.ReadFile("testdata/v1.vectors")
	if err != nil {
		t.Fatal(err)
	}
	v := &vectors{byDigest: map[digest][]int8{}}
	v.read(bytes.NewReader(saved))
	if got := v.byDigest[digestOf("text")]; !slices.Equal(got, []int8{127, -63, 0}) || terms.Cosine([]float32{2, -1, 0}, got) < 0.999 {
		t.Fatalf("got %v", got)
	}
	v.put(digestOf("text"), []float32{2, -1, 0})
	var written bytes.Buffer
	if err := v.write(&written); err != nil || !bytes.Equal(written.Bytes(), saved) {
		t.Errorf("wrote %q (%v)", &written, err)
	}
}

func FuzzVectorsHaveOneLength(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x00twelve bytesab and a torn end"))
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		v := &vectors{byDigest: map[digest][]int8{}}
		v.read(bytes.NewReader(append([]byte(magic), data...)))
		for _, vector := range v.byDigest {
			if len(vector) != v.length {
				t.Fatalf("%d, want %d", len(vector), v.length)
			}
		}
	})
}
