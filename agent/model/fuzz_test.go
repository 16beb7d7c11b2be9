package model

import (
	"encoding/json"
	"strings"
	"testing"

	"nullray/agent/model/catalog"
	"nullray/profiles/setting"
)

func bareTarget(d dialect) *target {
	t := &target{dialect: d}
	t.facts.Store(&catalog.Model{})
	return t
}

// Whatever a server sends, the reply can go back to it as valid JSON, and no call
// without a fault has broken arguments.
func FuzzReply(f *testing.F) {
	f.Add(`data: {"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","text":"a"},7],"tool_calls":[{"function":{"name":"a","arguments":"{"}}]},"finish_reason":"length"}]}`)
	f.Add(`{"content":[{"type":"thinking","thinking":"a","signature":"s"},{"type":"tool_use","input":{"a":1}}],"stop_reason":"max_tokens"}`)
	f.Add(`{"output":[{"type":"reasoning","encrypted_content":"x"},{"type":"message","phase":"p"},{"type":"function_call","arguments":"[]"}]}`)
	f.Add(`{"message":{"thinking":"a","content":"<function=a><parameter=b>1</parameter></function>"},"done":true}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, p := range []dialect{chat{}, anthropic{}, responses{}, ollama{}} {
			target, d := bareTarget(p), &draft{emit: func(Delta) {}}
			if target.receive(strings.NewReader(body), d) != nil {
				continue
			}
			p.finish(d)
			request := Request{Tools: []ToolSpec{{Name: "a"}}, Messages: []Message{d.reply().Message}}
			_, written := takeTextCalls(request.Messages[0].Content, request)
			for _, call := range append(written, request.Messages[0].ToolCalls...) {
				if call.ID == "" || call.Fault == "" && !isObject(call.Arguments) {
					t.Errorf("%T would run %+v", p, call)
				}
			}
			q := target.newQuery(request, &setting.Settings{})
			if encoded, _ := q.encode(q.frame()); !json.Valid(encoded) {
				t.Errorf("%T would send %s", p, encoded)
			}
		}
	})
}

func TestOldExchangesAreNotEncodedAgain(t *testing.T) {
	allocations := func(steps int) float64 {
		request := Request{Messages: []Message{{Role: User, Content: "go"}}}
		for range steps {
			call := ToolCall{ID: newCallID(), Name: "read", Arguments: "{}"}
			request.Messages = append(request.Messages, Message{Role: Assistant, ToolCalls: []ToolCall{call}}, call.Result("ok", false))
		}
		q := bareTarget(chat{}).newQuery(request, &setting.Settings{})
		return testing.AllocsPerRun(3, func() { q.encode(q.frame()) })
	}
	if early, late := allocations(10), allocations(1000); late > 2*early {
		t.Errorf("step 10 makes %v allocations, and step 1000 makes %v", early, late)
	}
}
