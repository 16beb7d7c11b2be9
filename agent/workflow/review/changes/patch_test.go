package changes

import (
	"reflect"
	"strings"
	"testing"
)

func FuzzPatch(f *testing.F) {
	f.Add("diff --git a/x b/x\n@@ -1 +1 @@\n-a\n+b\ndiff --git a/y \"b/\\303\"\nrename from y\nrename to \"\\303\"\n", "diff --git a/z b/z", uint8(7))
	f.Add("diff --git \n@@\n+\x00\n", "rename to z", uint8(0))
	f.Fuzz(func(t *testing.T, patch, content string, at uint8) {
		var whole, halves, posing patchReader
		cut := min(int(at), len(patch))
		_, _ = whole.Write([]byte(patch))
		_, _ = halves.Write([]byte(patch[:cut]))
		_, _ = halves.Write([]byte(patch[cut:]))
		if got, want := halves.files, whole.files; !reflect.DeepEqual(got, want) {
			t.Errorf("cut at %d: got %+v, want %+v", cut, got, want)
		}

		_, _ = posing.Write([]byte("diff --git a/x y b/x y\n@@ -0,0 +1 @@\n+" + strings.ReplaceAll(content, "\n", "\n+") + "\n"))
		if files, err := posing.files, posing.err; err != nil || len(files) != 1 || files[0].Path != "x y" || files[0].Notes != nil {
			t.Errorf("content posed as a header: %+v, %v", files, err)
		}
	})
}
