// Package promises holds the built binary to each row of docs/security.md, in every set-up.
package promises

import (
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/setups"
)

var tools setups.Tools

func TestMain(m *testing.M) {
	var remove func()
	var err error
	if tools, remove, err = setups.Build(); err != nil {
		log.Fatal(err)
	}
	defer remove()
	m.Run()
}

type host = setups.Host

func in(t *testing.T, kinds []setups.Setup, test func(t *testing.T, h *host)) {
	t.Helper()
	for _, setup := range kinds {
		// An emulated kernel is slow, so tests/kernels may name a few.
		if only := os.Getenv("SETUPS"); only != "" && !strings.Contains(only, setup.Name) {
			continue
		}
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			test(t, tools.New(t, setup))
		})
	}
}

func everywhere(t *testing.T, test func(t *testing.T, h *host)) {
	t.Helper()
	t.Parallel()
	in(t, setups.All, test)
}

const canary = "c4nary-7f3a"

// serve listens on the host, answers with the canary, and counts its visitors.
func serve(t testing.TB, network, address string) (net.Addr, *atomic.Int32) {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	visits := new(atomic.Int32)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			visits.Add(1)
			_, _ = io.WriteString(conn, canary)
			_ = conn.Close()
		}
	}()
	return listener.Addr(), visits
}

// compile builds testdata/NAME.c into the workspace.
func compile(h *host, name string) {
	h.T.Helper()
	harness.Need(h.T, "gcc")
	source, err := os.ReadFile(filepath.Join("testdata", name+".c"))
	if err != nil {
		h.T.Fatal(err)
	}
	h.Write(name+".c", string(source))
	h.Do("gcc -O1 -pthread -o " + name + " " + name + ".c")
}

func TestEachSetupIsWhatItSays(t *testing.T) {
	t.Parallel()
	in(t, append([]setups.Setup{setups.NoListener}, setups.All...), func(t *testing.T, h *host) {
		out, _ := setups.Run(t, h.Command("--doctor"))
		setups.Contains(t, out, "cells are built with: "+string(h.Setup.Method))
	})
}

func TestSelfTest(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		out, status := setups.Run(t, h.Command("--self-test"))
		if setups.Contains(t, out, "every promise that is claimed held", "!FAILED", "!not kept"); status != 0 {
			t.Errorf("status %d", status)
		}
	})
}
