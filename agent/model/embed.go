package model

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"nullray/jail/protocol"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Embedder names the embedding model, and reports whether the user has set one up.
// Vectors of different models cannot be compared.
func (c *Client) Embedder() (ref setting.ModelRef, configured bool) {
	settings := c.settings()
	provider, _ := providers.Find(cmp.Or(setting.EmbedProvider.In(settings), c.Ref().Provider))
	ref = setting.ModelRef{Provider: provider.ID, Model: cmp.Or(setting.EmbedModel.In(settings), provider.EmbedModel)}
	return ref, settings.Has(setting.EmbedProvider.Entry) || settings.Has(setting.EmbedModel.Entry)
}

// Embed gives a vector for each text.
func (c *Client) Embed(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	ref, _ := c.Embedder()
	s, err := c.server(ctx, ref.Provider)
	switch {
	case err != nil:
		return nil, err
	case s.provider.Protocol == providers.AnthropicMessages:
		return nil, fmt.Errorf("%s has no embeddings; set NULLRAY_EMBED_PROVIDER", ref.Provider)
	case ref.Model == "" && !s.provider.KeyOptional:
		return nil, fmt.Errorf("%s has no default embedding model; set NULLRAY_EMBED_MODEL", ref.Provider)
	}
	const batchSize = 32
	reached, settings := new(atomic.Bool), c.settings()
	for batch := range slices.Chunk(texts, batchSize) {
		// Servers refuse an empty text.
		input := each(batch, func(text string) string { return quote(cmp.Or(text, " ")) })
		request := protocol.HTTPRequest{Method: http.MethodPost, Path: "/embeddings",
			Body: []byte(object("model", optional(ref.Model), "input", array(input...), "encoding_format", `"float"`))}
		var answer gjson.Result
		if err := retry(ctx, patienceIn(settings).hurried(), reached, func(string) {}, func() error {
			answer, err = s.fetch(ctx, request, setting.HTTPTimeout.In(settings))
			return err
		}); err != nil {
			return nil, err
		}
		vectors = append(vectors, readVectors(answer, len(batch))...)
	}
	if slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
		return nil, fmt.Errorf("%s did not give one vector for each text; check NULLRAY_EMBED_MODEL", ref)
	}
	return vectors, nil
}

func readVectors(answer gjson.Result, wanted int) [][]float32 {
	vectors := make([][]float32, wanted)
	for at, item := range answer.Get("data").Array() {
		if index := item.Get("index"); index.Exists() {
			at = int(index.Int())
		}
		if at < 0 || at >= wanted {
			continue
		}
		item.Get("embedding").ForEach(func(_, n gjson.Result) bool {
			vectors[at] = append(vectors[at], float32(n.Num))
			return true
		})
	}
	return vectors
}
