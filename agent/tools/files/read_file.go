package files

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/transform"

	"nullray/agent"
	"nullray/agent/tools/files/charset"
	"nullray/jail/wire"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

const (
	readMethod   = wire.Method[readRequest, readReply]("tools.read")
	defaultLines = 2000
)

type readArgs struct {
	Path          string
	Offset, Limit agent.Number
}

type readRequest struct {
	Path         string
	First, Lines int
	MaxImage     int64
}

type readReply struct {
	Text    string
	Image   []byte // in place of Text
	Content digest // zero for a file too large to edit
}

func (a readArgs) action(*Kit) (agent.Action, error) {
	if a.Path == "" {
		return agent.Action{}, agent.Missing("path")
	}
	return agent.Action{Family: agent.Read, Paths: []string{a.Path}}, nil
}

func (k *Kit) readFile() agent.Tool {
	return define(k, agent.Tool{
		Name:        "read_file",
		Description: "Read a text file, with line numbers, or see an image. offset is the first line, from 1; limit counts lines.",
		Schema:      `{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"}},"required":["path"]}`,
		Brief:       &agent.Brief{Description: "Read a file.", Arguments: []string{"path"}},
		Parallel:    true, Essential: true, Whole: true,
	}, func(ctx context.Context, args readArgs, _ agent.Call) (agent.Result, error) {
		request := readRequest{k.shorten(args.Path), max(1, int(args.Offset)), int(args.Limit), setting.MediaMax.In(k.settings())}
		if request.Lines <= 0 {
			request.Lines = defaultLines
		}
		reply, err := readMethod.Call(ctx, k.cell(), request)
		if err != nil {
			return agent.Result{}, err
		}
		if reply.Image != nil {
			return k.showImage(request.Path, reply.Image)
		}
		known := k.recall(request.Path)
		k.remember(request.Path, reply.Content)
		return agent.Result{Text: reply.Text, Unseen: func() { k.remember(request.Path, known) }}, nil
	})
}

func (s *server) read(ctx context.Context, request readRequest) (reply readReply, err error) {
	file, info, err := s.openRegular(request.Path)
	if err != nil {
		return reply, err
	}
	defer file.Close()
	if isImage(file) {
		reply.Image, err = readImage(file, request)
		return reply, err
	}
	sum := sha256.New()
	raw := io.TeeReader(file, sum)
	text := bufio.NewReaderSize(decoding(raw, s.charsetOf(s.declarations(), request.Path, file, info.Size())), 16<<10)
	if start, _ := text.Peek(8000); charset.IsBinary(start) {
		reply.Text = fmt.Sprintf("[a binary file of %d bytes]", info.Size())
	} else {
		reply.Text, err = numberLines(ctx, text, request)
	}
	if err == nil && info.Size() <= maxEditable {
		_, err = io.Copy(io.Discard, io.LimitReader(raw, maxEditable))
		sum.Sum(reply.Content[:0])
	}
	return reply, err
}

func (s *server) declarations() *charset.Declarations {
	return &charset.Declarations{Open: s.files.Open}
}

// charsetOf goes by the name of the file itself, not that of a link to it.
func (s *server) charsetOf(declared *charset.Declarations, path string, content io.ReaderAt, size int64) charset.Charset {
	target := sandbox.RealPath(s.files.Abs(path))
	return declared.Of(target, io.NewSectionReader(content, 0, min(size, maxEditable)))
}

// decoding reads a file's text from its start.
func decoding(file io.Reader, c charset.Charset) io.Reader {
	_, _ = io.ReadFull(file, make([]byte, len(c.BOM))) // a fault comes again with the text
	return transform.NewReader(file, c.Decoder())
}

func (s *server) openRegular(path string) (*os.File, fs.FileInfo, error) {
	file, err := s.files.Open(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fmt.Errorf("%s is a folder; use list_dir", path)
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", path)
	default:
		return file, info, nil
	}
	return nil, nil, errors.Join(err, file.Close())
}

func numberLines(ctx context.Context, text *bufio.Reader, request readRequest) (string, error) {
	var out page
	for number := 1; ; number++ {
		line, err := nextLine(ctx, text)
		switch {
		case errors.Is(err, io.EOF) && number == 1:
			return "[an empty file]", nil
		case errors.Is(err, io.EOF) && out.lines == 0:
			return "", fmt.Errorf("%s has only %d lines", request.Path, number-1)
		case errors.Is(err, io.EOF):
			return out.String(), nil
		case err != nil:
			return "", err
		case number < request.First:
		case out.lines == request.Lines || !out.add(fmt.Sprintf("%d\t%s", number, around(line, 0, maxLine))):
			return fmt.Sprintf("%s[more follows; use offset %d]", out.String(), number), nil
		}
	}
}

// nextLine gives as much of a line as the reader's buffer holds, and skips the rest.
func nextLine(ctx context.Context, text *bufio.Reader) ([]byte, error) {
	line, cut, err := text.ReadLine()
	if cut {
		line = bytes.Clone(line)
	}
	for cut && ctx.Err() == nil {
		_, cut, _ = text.ReadLine()
	}
	if err != nil {
		return nil, err
	}
	return line, ctx.Err()
}
