package model

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Names reads the answer to GET /models.
func Names(list string) (names []string) {
	for _, id := range entriesOf(gjson.Parse(list)).Get("#.id").Array() {
		if id.Str != "" {
			names = append(names, id.Str)
		}
	}
	return names
}

func entriesOf(list gjson.Result) gjson.Result {
	if list.IsArray() {
		return list
	}
	return list.Get("data")
}

// ChatModel is the first of the names that is not an embedding model's.
func ChatModel(names []string) string {
	for _, name := range names {
		lower := strings.ToLower(name)
		if !slices.ContainsFunc([]string{"embed", "minilm", "bge-", "rerank"}, func(mark string) bool { return strings.Contains(lower, mark) }) {
			return name
		}
	}
	return ""
}

// FindLocal looks for a local server, and gives the settings with what it finds.
func FindLocal(ctx context.Context, supervisor wire.Caller, settings *setting.Settings) (*setting.Settings, error) {
	found := (&pool{supervisor: supervisor}).probe(ctx)
	if found.Provider == "" {
		return settings, nil
	}
	found.Model = cmp.Or(setting.Model.In(settings), found.Model)
	_, err := protocol.FoundProvider.Call(ctx, supervisor, found)
	return settings.WithModel(found, true), err
}

// probe asks the local servers side by side. The first in the table that lists a model wins.
func (p *pool) probe(ctx context.Context) setting.ModelRef {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var answers []chan setting.ModelRef
	for _, provider := range providers.All() {
		if !provider.Local {
			continue
		}
		answer := make(chan setting.ModelRef, 1)
		answers = append(answers, answer)
		go func() {
			names, _ := server{pool: p, provider: provider}.models(ctx)
			answer <- setting.ModelRef{Provider: provider.ID, Model: ChatModel(names)}
		}()
	}
	for _, answer := range answers {
		if found := <-answer; found.Model != "" {
			return found
		}
	}
	return setting.ModelRef{}
}
