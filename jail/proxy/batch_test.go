package proxy

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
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

func TestAGatheredBodyHoldsNothingBack(t *testing.T) {
	sent := bytes.Repeat([]byte("event\n"), batchSize)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(sent)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	transport := server.Client().Transport.(*http.Transport)
	transport.DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := net.Dial(network, address)
		return newReadAhead(conn), err
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	reply, err := sendGathering(transport, request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	got := make([]byte, 2*len(sent))
	n, err := io.ReadAtLeast(reply.Body, got, len(sent))
	if _, isGathered := reply.Body.(gathering); !isGathered || err != nil || !bytes.Equal(got[:n], sent) {
		t.Errorf("got %d of %d bytes from a %T: %v", n, len(sent), reply.Body, err)
	}
}

func TestAWriterLearnsThatItsClientHasGone(t *testing.T) {
	near, far := net.Pipe()
	_ = far.Close()
	if _, err := io.Copy(newWriteBehind(near), io.LimitReader(bytes.NewReader(make([]byte, 4*batchSize)), 4*batchSize)); err == nil {
		t.Error("no write failed")
	}
}
