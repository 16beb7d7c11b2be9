package gateway

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestASecretIsRemovedHoweverTheStreamIsCut(t *testing.T) {
	const secret = "sk-sk/1"
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{secret, "sk-", "sk/1", "s", " ", `sk-sk\/1`, "sk-sk%2F1"})).Draw(t, "pieces"), "")
		var out strings.Builder
		r := newRedactor(&out, []string{secret})
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			_, _ = r.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		_ = r.Close()
		if want := strings.NewReplacer(secret, redacted, `sk-sk\/1`, redacted, "sk-sk%2F1", redacted).Replace(text); out.String() != want {
			t.Fatalf("got %q, want %q", &out, want)
		}
	})
}

func TestOnlyThePossibleStartOfASecretIsHeldBack(t *testing.T) {
	var out strings.Builder
	_, _ = newRedactor(&out, []string{"sk-secret"}).Write([]byte("data: one\n\nsk-"))
	if out.String() != "data: one\n\n" {
		t.Errorf("got %q", &out)
	}
}
