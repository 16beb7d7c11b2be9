package crash

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nullray/profiles/setting"
)

const secret = "sk-live-0123456789abcdef"

//go:noinline
func explode(how string, word uint64) {
	if how == "value" {
		panic("the key is " + secret + "\n" + secret)
	}
	_ = []int{}[word&7]
}

func TestDumpHasThePlaceAndNoValues(t *testing.T) {
	if how := os.Getenv("CRASH_TEST"); how != "" {
		explode(how, 0x5ec2e75ec2e7)
	}
	for how, fault := range map[string]string{"value": "its message is left out", "index": "index out of range [7]"} {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = []string{"CRASH_TEST=" + how}
		var trace strings.Builder
		if cmd.Stderr = &trace; cmd.Run() == nil {
			t.Fatal("the child did not crash")
		}
		dirs := setting.Dirs{Config: t.TempDir()}
		path, err := Dump{"1.0", "agent", "panic", trace.String()}.Save(dirs)
		if err != nil || Latest(dirs) != path {
			t.Fatalf("saved %q, %v; latest is %q", path, err, Latest(dirs))
		}
		data, _ := os.ReadFile(path)
		for _, want := range []string{fault, "nullray/jail/crash.explode\n", "crash_test.go:"} {
			if !strings.Contains(string(data), want) {
				t.Errorf("no %q in:\n%s", want, data)
			}
		}
		if strings.Contains(string(data), secret) || strings.Contains(string(data), "5ec2e7") {
			t.Errorf("a value is in:\n%s", data)
		}
	}
}

func TestOldDumpsAreDropped(t *testing.T) {
	dirs := setting.Dirs{Config: t.TempDir()}
	if err := os.Mkdir(folder(dirs), 0o700); err != nil || Latest(dirs) != "" {
		t.Fatal(err, Latest(dirs))
	}
	for i := range keptDumps + 5 {
		if err := os.WriteFile(filepath.Join(folder(dirs), "1999"+string(rune('a'+i))+".txt"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if path, err := (Dump{}).Save(dirs); err != nil || Latest(dirs) != path || len(list(dirs)) != keptDumps {
		t.Errorf("%v; kept %v", err, list(dirs))
	}
}
