package providers

import (
	"slices"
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
	k.step(thoughtfulCall(4))
	equal(t, thoughts(), `"thought 3"`)

	_, err := k.try(refusal, refusal)
	failsWith(t, err, "Invalid `signature`")
}

// The server refuses thinking whose prefix has changed, and that would fail the test.
func TestBoundReasoningIsLeftOutOnlyWhereItNoLongerHolds(t *testing.T) {
	k := newTalk(t, scripted.Messages, "NULLRAY_MODEL=claude-sonnet-5-6")
	for n := range 3 {
		k.step(thoughtfulCall(n))
	}
	k.request.Messages = slices.Clone(k.request.Messages)
	k.request.Messages[4].Content = "a stub"
	k.step(thoughtfulCall(3))
	k.client.Forget() // as after a resume
	k.step(thoughtfulCall(4))
	k.sent("messages.#.content.#.thinking|@flatten", `["thought 0","thought 1","thought 3"]`)

	k.request.System = "Other instructions."
	k.step(thoughtfulCall(5))
	k.step(thoughtfulCall(6))
	k.sent("messages.#.content.#.thinking|@flatten", `["thought 5"]`)
}

func TestReasoningGoesBackInTheFieldThatItCameIn(t *testing.T) {
	for _, c := range []struct {
		provider          scripted.Wire
		delta, path, want string
	}{
		{"groq", `{"reasoning":"hm","content":"ok"}`, "messages.2.reasoning", `"hm"`},
		{"mistral", `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"ok"}]}`, "messages.2.content.0.thinking.0.text", `"hm"`},
		{"gemini", `{"content":"<thought>hm</thought>ok","extra_content":{"google":{"thought":true}}}`, "messages.2.content", `"ok"`},
	} {
		k := newTalk(t, c.provider)
		equal(t, k.step(chatStream(c.delta)).Message.Reasoning, "hm")
		k.step(scripted.Say("ok"))
		k.sent(c.path, c.want)
	}
}

func TestGeminisSummariesAreNoPartOfTheAnswer(t *testing.T) {
	k := newTalk(t, "gemini", "NULLRAY_MODEL=gemini-4-argon", "NULLRAY_REASONING=max")
	reply := k.step(chatStream(`{"content":"<thought>hm","extra_content":{"google":{"thought":true}}}`, `{"content":"</thought>ok"}`)).Message
	equal(t, reply.Reasoning+"|"+reply.Content, "hm|ok")
	k.sent("extra_body.google.thinking_config", `{"thinking_level":"high","include_thoughts":true}`, "reasoning_effort", "")
}

func TestRefusedSummariesLeaveTheEffort(t *testing.T) {
	k := newTalk(t, scripted.Responses, "NULLRAY_MODEL=gpt-5.5", "NULLRAY_REASONING=high")
	k.step(scripted.Fail(400, "Your organization must be verified to generate reasoning summaries"), scripted.Say("ok"))
	k.sent("reasoning", `{"effort":"high"}`)
}
