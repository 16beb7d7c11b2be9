//go:build live

package live

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"nullray/tests/harness"
)

// piAgent gives pi the same model, limits and kind of tools as nullray. pi has no
// sandbox and contacts its makers, so it runs offline, and in a cell as well.
func piAgent(t *testing.T, home *harness.Home, host string) func(prompt string) {
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }) {
		t.Fatal("pi runs only where there is nothing but loopback; use tests/live/run")
	}
	installed, piHome := filepath.Join(os.Getenv("LIVE_DIR"), "pi"), harness.TempDir(t)
	home.Write(piHome+"/.pi/agent/models.json", fmt.Sprintf(`{"providers": {"local": {"baseUrl": "http://%s/v1", "api": "openai-completions", "apiKey": "dummy",
		"compat": {"supportsDeveloperRole": false, "maxTokensField": "max_tokens"},
		"models": [{"id": "small", "contextWindow": 8192, "maxTokens": %d}]}}}`, host, replyTokens))
	home.Write(piHome+"/.pi/agent/settings.json", `{"compaction": {"enabled": false}}`)
	_, port, _ := net.SplitHostPort(host)
	return func(prompt string) {
		ctx, cancel := context.WithTimeout(t.Context(), taskTime)
		defer cancel()
		cmd := exec.CommandContext(ctx, harness.Binary(t), "exec", "--", "env", "-i", "PATH="+os.Getenv("PATH"), "HOME="+piHome, "PI_OFFLINE=1",
			installed+"/node_modules/.bin/pi", "--provider", "local", "--model", "small", "--no-session", "--tools", "read,edit,write", "-p", prompt)
		cmd.Dir = home.Workspace
		cmd.Env = append(slices.Clip(home.Env), "NULLRAY_SANDBOX_EXTRA_RO="+installed, "NULLRAY_SANDBOX_EXTRA_RW="+piHome, "NULLRAY_SANDBOX_HOSTS=localhost:"+port)
		out, err := cmd.CombinedOutput()
		if t.Logf("%s", out); err != nil && ctx.Err() == nil {
			t.Errorf("pi failed: %v", err)
		}
	}
}
