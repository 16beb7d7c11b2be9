package proxy

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"nullray/jail/protocol"
	"nullray/sandbox"
)

var token = []protocol.Secret{{Name: "TOKEN", Value: "s3cr/et+value"}}

// pieces gives a text in reads of the sizes that it draws.
type pieces struct {
	t    *rapid.T
	rest string
}

func (p *pieces) Read(into []byte) (int, error) {
	if p.rest == "" {
		return 0, io.EOF
	}
	n := copy(into, p.rest[:rapid.IntRange(1, len(p.rest)).Draw(p.t, "piece")])
	p.rest = p.rest[n:]
	return n, nil
}

func TestAStreamIsMaskedWhereverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := token[0].Value
		words := rapid.SliceOf(rapid.SampledFrom([]string{value, value[:5], value[:12], "s", " ", "other text"})).Draw(t, "words")
		text := strings.Join(words, "")
		var masked io.Reader = &masker{source: &pieces{t, text}, masks: masksFor(token)}
		if rapid.Bool().Draw(t, "small reads") {
			masked = iotest.OneByteReader(masked)
		}
		got, err := io.ReadAll(masked)
		if want := strings.ReplaceAll(text, value, sandbox.Placeholder("TOKEN")); err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestAReplyThatBreaksOffKeepsTheStartOfASecretBack(t *testing.T) {
	broken := io.MultiReader(strings.NewReader("got s3cr/et+val"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, err := io.ReadAll(&masker{source: broken, masks: masksFor(token)}); string(got) != "got " || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOtherSpellingsAreMasked(t *testing.T) {
	value := token[0].Value
	for _, echo := range []string{"s3cr%2Fet%2Bvalue", `s3cr\/et+value`, encode(value), encode("a:" + value), encode("ab:" + value + ":x"), encode(":" + value)} {
		if masked := maskText(echo, masksFor(token)); !strings.Contains(masked, sandbox.Placeholder("TOKEN")) {
			t.Errorf("%q reads as %q", echo, masked)
		}
	}
}

func TestOnlyCredentialHeadersGetTheValue(t *testing.T) {
	placeholder := sandbox.Placeholder("TOKEN")
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.SetBasicAuth("me", placeholder)
	swapped := map[string]bool{"X-Api-Key": true, "Private-Token": true, "Cookie": true, "User-Agent": false, "X-Amz-Meta-Key": false, "Idempotency-Key": false}
	for name := range swapped {
		r.Header.Set(name, placeholder)
	}
	if names := placeholdersIn(r.Header); len(names) != 1 || names[0] != "TOKEN" {
		t.Errorf("found %q", names)
	}
	swapIn(r, token)
	if _, password, _ := r.BasicAuth(); password != token[0].Value {
		t.Errorf("the password is %q", password)
	}
	for name, want := range swapped {
		if got := r.Header.Get(name); (got == token[0].Value) != want {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestTheNearestRegistrysLoginIsSent(t *testing.T) {
	logins := []protocol.Secret{{Login: true, Path: "/a", Value: "of-a"}, {Login: true, Path: "/ab", Value: "of-ab"}, {Login: true, Path: "/ab/c", Value: "of-c"}}
	for path, want := range map[string]string{"/a/x": "of-a", "/ab/x": "of-ab", "/ab/c/x": "of-c", "/files": "of-a"} {
		if got := loginFor(path, logins).Value; got != want {
			t.Errorf("%s gets %s", path, got)
		}
	}
}
