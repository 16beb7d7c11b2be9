package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/shorten"
	"nullray/agent/store/statedir"
	"nullray/profiles/setting"
)

const maxMatches = 100

// Tools read what was stored.
func (s *Store) Tools() []agent.Tool {
	if !s.On() {
		return nil
	}
	type readArgs struct {
		ID            string
		Offset, Limit agent.Number
	}
	type grepArgs struct{ ID, Pattern string }
	return []agent.Tool{{
		Name: "read_artifact", Description: "Read lines of stored output.", Parallel: true, Whole: true,
		Schema: `{"type":"object","properties":{"id":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"}},"required":["id"]}`,
		Run: agent.Typed(func(_ context.Context, args readArgs, _ agent.Call) (string, error) {
			return s.read(args.ID, int(args.Offset), int(args.Limit))
		}),
	}, {
		Name: "grep_artifact", Description: "Find lines of stored output by regexp.", Parallel: true, Whole: true,
		Schema: `{"type":"object","properties":{"id":{"type":"string"},"pattern":{"type":"string"}},"required":["id","pattern"]}`,
		Run: agent.Typed(func(_ context.Context, args grepArgs, _ agent.Call) (string, error) {
			return s.grep(args.ID, args.Pattern)
		}),
	}}
}

func (s *Store) read(id string, first, limit int) (string, error) {
	if limit <= 0 {
		limit = setting.ArtifactReadLines.In(s.app.Settings())
	}
	return s.page(id, limit, "[more follows; use offset %d]", func(number int, _ []byte) bool { return number >= first })
}

func (s *Store) grep(id, pattern string) (string, error) {
	if pattern == "" {
		return "", errors.New("the argument pattern is missing")
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return "", err
	}
	return s.page(id, maxMatches, "[more match, from line %d; narrow the pattern]", func(_ int, line []byte) bool { return compiled.Match(line) })
}

// page numbers the wanted lines, and stops at limit or at the size of a result.
func (s *Store) page(id string, limit int, more string, wanted func(number int, line []byte) bool) (string, error) {
	const noteRoom = 100
	file, err := s.open(id)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var out []byte
	last := 0
	for number, line := range lines(file) {
		last = number
		if !wanted(number, line) {
			continue
		}
		limit--
		if limit < 0 || len(out)+len(line) > shorten.MaxOutput-noteRoom {
			out = fmt.Appendf(out, more, number)
			break
		}
		out = fmt.Appendf(out, "%d\t%s\n", number, line)
	}
	if len(out) == 0 {
		return fmt.Sprintf("[no such line among its %d]", last), nil
	}
	return strings.ToValidUTF8(string(out), "\uFFFD"), nil
}

// Command is /artifact.
func (s *Store) Command() app.Command {
	return app.Command{
		Name: "artifact", Usage: "[ID [LINE | PATTERN]]", Help: "list the stored outputs, or read or search one",
		Complete: func() (ids []string) {
			for _, file := range s.list() {
				ids = append(ids, idOf(file.Name))
			}
			return ids
		},
		Run: func(_ context.Context, args string) error {
			text, err := s.show(args)
			if err == nil {
				s.app.UI.Print(strings.TrimSuffix(text, "\n"))
			}
			return err
		},
	}
}

func (s *Store) show(args string) (string, error) {
	id, rest, _ := strings.Cut(args, " ")
	rest = strings.TrimSpace(rest)
	if first, err := strconv.Atoi(cmp.Or(rest, "1")); id != "" && err == nil {
		return s.read(id, first, 0)
	} else if id != "" {
		return s.grep(id, rest)
	}
	var out strings.Builder
	for _, file := range s.list() {
		fmt.Fprintf(&out, "%s  %s  %d bytes\n", idOf(file.Name), file.Modified.Format(time.DateTime), file.Size)
	}
	return cmp.Or(out.String(), "no artifacts"), nil
}

// list gives the newest artifacts.
func (s *Store) list() []statedir.File {
	const most = 20
	var files []statedir.File
	for _, shelf := range []shelf{s.shared, s.private} {
		files = append(files, slices.DeleteFunc(shelf.List(), func(f statedir.File) bool { return f.Name != idOf(f.Name)+shelf.suffix })...)
	}
	return statedir.NewestFirst(files)[:min(most, len(files))]
}
