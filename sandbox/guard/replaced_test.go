package guard

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASecretStaysHiddenOnceItIsReplaced(t *testing.T) {
	secret := filepath.Join(t.TempDir(), ".env")
	file, err := os.Create(secret)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	// With a second link it looks as any file does in the instant of its removal.
	if os.Link(secret, secret+"~") != nil || os.Remove(secret) != nil {
		t.Fatal("cannot replace the file")
	}
	object, err := Identify(int(file.Fd()))
	if rules := NewSet([]*Rule{{Path: secret, Kind: Hidden}}); err != nil || rules.Hiding(object) == nil {
		t.Errorf("%s is open: %v", object.Path, err)
	}
}
