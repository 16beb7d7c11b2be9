package providers

import (
	"strconv"
	"strings"
	"testing"

	"nullray/tests/scripted"
)

func thoughtfulCall(n int) scripted.Reply {
	return scripted.Reply{Reasoning: "thought " + strconv.Itoa(n), Calls: []scripted.Call{{Name: "read", Arguments: "{}"}}}
}

func TestReasoningThatIsRefusedIsLeftOutFromThenOn(t *testing.T) {
	k := newTalk(t, scripted.Messages)
	refusal := scripted.Fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
	thoughts := func() string {
		return strings.NewReplacer("[", "", "]", "", ",", "").Replace(k.last().Get("messages.#.content.#.thinking").Raw)
	}
	k.step(thoughtfulCall(1))
	k.step(thoughtfulCall(2))
	equal(t, thoughts(), `"thought 1"`)

	k.request.System = "Another mode."
	k.step(refusal, thoughtfulCall(3))
	equal(t, thoughts(), "")
	k.request.Tail = "a task list"
	k.step(thoughtfulCall(4))
	k.step(thoughtfulCall(5))
	equal(t, thoughts(), `"thought 3"`)

	_, err := k.try(refusal, refusal)
	failsWith(t, err, "Invalid `signature`")
}
