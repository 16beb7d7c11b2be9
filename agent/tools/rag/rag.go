// Package rag is rag_query: a search of the workspace that ranks passages by their
// words and, where the user has set up an embedder, by their meaning too. Files are
// read in a cell, and only vectors are stored.
package rag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/terms"
	"nullray/agent/store/statedir"
	"nullray/agent/tools/files"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

const (
	defaultCount, maxCount = 5, 20
	maxQuery               = 1000
	// Of a larger workspace, the passages that are best by keywords are embedded.
	maxEmbedded = 20_000
	// A first query answers after this long, and later ones go on with the index.
	embeddingTime = 45 * time.Second
)

type searcher struct {
	app *app.App
	dir statedir.Dir

	mu      sync.Mutex
	vectors *vectors
}

type arguments struct {
	Query, Path string
	Count       agent.Number
}

// Tools has rag_query, if the user wants it.
func Tools(a *app.App) []agent.Tool {
	if !setting.RAG.In(a.Settings()) {
		return nil
	}
	s := &searcher{app: a, dir: statedir.In(a.Top().Workspace, "rag")}
	return []agent.Tool{{
		Name: "rag_query", Description: "Find the passages of the workspace, or of the folder path, that best match a question in plain words.",
		Schema: `{"type":"object","properties":{"query":{"type":"string"},"path":{"type":"string"},"count":{"type":"integer"}},"required":["query"]}`,
		Rare:   true, Whole: true, Touches: files.TouchesFolder, Run: agent.Typed(s.query),
	}}
}

func (s *searcher) query(ctx context.Context, args arguments, call agent.Call) (string, error) {
	if strings.TrimSpace(args.Query) == "" || len(args.Query) > maxQuery {
		return "", fmt.Errorf("give a query of up to %d characters", maxQuery)
	}
	count := min(cmp.Or(max(0, int(args.Count)), defaultCount), maxCount)
	request := rankRequest{files.SourcesOf(s.app.Workspace, args.Path, call), args.Query, count}
	embedder, embeds := s.app.Client.Embedder()
	if embeds {
		request.Limit = maxEmbedded
	}
	ranked, err := rankMethod.Call(ctx, s.app.Cell(), request)
	if err != nil {
		return "", err
	}
	how := "keywords"
	if embeds && ranked.Total > 0 {
		embedded, err := s.rerank(ctx, embedder.String(), request, ranked)
		how = fmt.Sprintf("keywords and meaning, with %d of %d passages embedded", embedded, ranked.Total)
		if err != nil {
			how = fmt.Sprintf("keywords alone, since the embedder failed: %v", err)
		}
	}
	best := slices.DeleteFunc(ranked.Passages[:min(count, len(ranked.Passages))], func(p passage) bool { return p.Score == 0 })
	return s.report(ctx, best, how)
}

func (s *searcher) report(ctx context.Context, best []passage, how string) (string, error) {
	texts, err := textsMethod.Call(ctx, s.app.Cell(), best)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for i, text := range texts[:min(len(texts), len(best))] {
		text = strings.TrimRight(text, "\r\n")
		if text != "" {
			fmt.Fprintf(&out, "%s:%d-%d\n%s\n\n", safetext.Line(best[i].Path), best[i].Line, best[i].Line+strings.Count(text, "\n"), text)
		}
	}
	return cmp.Or(out.String(), "[no matches]\n") + "[ranked by " + how + "]", nil
}

// rerank joins the order by keywords with the order by meaning, and says how many passages have a vector.
func (s *searcher) rerank(ctx context.Context, embedder string, request rankRequest, ranked ranking) (embedded int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query, err := s.app.Client.Embed(ctx, []string{request.Query})
	if err != nil {
		return 0, err
	}
	if name := fileFor(embedder); s.vectors == nil || s.vectors.name != name {
		s.vectors = loadVectors(s.dir, name)
	}
	s.vectors.expect(len(query[0]))
	if request.Sources.Path == "." && ranked.Total <= maxEmbedded || len(s.vectors.byDigest) > 2*maxEmbedded {
		s.vectors.keep(ranked.Passages)
	}
	defer s.save()
	if err := s.embedMissing(ctx, ranked.Passages); err != nil {
		return 0, err
	}
	return fuse(ranked.Passages, query[0], s.vectors), nil
}

func (s *searcher) embedMissing(ctx context.Context, passages []passage) error {
	const batchSize = 32
	missing := slices.DeleteFunc(slices.Clone(passages), func(p passage) bool { return s.vectors.byDigest[p.Digest] != nil })
	began := time.Now()
	for batch := range slices.Chunk(missing, batchSize) {
		if time.Since(began) > embeddingTime {
			break
		}
		texts, err := textsMethod.Call(ctx, s.app.Cell(), batch)
		if err != nil {
			return err
		}
		made, err := s.app.Client.Embed(ctx, texts)
		if err != nil {
			return err
		}
		if len(made) != len(batch) || len(made[0]) != s.vectors.length {
			return errors.New("its vectors differ in length or number")
		}
		for i, p := range batch {
			if texts[i] != "" {
				s.vectors.put(p.Digest, made[i])
			}
		}
	}
	return nil
}

// save leaves the workspace alone where that must not change; the vectors then last for the run.
func (s *searcher) save() {
	a := s.app
	if !s.vectors.changed || a.Parent != nil || a.ReadOnly() || setting.Ephemeral.In(a.Settings()) || s.dir.Exposed() {
		return
	}
	s.vectors.changed = false
	if err := s.dir.Replace(s.vectors.name, s.vectors.write); err != nil {
		a.Notice("the search index is not saved: %v", err)
	}
}

// fuse sorts by the cosine plus a share of the keyword score. Ranks alone would let
// a passage that shares only "the" with the query pass the one that answers it.
func fuse(passages []passage, query []float32, known *vectors) (embedded int) {
	const keywordWeight, fullScore = 0.3, 5.0
	top := max(passages[0].Score, fullScore)
	for i := range passages {
		p := &passages[i]
		p.Score *= keywordWeight / top
		if vector := known.byDigest[p.Digest]; vector != nil {
			p.Score += terms.Cosine(query, vector)
			embedded++
		}
	}
	slices.SortStableFunc(passages, func(a, b passage) int { return cmp.Compare(b.Score, a.Score) })
	return embedded
}
