// Package promises holds the built binary to each promise in docs/promises.md, in every set-up.
package promises

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

var tools setups.Tools

func TestMain(m *testing.M) { tools.Main(m) }

type host = setups.Host

func in(t *testing.T, kinds []setups.Setup, test func(t *testing.T, h *host)) {
	tools.On(t, kinds, test)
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

// A run that prints text tries namespaces only once it needs a cell, and must still get the strongest method.
func TestAPrintRunFindsItsMethod(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		_, told := converse(h, scripted.Shell(`[ $PPID = 1 ] && echo "by "namespaces || echo "by "mediator`))
		setups.Contains(t, told[0], "by "+string(h.Setup.Method))
		cmd := h.Command("--print", "--output-format", "json", "hi")
		cmd.Env = append(cmd.Env, scripted.New(t, scripted.Say("hello")).Env(scripted.Chat)...)
		out, _ := setups.Run(t, cmd)
		setups.Contains(t, out, `"method":"`+string(h.Setup.Method)+`"`)
	})
}
