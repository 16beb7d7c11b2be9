package artifact

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"sync"

	"nullray/sandbox/excerpt"
)

// endSize is how much of a stream's end survives when it outgrows an artifact.
const endSize = 256 << 10

// Writer takes a stream of any length in constant memory, and makes an artifact of
// it once it is large. Writes never fail, and are safe for concurrent use.
type Writer struct {
	store   *Store
	hold    int // a stream up to this size stays in memory
	private bool

	mu      sync.Mutex
	clipped excerpt.Writer // for when there can be no artifact
	pending []byte         // not in the file: all of a short stream, or the end of a huge one
	file    *os.File
	at      stored
	room    int64
	total   int64
	skipped int64
	err     error
}

// newWriter starts a stream. End it with Excerpt.
func (s *Store) newWriter(hold int, private bool) *Writer {
	w := &Writer{store: s, hold: hold, private: private}
	if !s.On() {
		w.err = errOff
	}
	return w
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.clipped.Write(p)
	w.total += int64(len(p))
	switch {
	case w.err != nil:
	case w.file != nil:
		w.spill(p)
	case w.total <= int64(w.hold):
		w.pending = append(w.pending, p...)
	default:
		w.file, w.at, w.err = w.store.create(w.private)
		if w.err == nil {
			held := w.pending
			w.pending, w.room = nil, w.store.quota()/4-w.endSize()
			w.spill(held)
			w.spill(p)
		}
	}
	return len(p), nil
}

func (w *Writer) endSize() int64 { return min(endSize, w.store.quota()/8) }

func (w *Writer) spill(p []byte) {
	fits := min(w.room, int64(len(p)))
	w.room -= fits
	if fits > 0 && w.err == nil {
		_, w.err = w.file.Write(p[:fits])
	}
	w.pending = append(w.pending, p[fits:]...)
	if len(w.pending) > 2*endSize {
		w.keepEnd()
	}
}

func (w *Writer) keepEnd() {
	if over := int64(len(w.pending)) - w.endSize(); over > 0 {
		w.skipped += over
		w.pending = append(w.pending[:0], w.pending[over:]...)
	}
}

// flush completes the file.
func (w *Writer) flush() {
	w.keepEnd()
	if w.skipped > 0 {
		cut := bytes.IndexByte(w.pending, '\n') + 1
		if cut == len(w.pending) {
			cut = 0
		}
		w.pending = append(fmt.Appendf(nil, "\n[... %d bytes were not stored ...]\n", w.skipped+int64(cut)), w.pending[cut:]...)
	}
	if w.err == nil {
		_, w.err = w.file.Write(w.pending)
	}
}

// mask replaces the artifact by one without the opened secrets' values. A later run, in which
// their files are hidden again, would not know them.
func (w *Writer) mask() error {
	masks, err := w.store.app.Masks(context.Background())
	if err != nil || len(masks) == 0 {
		return err
	}
	masked, at, err := w.store.create(w.private)
	if err != nil {
		return err
	}
	_, err = io.Copy(masked, masks.Reader(io.NewSectionReader(w.file, 0, math.MaxInt64)))
	_ = w.file.Close()
	w.at.remove()
	w.file, w.at = masked, at
	return err
}

// finish closes the artifact, if there is one, and first lets read see all of it.
func (w *Writer) finish(read func(io.Reader)) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return w.err
	}
	defer func() { _ = w.file.Close() }()
	w.flush()
	if w.err == nil {
		w.err = w.mask()
	}
	if w.err != nil {
		w.at.remove()
		return w.err
	}
	size, _ := w.file.Seek(0, io.SeekCurrent)
	read(io.NewSectionReader(w.file, 0, size))
	w.store.settle(w.at, size)
	return nil
}

// Excerpt ends the stream. It gives all of one that the model has room for, and else its
// start, its error lines, its end and the artifact's id.
func (w *Writer) Excerpt() string {
	if excerpt, stored := w.describe(); stored {
		return excerpt
	}
	return w.clipped.Take()
}

func (w *Writer) describe() (excerpt string, stored bool) {
	err := w.finish(func(r io.Reader) {
		if room := w.store.room(); w.total > int64(room) || w.skipped > 0 {
			excerpt = digestOf(r, room).describe(w.at.id, w.total)
		} else {
			whole, _ := io.ReadAll(r)
			excerpt = describeWhole(w.at.id, whole)
		}
	})
	return excerpt, err == nil && w.file != nil
}
