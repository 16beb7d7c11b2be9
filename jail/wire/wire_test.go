package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"
)

type message struct {
	Text  string
	Items []string
}

const (
	echo  = Method[message, message]("echo")
	open  = Method[string, None]("open")
	block = Method[None, None]("block")
)

func connect(t *testing.T) (client, server *Conn, started chan struct{}) {
	t.Helper()
	mux, started := Mux{}, make(chan struct{}, 1)
	echo.Handle(mux, func(_ context.Context, m message) (message, error) { return m, nil })
	open.HandleFiles(mux, func(_ context.Context, path string, _ Files) (None, Files, error) {
		file, err := os.Open(path)
		return None{}, Files{file}, err
	})
	block.Handle(mux, func(ctx context.Context, _ None) (None, error) {
		started <- struct{}{}
		<-ctx.Done()
		return None{}, ctx.Err()
	})
	near, far, err := Pair()
	if err != nil {
		t.Fatal(err)
	}
	client, _ = Open(near, nil)
	server, _ = Open(far, mux)
	t.Cleanup(client.Close)
	return client, server, started
}

func TestConcurrentCallsKeepTheirBytes(t *testing.T) {
	client, _, _ := connect(t)
	var calls sync.WaitGroup
	for i := range 23 {
		calls.Go(func() {
			text := strings.Repeat("\xff", 1<<i)
			if reply, err := echo.Call(t.Context(), client, message{Text: text}); err != nil || reply.Text != text {
				t.Error(i, err)
			}
		})
	}
	calls.Wait()
}

func TestFilesAndErrnosCross(t *testing.T) {
	client, _, _ := connect(t)
	_, files, err := open.CallFiles(t.Context(), client, "wire_test.go", nil)
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := io.ReadAll(files[0]); !bytes.HasPrefix(text, []byte("package wire")) {
		t.Errorf("read %.20q", text)
	}
	if _, err := open.Call(t.Context(), client, "nonesuch"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "nonesuch") {
		t.Error(err)
	}
}

func TestCancellingAndClosing(t *testing.T) {
	client, server, started := connect(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-started; cancel(); <-started; server.Close() }()
	if _, err := block.Call(ctx, client, None{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if _, err := block.Call(t.Context(), client, None{}); !errors.Is(err, ErrClosed) {
		t.Error(err)
	}
}

func TestAnUnknownRequestIsFatal(t *testing.T) {
	client, server, _ := connect(t)
	if _, err := Method[None, None]("widen").Call(t.Context(), client, None{}); !errors.Is(err, ErrClosed) || !strings.Contains(server.Err().Error(), "widen") {
		t.Error(err, server.Err())
	}
}

func TestAMessagePastTheLimitIsRefusedAndTheRestGoOn(t *testing.T) {
	client, _, _ := connect(t)
	if _, err := echo.Call(t.Context(), client, message{Text: strings.Repeat("x", MaxBody)}); err == nil || !strings.Contains(err.Error(), "past the limit") {
		t.Error(err)
	}
	if _, err := echo.Call(t.Context(), client, message{}); err != nil {
		t.Error(err)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x08\x00\x00\x00\x01\x00\x00\x00\x01\x00\x04echo\x81\xa4Text\xa1x"))
	f.Add([]byte("\x0c\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x81\xa5Items\xdd\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := readFrame(bytes.NewReader(data), &Files{})
		if err != nil {
			return
		}
		m, _ := Decode[message](got.body)
		if headerSize+len(got.method)+len(got.body) > len(data) || len(m.Text) > len(data) || cap(m.Items) > len(data) {
			t.Errorf("more came out than went in: %d items", cap(m.Items))
		}
	})
}
