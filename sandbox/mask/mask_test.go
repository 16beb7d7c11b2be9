package mask

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

const value = "s3cr/et+value"

var masks = Set{}.With(value, "[key]")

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
		words := rapid.SliceOf(rapid.SampledFrom([]string{value, value[:5], value[:12], "s3cr%2Fet%2Bvalue", "s", " ", "other text"})).Draw(t, "words")
		text := strings.Join(words, "")
		masked := masks.Reader(&pieces{t, text})
		if rapid.Bool().Draw(t, "small reads") {
			masked = iotest.OneByteReader(masked)
		}
		got, err := io.ReadAll(masked)
		if want := strings.NewReplacer(value, "[key]", "s3cr%2Fet%2Bvalue", "[key]").Replace(text); err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestAStreamThatBreaksOffKeepsTheStartOfASecretBack(t *testing.T) {
	broken := io.MultiReader(strings.NewReader("got s3cr/et+val"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, err := io.ReadAll(masks.Reader(broken)); string(got) != "got " || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOnlyThePossibleStartOfASecretIsHeldBack(t *testing.T) {
	first := make([]byte, 100)
	n, _ := masks.Reader(strings.NewReader("data: one\n\ns3c")).Read(first)
	if string(first[:n]) != "data: one\n\n" {
		t.Errorf("got %q", first[:n])
	}
}
