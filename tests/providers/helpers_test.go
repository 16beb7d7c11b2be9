package providers

import (
	"strings"
	"testing"

	"nullray/agent/model"
	"nullray/tests/harness"
	"nullray/tests/scripted"
)

// talk is a conversation with a scripted model that stands in for one provider.
type talk struct {
	*testing.T
	server  *scripted.Server
	client  *model.Client
	request model.Request
	deltas  []model.Delta
}

func newTalk(t *testing.T, provider scripted.Wire, env ...string) *talk {
	server := scripted.New(t)
	tools := []model.ToolSpec{{Name: "read", Schema: `{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"}}}`}}
	return &talk{T: t, server: server, client: NewClient(t, append(server.Env(provider), env...)...),
		request: model.Request{System: "Be brief.", Tools: tools, Messages: []model.Message{user("hello")}}}
}

func user(text string) model.Message { return model.Message{Role: model.User, Content: text} }

func (k *talk) try(replies ...scripted.Reply) (model.Reply, error) {
	k.server.Queue(replies...)
	k.deltas = nil
	return k.client.Complete(k.Context(), k.request, func(d model.Delta) { k.deltas = append(k.deltas, d) })
}

// step adds the reply to the history, and answers it.
func (k *talk) step(replies ...scripted.Reply) model.Reply {
	k.Helper()
	reply, err := k.try(replies...)
	if err != nil {
		k.Fatal(err)
	}
	k.add(reply.Message)
	for _, call := range reply.Message.ToolCalls {
		k.add(call.Result("result", false))
	}
	if len(reply.Message.ToolCalls) == 0 {
		k.add(user("go on"))
	}
	return reply
}

func (k *talk) add(messages ...model.Message) {
	k.request.Messages = append(k.request.Messages, messages...)
}

func (k *talk) last() *scripted.Request {
	all := k.server.Requests()
	return all[len(all)-1]
}

// sent checks fields of the last request: paths and raw JSON in turn, empty for none.
func (k *talk) sent(pairs ...string) {
	k.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := k.last().Get(pairs[i]).Raw; got != pairs[i+1] {
			k.Errorf("%s is %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
}

func (k *talk) told(kind model.DeltaKind) string {
	var all strings.Builder
	for _, d := range k.deltas {
		if d.Kind == kind {
			all.WriteString(d.Text + d.Call.Arguments)
		}
	}
	return all.String()
}

func onEachWire(t *testing.T, test func(*talk), env ...string) {
	t.Parallel()
	for _, wire := range scripted.Wires() {
		for _, stream := range []string{"1", "0"} {
			t.Run(string(wire)+"/stream="+stream, func(t *testing.T) {
				t.Parallel()
				test(newTalk(t, wire, append([]string{"NULLRAY_STREAM=" + stream}, env...)...))
			})
		}
	}
}

func events(data ...string) scripted.Reply {
	return scripted.Reply{Raw: "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"}
}

// chatStream is a stream of these deltas that ends with "stop".
func chatStream(deltas ...string) scripted.Reply {
	var data []string
	for _, delta := range deltas {
		data = append(data, `{"choices":[{"delta":`+delta+`}]}`)
	}
	return events(append(data, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]")...)
}

func describe(calls []model.ToolCall) string {
	var all []string
	for _, call := range calls {
		all = append(all, call.Name+call.Arguments)
	}
	return strings.Join(all, " ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

var contains = harness.Contains

func failsWith(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	contains(t, err.Error(), parts...)
}
