package proxy

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestAllThatWasWrittenArrivesBeforeTheEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		near, far := net.Pipe()
		received := make(chan []byte)
		go func() { all, _ := io.ReadAll(far); received <- all }()
		conn := newWriteBehind(near)
		var want []byte
		for n, size := range rapid.SliceOfN(rapid.IntRange(0, batchSize/2), 0, 12).Draw(t, "sizes") {
			piece := bytes.Repeat([]byte{byte(n)}, size)
			want = append(want, piece...)
			if _, err := conn.Write(piece); err != nil {
				t.Fatal(err)
			}
			clear(piece)
		}
		_, _ = conn.SetWriteDeadline(time.Now()), conn.Close()
		if got := <-received; !bytes.Equal(got, want) {
			t.Fatalf("%d bytes arrived of %d, or others", len(got), len(want))
		}
	})
}

func TestAWriterLearnsThatItsClientHasGone(t *testing.T) {
	near, far := net.Pipe()
	_ = far.Close()
	if _, err := io.Copy(newWriteBehind(near), io.LimitReader(bytes.NewReader(make([]byte, 4*batchSize)), 4*batchSize)); err == nil {
		t.Error("no write failed")
	}
}
