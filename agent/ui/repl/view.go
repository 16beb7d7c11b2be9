package repl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"nullray/agent/ui/repl/render"
	"nullray/agent/ui/repl/screen"
	"nullray/jail/cell"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
)

type pager struct {
	screen.Pager
	uncover func()
	closed  chan struct{}
}

func (r *repl) view(ctx context.Context, args string) (err error) {
	p := &pager{closed: make(chan struct{})}
	p.Title = pathArgument(args)
	text, isFile := "", strings.Trim(args, "0123456789") != ""
	if isFile {
		text, err = r.readToView(ctx, p.Title)
		if err != nil {
			return err
		}
	}
	err = r.call(func() error {
		if isFile {
			r.pageFile(p, text)
		} else if err := r.pageBlock(p, args); err != nil {
			return err
		}
		r.openPager(p)
		return nil
	})
	if err != nil {
		return err
	}
	select {
	case <-p.closed:
	case <-ctx.Done():
		r.post(r.closePager)
	}
	return nil
}

// readToView does not use the model's tool, which would take the file for one that the model has seen.
func (r *repl) readToView(ctx context.Context, path string) (string, error) {
	data, err := r.readBytes(ctx, path, userfile.MaxSize+1)
	switch {
	case err != nil:
		return "", err
	case data.Len() > userfile.MaxSize:
		return "", fmt.Errorf("%s is over %d MiB; try !tail on it", path, userfile.MaxSize>>20)
	}
	text, err := userfile.DecodeText(path, data)
	if strings.Contains(text, "\x00") {
		return "", errors.New(path + " is not text")
	}
	return text, err
}

// readBytes reads the start of a file, in the cell.
func (r *repl) readBytes(ctx context.Context, path string, limit int64) (*bytes.Buffer, error) {
	var data, complaint bytes.Buffer
	command := cell.Command{Argv: []string{"head", "-c", fmt.Sprint(limit), "--", r.expandHome(path)}, Timeout: 10 * time.Second}
	result, err := r.app.Cell().Capture(ctx, command, nil, &data, &complaint)
	if err == nil && result.Status != 0 {
		cause := bytes.TrimSpace(complaint.Bytes()[bytes.LastIndexByte(complaint.Bytes(), ':')+1:])
		err = fmt.Errorf("%s cannot be read: %s", path, strings.Join(append([]string{strings.ToLower(string(cause))}, result.Notes...), "; "))
	}
	return &data, err
}

func (r *repl) pageFile(p *pager, text string) {
	for i, line := range render.Lines("", text) {
		p.Lines = append(p.Lines, render.Text(r.out.Theme.Dim, fmt.Sprintf("%4d ", i+1)).Join(line))
	}
}

func (r *repl) pageBlock(p *pager, number string) error {
	if number == "" && r.out.LastDiff != "" {
		p.Title, p.Lines = "last edit", render.Diff(r.out.Theme, r.out.LastDiff, true).Lines
		return nil
	}
	block, err := r.out.Blocks.Find(number)
	p.Title, p.Lines = block.Title, block.Rows()
	return err
}

func (r *repl) openPager(p *pager) {
	if !r.screen.Smart {
		r.out.Apart(p.Lines...)
		close(p.closed)
		return
	}
	r.draft.Close()
	r.pager, p.uncover = p, r.screen.Cover(setting.Mouse.In(r.app.Settings()))
}

func (r *repl) closePager() {
	if r.pager != nil {
		r.pager.uncover()
		close(r.pager.closed)
		r.pager = nil
	}
}
