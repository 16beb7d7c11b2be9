package safestream

import (
	"strings"
	"testing"

	"nullray/sandbox/safetext"
)

func FuzzChunksDoNotMatter(f *testing.F) {
	f.Add("a\r\n\u202eü\xe2\x80\x1b\r", uint8(1))
	f.Add("\xf0\x9f\x98\x80\xc2\x9b", uint8(2))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var out strings.Builder
		w := NewWriter(&out)
		for rest := text; rest != ""; {
			n := min(len(rest), 1+int(size)%5)
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		_ = w.Flush()
		if out.String() != safetext.Escape(text) {
			t.Errorf("%q, whole %q", &out, safetext.Escape(text))
		}
	})
}
