// Package longrun drives prompts, artifacts, compaction, loop detection, memory and
// retrieval through the built binary.
package longrun

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

func TestScripts(t *testing.T) { scripted.RunScripts(t) }

type (
	request = scripted.Request
	reply   = scripted.Reply
)

var say, use, shell = scripted.Say, scripted.Use, scripted.Shell

// user has a home, a workspace and a model.
type user struct {
	*harness.Home
	model *scripted.Server
}

func newUser(t *testing.T, answer func(*request) reply, env ...string) *user {
	t.Parallel()
	model := scripted.NewFunc(t, answer)
	return &user{model.NewHome(t, env...), model}
}

// inTurn is a model that gives the replies, and then says "done".
func inTurn(replies ...reply) func(*request) reply {
	return func(r *request) reply {
		if r.Number > len(replies) {
			return say("done")
		}
		return replies[r.Number-1]
	}
}

// edit runs one turn in edit mode, and gives its JSON result and stderr.
func (u *user) edit(prompt string, flags ...string) (gjson.Result, string) {
	u.T.Helper()
	cmd := u.Command(append([]string{"--print", "--mode", "edit", "--perms", "allow", "--output-format", "json", prompt}, flags...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	return gjson.ParseBytes(out), stderr.String()
}

// finish is edit for a turn that must end well.
func (u *user) finish(prompt string, flags ...string) (stderr string) {
	u.T.Helper()
	result, stderr := u.edit(prompt, flags...)
	if result.Get("stopped").Str != "done" {
		u.T.Fatalf("%s\n%s", result.Raw, stderr)
	}
	return stderr
}

func (u *user) last() *request {
	all := u.model.Requests()
	return all[len(all)-1]
}

var contains, lacks = harness.Contains, harness.Lacks

var artifactID = regexp.MustCompile(`artifact ([a-z2-7]{6})\b`)

// onArtifact calls a tool on the first artifact that the conversation names.
func onArtifact(r *request, tool, more string) reply {
	return use(tool, fmt.Sprintf(`{"id":%q,%s}`, append(artifactID.FindStringSubmatch(r.History()), "", "")[1], more))
}
