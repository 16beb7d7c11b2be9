//go:build live

package live

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"nullray/agent/model"
	"nullray/tests/harness"
	"nullray/tests/providers"
	"nullray/tests/scripted"
)

func TestLlamaServer(t *testing.T) {
	host := llamaServer(t, os.Getenv("LIVE_MODEL"), "-c", "8192", "--cache-reuse", "256")
	env := []string{"NULLRAY_PROVIDER=llamacpp", "LLAMA_CPP_HOST=" + host, "NULLRAY_MAX_TOKENS=120", "NULLRAY_HTTP_TIMEOUT=0", "NULLRAY_TEMPERATURE=0"}
	home := harness.NewHome(t)
	home.Env = append(home.Env, env...)

	t.Run("tool call", func(t *testing.T) {
		home.T = t
		home.Write("notes.txt", "The code word is marzipan.\n")
		result := run(home, "ask", "Read the file notes.txt and tell me the code word.")
		if !result.Get("ok").Bool() || !strings.Contains(strings.ToLower(result.Get("text").Str), "marzipan") || strings.Contains(result.Get("text").Str, "<tool_call>") {
			t.Errorf("the reply lacks what only the file could tell: %s", result.Raw)
		}
	})
	t.Run("conversation", func(t *testing.T) { converse(t, providers.NewClient(t, env...)) })
}

// converse holds two turns with a tool on offer.
func converse(t *testing.T, client *model.Client) {
	request := model.Request{System: "Answer briefly.", Tools: []model.ToolSpec{{Name: "weather", Description: "Get a city's weather.",
		Schema: `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`}}}
	ask := func(m model.Message) model.Reply {
		request.Messages = append(request.Messages, m)
		reply, err := client.Complete(t.Context(), request, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%q %v, %d of %d prompt tokens from the cache", reply.Message.Content, reply.Message.ToolCalls, reply.Usage.Cached, reply.Usage.Prompt)
		request.Messages = append(request.Messages, reply.Message)
		return reply
	}
	calls := ask(model.Message{Role: model.User, Content: "What is the weather in Oslo?"}).Message.ToolCalls
	if len(calls) != 1 || !strings.Contains(calls[0].Arguments, "Oslo") {
		t.Fatalf("want one call for Oslo, got %v", calls)
	}
	if reply := ask(calls[0].Result("Snow, -17 degrees.", false)); !strings.Contains(reply.Message.Content, "17") {
		t.Errorf("the reply does not use the tool's result")
	}
}

func TestEmbeddings(t *testing.T) {
	host := llamaServer(t, "all-MiniLM-L6-v2", "--embeddings")
	client := providers.NewClient(t, "NULLRAY_EMBED_PROVIDER=llamacpp", "LLAMA_CPP_HOST="+host)
	vectors, err := client.Embed(t.Context(), []string{"how do users sign in?", "draw the chart's axes", "check the password at login", "compress old logs"})
	if err != nil {
		t.Fatal(err)
	}
	scores := make([]float32, len(vectors)-1)
	for i, vector := range vectors[1:] {
		for j := range vector {
			scores[i] += vector[j] * vectors[0][j]
		}
	}
	if t.Log(scores); slices.Max(scores) != scores[1] {
		t.Error("the text about logins is not the nearest")
	}
}

// The questions share no word with the files that answer them, so keywords alone find nothing.
func TestRAGQueryFindsByMeaning(t *testing.T) {
	host := llamaServer(t, "all-MiniLM-L6-v2", "--embeddings")
	home := harness.NewHome(t)
	topics := []struct{ file, text, question string }{
		{"a.py", "def verify(account, password):\n    return bcrypt.check(password, account.credential_hash)\n", "how do users log on?"},
		{"b.py", "def render(chart):\n    draw_axes(chart)\n    plot_bars(chart.series)\n", "graph visualisation"},
		{"c.py", "def archive(folder):\n    gzip_files(folder.old_entries)\n", "compress data to save disk space"},
		{"d.py", "def charge(card, invoice):\n    stripe.bill(card, invoice.amount)\n", "take a payment from a customer"},
		{"e.py", "def notify(recipient):\n    smtp.deliver(recipient.inbox, subject, body)\n", "send an email"},
	}
	var replies []scripted.Reply
	for _, topic := range topics {
		home.Write(topic.file, topic.text)
		replies = append(replies, scripted.Use("rag_query", `{"query":"`+topic.question+`"}`))
	}
	chat := scripted.New(t, append(replies, scripted.Say("done"))...)
	home.Env = slices.Concat(home.Env, chat.Env(scripted.Chat), []string{"NULLRAY_EMBED_PROVIDER=llamacpp", "LLAMA_CPP_HOST=" + host})
	run(home, "edit", "search")
	for i, topic := range topics {
		if found := chat.Requests()[i+1].News(); !strings.HasPrefix(found, topic.file) || !strings.Contains(found, "5 of 5 passages embedded") {
			t.Errorf("%q: want %s first:\n%s", topic.question, topic.file, found)
		}
	}
}

func TestOllama(t *testing.T) {
	if _, err := exec.LookPath("ollama"); err != nil {
		t.Skip("ollama is not installed")
	}
	home, host := harness.NewHome(t), "127.0.0.1:"+freePort(t)
	env := []string{"HOME=" + home.Dir, "OLLAMA_HOST=" + host, "OLLAMA_MODELS=" + home.Dir + "/models", "OLLAMA_NO_CLOUD=1"}
	serve(t, "http://"+host+"/api/version", env, "ollama", "serve")
	ollama := func(args ...string) string {
		cmd := exec.Command("ollama", args...)
		cmd.Dir, cmd.Env = home.Workspace, env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	// Ollama penalises repetition by default, which keeps a small model from quoting a result.
	home.Write("Modelfile", "FROM "+modelFile(os.Getenv("LIVE_MODEL"))+"\nPARAMETER num_thread 1\nPARAMETER repeat_penalty 1\n")
	ollama("create", "small")

	converse(t, providers.NewClient(t, "NULLRAY_PROVIDER=ollama", "OLLAMA_HOST="+host, "NULLRAY_CONTEXT=6144", "NULLRAY_TEMPERATURE=0", "NULLRAY_MAX_TOKENS=100"))
	if loaded := ollama("ps"); !strings.Contains(loaded, "6144") || !strings.Contains(loaded, "29 minutes") {
		t.Errorf("want a context of 6144, kept for 30 minutes:\n%s", loaded)
	}
}
