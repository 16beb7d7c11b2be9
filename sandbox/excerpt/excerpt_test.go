package excerpt

import (
	"bytes"
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestItKeepsStartAndEndInConstantMemory(t *testing.T) {
	const most = 32 << 10
	rapid.Check(t, func(t *rapid.T) {
		var out Writer
		var all []byte
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, 2*most), 0, 12).Draw(t, "writes") {
			chunk := bytes.Repeat([]byte{'A' + byte(i)}, size)
			all = append(all, chunk...)
			if _, _ = out.Write(chunk); cap(out.head)+cap(out.tail) > 4*most {
				t.Fatalf("it holds %d bytes", cap(out.head)+cap(out.tail))
			}
		}
		want := string(all)
		if lost := len(all) - headSize - tailSize; lost > 0 {
			want = fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", all[:headSize], lost, all[headSize+lost:])
		}
		if got := out.Take(); got != want || len(got) > most || out.Take() != "" {
			t.Fatalf("got %d bytes, want %d", len(got), len(want))
		}
	})
}
