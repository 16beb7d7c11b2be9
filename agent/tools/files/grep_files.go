package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"nullray/agent"
	"nullray/agent/internal/tree"
	"nullray/agent/tools/files/charset"
	"nullray/jail/wire"
)

const (
	grepMethod = wire.Method[grepRequest, string]("tools.grep")
	maxContext = 100
	matchWidth = 300
	// A longer line is searched in pieces.
	maxSearchedLine = 8 << 20
)

type grepArgs struct {
	Pattern, Path, Glob           string
	IgnoreCase                    agent.Flag `json:"case_insensitive"`
	Mode                          outputMode `json:"output_mode"`
	Context, Before, After, Limit agent.Number
}

type outputMode string

const (
	contentMode outputMode = "content"
	filesMode   outputMode = "files_with_matches"
	countMode   outputMode = "count"
)

type grepRequest struct {
	Scope         scope
	Pattern       string
	IgnoreCase    bool
	Mode          outputMode
	Before, After int // lines of context
	Limit         int // of matches or files; 0 for all that fit
}

func (a grepArgs) action(k *Kit) (agent.Action, error) {
	if a.Pattern == "" {
		return agent.Action{}, agent.Missing("pattern")
	}
	if !slices.Contains([]outputMode{"", contentMode, filesMode, countMode}, a.Mode) {
		return agent.Action{}, fmt.Errorf("output_mode must be %s, %s or %s", contentMode, filesMode, countMode)
	}
	return agent.Action{Family: agent.Grep, Paths: []string{k.shorten(a.Path)}}, nil
}

func (k *Kit) grepFiles() agent.Tool {
	return define(k, agent.Tool{
		Name:        "grep_files",
		Essential:   true,
		Description: "Find lines by RE2 regexp, in path (default: the workspace). Skips what git ignores. context, before and after count lines around each match.",
		Schema: `{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"},"case_insensitive":{"type":"boolean"},` +
			`"output_mode":{"type":"string","enum":["content","files_with_matches","count"]},` +
			`"context":{"type":"integer"},"before":{"type":"integer"},"after":{"type":"integer"},"limit":{"type":"integer"}},"required":["pattern"]}`,
		Brief:    &agent.Brief{Description: "Find lines in all files by regexp.", Arguments: []string{"pattern"}},
		Parallel: true,
	}, func(ctx context.Context, args grepArgs, call agent.Call) (agent.Result, error) {
		where := scope{Path: k.shorten(args.Path), Glob: anyDepth(args.Glob), Unreadable: call.Unreadable}
		lines := func(side agent.Number) int { return min(max(0, int(cmp.Or(side, args.Context))), maxContext) }
		text, err := grepMethod.Call(ctx, k.cell(), grepRequest{
			Scope: where, Pattern: args.Pattern, IgnoreCase: bool(args.IgnoreCase), Mode: cmp.Or(args.Mode, contentMode),
			Before: lines(args.Before), After: lines(args.After), Limit: max(0, int(args.Limit)),
		})
		return agent.Result{Text: text}, err
	})
}

func (s *server) grep(ctx context.Context, request grepRequest) (string, error) {
	m, err := newMatcher(request.Pattern, request.IgnoreCase)
	if err != nil {
		return "", err
	}
	g := &grep{server: s, grepRequest: request, matcher: m, declared: s.declarations()}
	walk := s.newSearch(request.Scope)
	if file, _, err := s.openRegular(walk.Path); err == nil {
		defer file.Close()
		if !walk.forbids(walk.Path) {
			walk.add(walk.Path, g.searchDecoded(ctx, walk.Path))
		}
		return g.report(ctx, walk.results), ctx.Err()
	}
	walk.inspect = func(dir *tree.Dir, entry tree.Entry, path string) hits { return g.inspect(ctx, dir, entry, path) }
	if err := walk.run(ctx); err != nil {
		return "", err
	}
	return g.report(ctx, walk.results), nil
}

// grep is one call in the cell.
type grep struct {
	*server
	grepRequest
	matcher  *matcher
	declared *charset.Declarations
}

func (g *grep) inspect(ctx context.Context, dir *tree.Dir, entry tree.Entry, path string) (none hits) {
	if entry.Kind != tree.File {
		return none
	}
	var stat unix.Stat_t
	file, err := dir.OpenFile(entry.Name, &stat)
	if err != nil {
		return none
	}
	defer file.Close()
	if g.files.Conceals(&stat) {
		return none
	}
	if found, isText := g.searchFile(ctx, file, stat.Size); isText {
		return found
	}
	return g.searchDecoded(ctx, path)
}

// searchDecoded searches the text that read_file shows. Only files that are not plain UTF-8 pay for that.
func (g *grep) searchDecoded(ctx context.Context, path string) (found hits) {
	g.withText(path, func(text *bufio.Reader) { found, _ = g.searchFile(ctx, text, decodedSize) })
	return found
}

// withText calls use, if path is a text file that can be read.
func (g *grep) withText(path string, use func(*bufio.Reader)) {
	file, info, err := g.openRegular(path)
	if err != nil {
		return
	}
	defer file.Close()
	text := bufio.NewReaderSize(decoding(file, g.charsetOf(g.declared, path, file, info.Size())), 8<<10)
	if start, _ := text.Peek(text.Size()); !charset.IsBinary(start) {
		use(text)
	}
}

// decodedSize stands for the size of text that is known to be UTF-8.
const decodedSize = -1

type grepBuffers struct{ text, lowered []byte }

var grepPool = sync.Pool{New: func() any { return &grepBuffers{text: make([]byte, 64<<10)} }}

// searchFile gives a file's matches, unless it turns out not to be UTF-8 text. Knowing its
// size saves the read that finds its end.
func (g *grep) searchFile(ctx context.Context, file io.Reader, size int64) (found hits, isText bool) {
	wantsMore := func() bool { return g.Mode != filesMode || found.count == 0 }
	buffers := grepPool.Get().(*grepBuffers)
	defer grepPool.Put(buffers)
	held, number := 0, 1
	for read := int64(0); wantsMore() && ctx.Err() == nil; {
		n, err := file.Read(buffers.text[held:])
		text := buffers.text[:held+n]
		if read == 0 {
			if charset.IsBinary(text) {
				return hits{}, false
			}
			text = bytes.TrimPrefix(text, []byte(byteOrderMark))
		}
		read += int64(n)
		last, whole := err != nil || read == size, len(text)
		// What was held has no newline, so a long line is looked through once.
		fresh := max(0, len(text)-n)
		switch newline := bytes.LastIndexByte(text[fresh:], '\n'); {
		case last:
		case newline >= 0:
			whole = fresh + newline + 1
		case whole < maxSearchedLine:
			whole = 0
		}
		if size != decodedSize && !utf8.Valid(text[:whole]) {
			return hits{}, false
		}
		counted := 0
		g.matcher.each(text[:whole], &buffers.lowered, func(line []byte, start int) bool {
			found.count++
			if g.Mode == contentMode && found.size <= pageSize {
				number += bytes.Count(text[counted:start], []byte("\n"))
				counted = start
				shown := around(line, g.matcher.pattern.FindIndex(line)[0], matchWidth)
				found.first, found.size = append(found.first, hit{number, shown}), found.size+len(shown)+len("f:1:\n")
			}
			return wantsMore()
		})
		if last {
			break
		}
		number += bytes.Count(text[counted:whole], []byte("\n"))
		held = copy(buffers.text, text[whole:])
		if held == len(buffers.text) {
			buffers.text = append(buffers.text, make([]byte, held)...)
		}
	}
	return found, true
}
