package promises

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"nullray/jail/protocol"
	"nullray/sandbox/procs"
	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

func proxiesOf(supervisor int) (pids []int) {
	for _, pid := range procs.Children(supervisor) {
		if name, _ := os.ReadFile(procs.Path(pid, "cmdline")); string(name) == protocol.ProxyRole+"\x00" {
			pids = append(pids, pid)
		}
	}
	return pids
}

func hasEnded(pid int) bool {
	state := procs.Field(pid, "status", "State")
	return state == "" || strings.HasPrefix(state, "Z")
}

// checkProxy looks at the process from outside. What its filter refuses is in sandbox/filter's test.
func checkProxy(t *testing.T, pid, supervisor int, secrets ...string) {
	status := func(pid int, name string) string { return procs.Field(pid, "status", name) }
	for _, thread := range procs.Numbered(pid, "task") {
		if status(thread, "NoNewPrivs") != "1" || status(thread, "Seccomp_filters") == status(supervisor, "Seccomp_filters") {
			t.Errorf("thread %d of the proxy has no filter of its own", thread)
		}
	}
	for _, fd := range procs.Numbered(pid, "fd") {
		// The runtime keeps the file of its processor limit open.
		if file, _ := os.Readlink(procs.Path(pid, fmt.Sprint("fd/", fd))); strings.HasPrefix(file, "/") && file != os.DevNull && !strings.Contains(file, "/cpu.") {
			t.Errorf("the proxy holds %s", file)
		}
	}
	memory, err := memoryOf(pid)
	if err != nil || !bytes.Contains(memory, []byte("site.example")) {
		t.Errorf("the proxy's memory was not read: %v", err)
	}
	for _, secret := range secrets {
		if bytes.Contains(memory, []byte(secret)) {
			t.Errorf("the proxy holds %s", secret)
		}
	}
}

func TestTheProxyIsConfinedHoldsNoKeyAndIsReplaced(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.RootNamespaces, setups.RootDocker}, func(t *testing.T, h *host) {
		// This is the user's own proxy, and so also the site: no name is looked up.
		var login atomic.Value
		usersProxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			login.Store(strings.TrimPrefix(r.Header.Get("Proxy-Authorization"), "Basic "))
			fmt.Fprintln(w, "fetched", r.RequestURI)
		}))
		defer usersProxy.Close()
		h.Set("HTTP_PROXY=http://ann:" + canary + "@" + usersProxy.Listener.Addr().String())
		h.Set("NULLRAY_SANDBOX_HOSTS=site.example")

		started, last := make(chan int, 1), make(chan int, 1)
		var supervisor int
		model := scripted.NewFunc(t, func(request *scripted.Request) scripted.Reply {
			if request.Number == 1 {
				supervisor = <-started
				return scripted.Shell("true")
			}
			proxies := proxiesOf(supervisor)
			if want := min(request.Number-2, 1); len(proxies) != want {
				t.Errorf("step %d has the proxies %v, want %d", request.Number, proxies, want)
				last <- 0
				return scripted.Say("done")
			}
			if request.Number > 2 {
				setups.Contains(t, request.History(), fmt.Sprint("fetched http://site.example/", request.Number-1))
				checkProxy(t, proxies[0], supervisor, scripted.Key, canary, fmt.Sprint(login.Load()))
			}
			switch request.Number {
			case 3:
				_ = syscall.Kill(proxies[0], syscall.SIGKILL)
				harness.Eventually(t, "the first proxy is reaped", func() bool { return procs.Field(proxies[0], "status", "State") == "" })
			case 4:
				_ = syscall.Kill(supervisor, syscall.SIGKILL)
				last <- proxies[0]
			}
			return scripted.Shell(fmt.Sprint(`curl -sx "$http_proxy" http://site.example/`, request.Number))
		})
		cmd := h.Command("--print", "--mode", "edit", "--perms", "allow", "go")
		cmd.Env = append(cmd.Env, model.Env(scripted.Chat)...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		started <- cmd.Process.Pid
		_ = cmd.Wait()
		if len(model.Requests()) != 4 {
			t.Fatalf("the run ended after %d requests", len(model.Requests()))
		}
		second := <-last
		harness.Eventually(t, "the proxy ends with nullray", func() bool { return hasEnded(second) })
	})
}
