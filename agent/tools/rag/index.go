package rag

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/terms"
	"nullray/agent/tools/files"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
)

const (
	rankMethod  = wire.Method[rankRequest, ranking]("rag.rank")
	textsMethod = wire.Method[[]passage, []string]("rag.texts")

	maxIndexed = 256 << 20
	// A passage fits the 512 tokens of a small embedding model.
	shortestPassage, longestPassage = 400, 1000
)

var errTooLarge = errors.New("there is over 256 MiB of text to rank; name a folder with path, or use grep_files")

// digest identifies a passage by its text, so that one that moves keeps its vector.
type digest [12]byte

func digestOf(text string) digest {
	sum := sha256.Sum256([]byte(text))
	return digest(sum[:len(digest{})])
}

// passage is a few lines of a file.
type passage struct {
	Path       string
	Line       int
	Start, End int
	Digest     digest
	Score      float64 // by keywords
}

type rankRequest struct {
	Sources files.Sources
	Query   string
	Limit   int
}

type ranking struct {
	Passages []passage // best first
	Total    int
}

// index is the cell's half. It lives as long as the cell, and reads a file again only when that has changed.
type index struct {
	files *inside.Files
	seed  maphash.Seed

	ranking, mu sync.Mutex
	byPath      map[string]*document
}

type document struct {
	stamp    stamp
	passages []passage
	words    [][]uint32 // of each passage: hashed, sorted, with repeats
}

type stamp struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

// Serve answers rag_query's calls in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	x := &index{files: files, seed: maphash.MakeSeed(), byPath: map[string]*document{}}
	rankMethod.Handle(mux, x.rank)
	textsMethod.Handle(mux, x.texts)
}

func (x *index) hashWords(text string) (words []uint32) {
	for word := range terms.Of(text) {
		words = append(words, uint32(maphash.String(x.seed, word)))
	}
	slices.Sort(words)
	return slices.Clone(words)
}

func (x *index) refresh(ctx context.Context, where files.Sources) (map[string]*document, error) {
	current, stale, err := x.measure(ctx, where)
	if err == nil && stale {
		unchanged := maps.Clone(current)
		err = where.Walk(ctx, x.files, func(source *files.Source) {
			if unchanged[source.Path] == nil {
				doc := x.read(source)
				x.mu.Lock()
				defer x.mu.Unlock()
				current[source.Path] = doc
			}
		})
	}
	if err != nil {
		return nil, err
	}
	if where.Path == "." {
		clear(x.byPath)
	}
	maps.Copy(x.byPath, current)
	return current, nil
}

// measure refuses too much text before any is indexed, which takes thirty times as long.
func (x *index) measure(ctx context.Context, where files.Sources) (unchanged map[string]*document, stale bool, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var size atomic.Int64
	unchanged = map[string]*document{}
	err = where.Walk(ctx, x.files, func(source *files.Source) {
		doc := x.byPath[source.Path]
		known := doc != nil && doc.stamp == stampOf(source)
		if isText := known && len(doc.passages) > 0 || !known && source.Text() != ""; isText && size.Add(source.Stat.Size) > maxIndexed {
			stop(errTooLarge)
		}
		x.mu.Lock()
		defer x.mu.Unlock()
		stale = stale || !known
		if known {
			unchanged[source.Path] = doc
		}
	})
	return unchanged, stale, cmp.Or(context.Cause(ctx), err)
}

func stampOf(source *files.Source) stamp {
	return stamp{source.Stat.Ino, source.Stat.Size, source.Stat.Ctim}
}

func (x *index) read(source *files.Source) *document {
	// A file can change again within one tick of the file system's clock.
	const tick = 50 * time.Millisecond
	doc, now := &document{}, stampOf(source)
	if time.Since(time.Unix(now.changed.Unix())) > tick {
		doc.stamp = now
	}
	text := source.Text()
	doc.passages = split(source.Path, text)
	for _, p := range doc.passages {
		doc.words = append(doc.words, x.hashWords(source.Path+" "+text[p.Start:p.End]))
	}
	return doc
}

// split cuts at blank lines where it can, so that an edit changes only the passages near it.
func split(path, text string) (passages []passage) {
	for start, line := 0, 1; start < len(text); {
		piece := text[start:min(len(text), start+longestPassage)]
		if at := blankLineEnd(piece); at > 0 {
			piece = piece[:at]
		} else if at := strings.LastIndexByte(piece, '\n'); at > 0 && start+len(piece) < len(text) {
			piece = piece[:at+1]
		}
		if strings.TrimSpace(piece) != "" {
			passages = append(passages, passage{Path: path, Line: line, Start: start, End: start + len(piece), Digest: digestOf(piece)})
		}
		start, line = start+len(piece), line+strings.Count(piece, "\n")
	}
	return passages
}

func blankLineEnd(piece string) (end int) {
	for line := range strings.Lines(piece) {
		end += len(line)
		if end >= shortestPassage && (line == "\n" || line == "\r\n") {
			return end
		}
	}
	return 0
}

// rank orders the passages by BM25.
func (x *index) rank(ctx context.Context, request rankRequest) (ranking, error) {
	x.ranking.Lock()
	defer x.ranking.Unlock()
	documents, err := x.refresh(ctx, request.Sources)
	if err != nil {
		return ranking{}, err
	}
	var passages []passage
	var words [][]uint32
	length := 0
	for _, doc := range documents {
		passages, words = append(passages, doc.passages...), append(words, doc.words...)
	}
	for _, list := range words {
		length += len(list)
	}
	const saturation, lengthWeight = 1.2, 0.75
	total := float64(len(passages))
	counts := make([]int, len(passages))
	for _, wanted := range slices.Compact(x.hashWords(request.Query)) {
		holders := 0.0
		for i, list := range words {
			counts[i] = occurrences(list, wanted)
			if counts[i] > 0 {
				holders++
			}
		}
		rarity := math.Log(1 + (total-holders+0.5)/(holders+0.5))
		for i, count := range counts {
			if n := float64(count); n > 0 {
				passages[i].Score += rarity * n / (n + saturation*(1-lengthWeight+lengthWeight*float64(len(words[i]))*total/float64(length)))
			}
		}
	}
	slices.SortFunc(passages, func(a, b passage) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(a.Path, b.Path), a.Start-b.Start)
	})
	return ranking{passages[:min(len(passages), request.Limit)], len(passages)}, nil
}

func occurrences(sorted []uint32, word uint32) (count int) {
	at, _ := slices.BinarySearch(sorted, word)
	for at+count < len(sorted) && sorted[at+count] == word {
		count++
	}
	return count
}

// texts gives each passage's text, or nothing for one that has changed since it was ranked.
func (x *index) texts(_ context.Context, passages []passage) ([]string, error) {
	texts := make([]string, len(passages))
	var path, content string
	for i, p := range passages {
		if p.Path != path {
			path, content = p.Path, files.Reread(x.files, p.Path)
		}
		if p.End <= len(content) && digestOf(content[p.Start:p.End]) == p.Digest {
			texts[i] = strings.ToValidUTF8(content[p.Start:p.End], "")
		}
	}
	return texts, nil
}
