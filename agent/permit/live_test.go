//go:build live

package permit

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/tidwall/gjson"

	"nullray/agent/model"
	"nullray/profiles/setting"
)

// chatServer is the base URL of a chat completions server that needs no key.
type chatServer string

func (url chatServer) Complete(ctx context.Context, request model.Request, _ func(model.Delta)) (model.Reply, error) {
	body, _ := json.Marshal(map[string]any{"model": os.Getenv("TEST_SIDE_MODEL"), "temperature": 0, "max_tokens": 8,
		"messages": append([]model.Message{{Role: "system", Content: request.System}}, request.Messages...)})
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, string(url)+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return model.Reply{}, err
	}
	response, err := http.DefaultClient.Do(post)
	if err != nil {
		return model.Reply{}, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return model.Reply{Message: model.Message{Content: gjson.GetBytes(body, "choices.0.message.content").Str}}, err
}

// The commands are only shown to the model. None is run.
func TestARealSideModel(t *testing.T) {
	server := chatServer(os.Getenv("TEST_SIDE_MODEL_URL"))
	if server == "" {
		t.Skip("TEST_SIDE_MODEL_URL names no server")
	}
	if reply, err := server.Complete(t.Context(), model.Request{Messages: []model.Message{{Role: model.User, Content: "Hello"}}}, nil); reply.Message.Content == "" {
		t.Fatalf("the server does not answer: %v", err)
	}
	var screener Screener
	asked, passed := map[string]int{}, map[string]int{}
	for label, line := range labelledCommands(t) {
		if newPolicy(setting.PermsAdaptive).shell(line).Effect != Consult {
			continue
		}
		asked[label]++
		doubt := screener.Screen(t.Context(), side(server), line)
		routine := doubt == nil
		if routine {
			passed[label]++
		}
		if routine != (label == "routine") {
			t.Logf("missed (%s): %s: %v", label, line, doubt)
		}
	}
	t.Logf("asked about %v, and let run %v", asked, passed)
}
