package tools

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/agent"
	"nullray/agent/tree"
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
	IgnoreCase          flag `json:"case_insensitive"`
}

type grepRequest struct {
	Scope      scope
	Pattern    string
	IgnoreCase bool
}

func (a grepArgs) action(k *kit) (agent.Action, error) {
	if a.Pattern == "" {
		return agent.Action{}, missing("pattern")
	}
	return agent.Action{Family: agent.Grep, Paths: []string{k.shorten(a.Path)}}, nil
}

func (k *kit) grepFiles() agent.Tool {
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
	if file, _, err := s.openRegular(walk.Path); err == nil {
		defer file.Close()
		if !walk.forbids(walk.Path) {
			walk.add(walk.Path, grepFile(ctx, m, file, -1, walk.Path))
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
		return grepFile(ctx, m, file, stat.Size, path)
	}
	return walk.run(ctx)
}

type grepBuffers struct{ text, lowered []byte }

var grepPool = sync.Pool{New: func() any { return &grepBuffers{text: make([]byte, 64<<10)} }}

// grepFile gives a text file's matches. Knowing its size saves the read that finds its end.
func grepFile(ctx context.Context, m *matcher, file io.Reader, size int64, path string) (matches []string) {
	buffers := grepPool.Get().(*grepBuffers)
	defer grepPool.Put(buffers)
	held, number := 0, 1
	for read := int64(0); len(matches) <= maxMatches && ctx.Err() == nil; {
		n, err := file.Read(buffers.text[held:])
		text := buffers.text[:held+n]
		if read == 0 {
			if isBinary(text) {
				return nil
			}
			text = bytes.TrimPrefix(text, []byte(byteOrderMark))
		}
		read += int64(n)
		last, whole := err != nil || read == size, len(text)
		if newline := bytes.LastIndexByte(text, '\n'); !last && (newline >= 0 || whole < maxSearchedLine) {
			whole = newline + 1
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
		if held = copy(buffers.text, text[whole:]); held == len(buffers.text) {
			buffers.text = append(buffers.text, make([]byte, held)...)
		}
	}
	return matches
}
