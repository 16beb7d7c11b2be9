package files

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"nullray/agent"
	"nullray/agent/internal/tree"
	"nullray/agent/tools/files/charset"
	"nullray/jail/wire"
	"nullray/sandbox/safetext"
)

const (
	grepMethod = wire.Method[grepRequest, string]("tools.grep")
	maxMatches = 200
	matchWidth = 300
	// A longer line is searched in pieces.
	maxSearchedLine = 8 << 20
)

type grepArgs struct {
	Pattern, Path, Glob string
	IgnoreCase          agent.Flag `json:"case_insensitive"`
}

type grepRequest struct {
	Scope      scope
	Pattern    string
	IgnoreCase bool
}

func (a grepArgs) action(k *Kit) (agent.Action, error) {
	if a.Pattern == "" {
		return agent.Action{}, agent.Missing("pattern")
	}
	return agent.Action{Family: agent.Grep, Paths: []string{k.shorten(a.Path)}}, nil
}

func (k *Kit) grepFiles() agent.Tool {
	return define(k, agent.Tool{
		Name:        "grep_files",
		Essential:   true,
		Description: "Find lines by RE2 regexp, in path (default: the workspace). Skips what git ignores.",
		Schema:      `{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"},"case_insensitive":{"type":"boolean"}},"required":["pattern"]}`,
		Brief:       &agent.Brief{Description: "Find lines in all files by regexp.", Arguments: []string{"pattern"}},
		Parallel:    true,
	}, func(ctx context.Context, args grepArgs, call agent.Call) (agent.Result, error) {
		where := scope{Path: k.shorten(args.Path), Glob: anyDepth(args.Glob), Unreadable: call.Unreadable}
		text, err := grepMethod.Call(ctx, k.cell(), grepRequest{where, args.Pattern, bool(args.IgnoreCase)})
		return agent.Result{Text: text}, err
	})
}

func (s *server) grep(ctx context.Context, request grepRequest) (string, error) {
	m, err := newMatcher(request.Pattern, request.IgnoreCase)
	if err != nil {
		return "", err
	}
	walk := s.newSearch(request.Scope, maxMatches)
	declared := s.declarations()
	if file, _, err := s.openRegular(walk.Path); err == nil {
		defer file.Close()
		if !walk.forbids(walk.Path) {
			walk.add(walk.Path, s.grepDecoded(ctx, m, declared, walk.Path))
		}
		return walk.report(), ctx.Err()
	}
	walk.inspect = func(dir *tree.Dir, entry tree.Entry, path string) []string {
		if entry.Kind != tree.File {
			return nil
		}
		var stat unix.Stat_t
		file, err := dir.OpenFile(entry.Name, &stat)
		if err != nil {
			return nil
		}
		defer file.Close()
		if s.files.Conceals(&stat) {
			return nil
		}
		if matches, isText := grepFile(ctx, m, file, stat.Size, path); isText {
			return matches
		}
		return s.grepDecoded(ctx, m, declared, path)
	}
	return walk.run(ctx)
}

// grepDecoded searches the text that read_file shows. Only files that are not plain UTF-8 pay for that.
func (s *server) grepDecoded(ctx context.Context, m *matcher, declared *charset.Declarations, path string) []string {
	file, info, err := s.openRegular(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text := bufio.NewReaderSize(decoding(file, s.charsetOf(declared, path, file, info.Size())), 8<<10)
	if start, _ := text.Peek(text.Size()); charset.IsBinary(start) {
		return nil
	}
	matches, _ := grepFile(ctx, m, text, decodedSize, path)
	return matches
}

// decodedSize stands for the size of text that is known to be UTF-8.
const decodedSize = -1

type grepBuffers struct{ text, lowered []byte }

var grepPool = sync.Pool{New: func() any { return &grepBuffers{text: make([]byte, 64<<10)} }}

// grepFile gives a file's matches, unless it turns out not to be UTF-8 text. Knowing its
// size saves the read that finds its end.
func grepFile(ctx context.Context, m *matcher, file io.Reader, size int64, path string) (matches []string, isText bool) {
	buffers := grepPool.Get().(*grepBuffers)
	defer grepPool.Put(buffers)
	held, number := 0, 1
	for read := int64(0); len(matches) <= maxMatches && ctx.Err() == nil; {
		n, err := file.Read(buffers.text[held:])
		text := buffers.text[:held+n]
		if read == 0 {
			if charset.IsBinary(text) {
				return nil, false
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
			return nil, false
		}
		counted := 0
		m.each(text[:whole], &buffers.lowered, func(line []byte, start, column int) bool {
			number += bytes.Count(text[counted:start], []byte("\n"))
			counted = start
			matches = append(matches, fmt.Sprintf("%s:%d:%s", safetext.Line(path), number, around(line, column, matchWidth)))
			return len(matches) <= maxMatches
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
	return matches, true
}
