package compact

import (
	"fmt"
	"slices"
	"strings"

	"nullray/agent/app"
	"nullray/agent/context/artifact"
	"nullray/agent/internal/shorten"
	"nullray/agent/model"
)

const (
	smallResult = 400 // and a stub is smaller
	// However large the context, a model loses the thread among more old output than this.
	largestBatch, largestRecent = 160 << 10, 80 << 10
)

// project gives the messages with stubs for the old results, or nil until those make a batch.
func (c *Compactor) project(messages []model.Message, capacity int) []model.Message {
	store := c.artifacts
	if store == nil || !store.On() {
		return nil
	}
	var old []int
	size := 0
	for at := range recentStart(messages, min(capacity*recentSize/100, largestRecent)) {
		if m := &messages[at]; m.Role == model.Tool && len(m.Content) > smallResult && !isLasting(m.Name) {
			old, size = append(old, at), size+len(m.Content)
		}
	}
	if size < min(capacity/4, largestBatch) {
		return nil
	}
	messages = slices.Clone(messages)
	for _, at := range old {
		messages[at].Content = stub(store, messages[at])
	}
	return messages
}

// isLasting names the tools whose results guide the rest of the work.
func isLasting(tool string) bool {
	return tool == app.SearchTools || tool == "load_skill" || tool == "ask_question" || tool == "todo_write"
}

func stub(store *artifact.Store, result model.Message) string {
	const again = "[an old result, removed to save room; make the call again if you need it]"
	id := artifact.Named(result.Content)
	// A file may have changed since, so the model had better read that than a copy.
	if id == "" && result.Name != "read_file" && result.Name != "read_artifact" {
		// Under what grants the result was made is no longer known, so it stays private.
		id, _ = store.Put(result.Content, true)
	}
	if id == "" {
		return again
	}
	text := strings.TrimSpace(result.Content)
	return fmt.Sprintf("[an old result, now artifact %s. Its last line: %s]", id, shorten.Ends(text[strings.LastIndexByte(text, '\n')+1:], 160))
}
