//go:build live

// Package live runs nullray against real local model servers. Start it with make test-live.
package live

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"nullray/tests/harness"
)

func modelFile(name string) string {
	return filepath.Join(os.Getenv("LIVE_DIR"), path.Base(name)+".gguf")
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// serve starts a server for the length of the test, and waits until health answers.
func serve(t *testing.T, health string, env []string, argv ...string) {
	cmd := exec.Command("nice", argv...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), env...), &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	harness.Eventually(t, argv[0]+" is ready", func() bool {
		response, err := http.Get(health)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// llamaServer gives the address of a new llama-server.
func llamaServer(t *testing.T, model string, args ...string) string {
	port := freePort(t)
	argv := []string{"llama-server", "-m", modelFile(model), "--port", port, "-np", "1", "-t", cmp.Or(os.Getenv("LIVE_THREADS"), "1")}
	serve(t, "http://127.0.0.1:"+port+"/health", nil, append(argv, args...)...)
	return "127.0.0.1:" + port
}

// run gives the result of a run with the file tools, and logs the calls that the model made.
func run(home *harness.Home, mode, prompt string) gjson.Result {
	home.T.Helper()
	cmd := home.Command("--print", "--mode", mode, "--perms", "allow", "--gate", "write", "--trace", "--usage", "--timeout", "1800", "--output-format", "json", prompt)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	result := gjson.ParseBytes(out)
	home.T.Logf("%s%s%s", &stderr, result.Get("text").Str, result.Get("err").Str)
	return result
}
