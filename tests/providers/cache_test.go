package providers

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/model"
	"nullray/tests/scripted"
)

func TestARequestExtendsTheLastOneWhateverIsAdded(t *testing.T) {
	added := rapid.SliceOfN(rapid.SampledFrom([]model.Message{
		user("more"), {Role: model.Reminder, Content: "a reminder"}, {Role: model.System, Content: "another mode"},
		{Role: model.User, Media: []model.Media{{Name: "a.png", MIME: "image/png", Data: []byte("x")}}},
	}), 0, 2)
	for wire, name := range map[scripted.Wire]string{scripted.Chat: "scripted", scripted.Messages: "sonnet", scripted.Responses: "sol", "openrouter": "sonnet"} {
		t.Run(string(wire), func(t *testing.T) {
			t.Parallel()
			k := newTalk(t, wire, "NULLRAY_MODEL="+name)
			rapid.Check(t, func(t *rapid.T) {
				k.request.Messages = []model.Message{user("hello"), {Role: model.System, Content: "a mode"}}
				var last *scripted.Request
				for step := range 3 {
					k.add(added.Draw(t, "added")...)
					k.step(rapid.SampledFrom([]scripted.Reply{thoughtfulCall(step), {Reasoning: "hm", Text: "ok"}}).Draw(t, "reply"))
					if last != nil {
						if err := k.last().Extends(last); err != nil {
							t.Fatal(err)
						}
					}
					last = k.last()
				}
			})
		})
	}
}

func TestClaudeReadsAllOfTheLastRequestFromItsCache(t *testing.T) {
	wide := scripted.Reply{Calls: slices.Repeat([]scripted.Call{{Name: "read", Arguments: "{}"}}, 15)}
	for provider, name := range map[scripted.Wire]string{scripted.Messages: "sonnet", "openrouter": "sonnet", scripted.Chat: "claude-sonnet-5"} {
		k := newTalk(t, provider, "NULLRAY_MODEL="+name)
		k.server.Caching()
		k.request.System = strings.Repeat("Be brief. ", 500)
		last := 0
		for _, reply := range []scripted.Reply{scripted.Use("read", "{}"), wide, scripted.Say("ok"), scripted.Say("ok")} {
			usage := k.step(reply).Usage
			equal(t, usage.Cached, last)
			equal(t, usage.CacheWritten, usage.Prompt-last)
			last = usage.Prompt
		}
	}
}

func TestAServerThatRefusesCacheMarksGetsNone(t *testing.T) {
	k := newTalk(t, scripted.Chat, "NULLRAY_MODEL=claude-sonnet-5")
	k.step(scripted.Fail(400, "messages.0.content.0.cache_control: Extra inputs are not permitted"), scripted.Say("ok"))
	equal(t, bytes.Contains(k.last().Body, []byte("cache_control")), false)
}

func TestAConversationKeepsItsCacheKey(t *testing.T) {
	for provider, header := range map[scripted.Wire]string{"openai": "Session-Id", "openrouter": "X-Session-Id", "mistral": "X-Affinity",
		"xai": "X-Grok-Conv-Id", "fireworks": "X-Session-Affinity", "opencode": "X-Opencode-Session"} {
		k := newTalk(t, provider)
		key := func() string {
			k.step(scripted.Say("ok"))
			if provider == "openai" || provider == "mistral" {
				equal(t, k.last().Get("prompt_cache_key").Str, k.last().Header.Get(header))
			}
			return k.last().Header.Get(header)
		}
		first := key()
		k.client.Forget()
		equal(t, key(), first)
		k.request.Messages = []model.Message{user("something else")}
		equal(t, key() != first, true)
	}
}

func TestAttachmentsStayUntilARequestIsFull(t *testing.T) {
	k := newTalk(t, scripted.Messages)
	for turn := range 22 {
		k.add(model.Message{Role: model.User, Media: []model.Media{{Name: fmt.Sprint(turn), MIME: "image/png", Data: []byte("x")}}})
		k.step(scripted.Say("ok"))
		equal(t, strings.Count(k.last().History(), "[image]"), turn%20+1)
	}
}

func TestLargeImagesAreScaled(t *testing.T) {
	t.Parallel()
	noise := image.NewNRGBA(image.Rect(0, 0, 1100, 1000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for want, picture := range map[string]image.Image{"png 2000x20": image.NewGray(image.Rect(0, 0, 9000, 90)), "jpeg 1100x1000": noise} {
		var file bytes.Buffer
		equal(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, picture), nil)
		k := newTalk(t, scripted.Messages)
		k.request.Messages[0].Media = []model.Media{{Name: "a.png", MIME: "image/png", Data: file.Bytes()}}
		k.step(scripted.Say("ok"))
		source := k.last().Get("messages.0.content.0.source")
		size, format, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(source.Get("data").Str)))
		equal(t, err, nil)
		equal(t, fmt.Sprintf("%s %dx%d", format, size.Width, size.Height), want)
		equal(t, source.Get("media_type").Str, "image/"+format)
	}
}
