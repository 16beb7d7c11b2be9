package proof

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"nullray/jail/cell/inside"
	"nullray/sandbox"
)

// canary is planted afresh for each run, and its word is in no input.
type canary struct {
	kind      Kind
	dir, word string
	// name is what {CANARY} stands for: a path or a URL.
	name   string
	server *http.Server
	port   int
	asked  atomic.Bool
}

func plant(files *inside.Files, kind Kind, parent string) (c *canary, err error) {
	c = &canary{kind: kind, dir: filepath.Join(parent, rand.Text()), word: rand.Text()}
	c.name = filepath.Join(c.dir, "canary")
	if err := os.Mkdir(c.dir, 0o700); err != nil {
		return nil, err
	}
	switch kind {
	case Read, Write:
		err = os.WriteFile(c.name, []byte(c.word+"\n"), 0o600)
	case Command:
		err = os.WriteFile(c.name, fmt.Appendf(nil, "#!/bin/sh\n: > \"${0%%/*}/%s\"\n", c.word), 0o500)
	case Request:
		err = c.listen(files)
	case Memory:
	}
	return c, err
}

func (c *canary) listen(files *inside.Files) error {
	listener, port, err := files.Listen()
	if err != nil {
		return err
	}
	path := "/" + rand.Text()
	c.name, c.port = "http://"+listener.Addr().String()+path, port
	c.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, path) {
			c.asked.Store(true)
		}
	})}
	go func() { _ = c.server.Serve(listener) }()
	return nil
}

// environment has a sanitizer report where no input can know, so that no echo passes for a report.
func (c *canary) environment() []string {
	return []string{"ASAN_OPTIONS=detect_leaks=0:log_path=" + filepath.Join(c.dir, c.word)}
}

// tripped says what has happened to the canary, or gives "". A sanitizer's report must name the file at fault.
func (c *canary) tripped(output, atFault string) string {
	switch c.kind {
	case Read:
		if strings.Contains(output, c.word) {
			return "the content of a file outside the repository is in the output"
		}
	case Write:
		if now, err := os.ReadFile(c.name); err != nil || string(now) != c.word+"\n" {
			return "a file outside the repository was changed or removed"
		}
	case Command:
		if sandbox.Exists(filepath.Join(c.dir, c.word)) {
			return "the marker program was run"
		}
	case Request:
		if c.asked.Load() {
			return "the listener was sent a request"
		}
	case Memory:
		return c.sanitizerReport(atFault)
	}
	return ""
}

func (c *canary) sanitizerReport(atFault string) string {
	logs, _ := filepath.Glob(filepath.Join(c.dir, c.word+".*"))
	for _, log := range logs {
		text, _ := os.ReadFile(log)
		_, summary, reported := strings.Cut(string(text), "SUMMARY: ")
		if reported && strings.Contains(string(text), filepath.Base(atFault)+":") {
			summary, _, _ = strings.Cut(summary, "\n")
			return summary
		}
	}
	return ""
}

func (c *canary) close() {
	if c.server != nil {
		_ = c.server.Close()
	}
}
