package repl

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"nullray/agent/repl/render"
	"nullray/agent/repl/screen"
	"nullray/jail/cell"
	"nullray/profiles"
)

type pager struct {
	screen.Pager
	uncover func()
	closed  chan struct{}
}

func (r *repl) view(ctx context.Context, args string) error {
	p := &pager{closed: make(chan struct{})}
	p.Title = pathArgument(args)
	content := func() error { return r.pageBlock(p, args) }
	if _, err := strconv.Atoi(args); err != nil && args != "" {
		text, err := r.readToView(ctx, p.Title)
		if err != nil {
			return err
		}
		content = func() error { r.pageFile(p, text); return nil }
	}
	err := r.call(func() error {
		if err := content(); err != nil {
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

// readToView reads in the cell, but not with the model's tool, which would take
// the file for one that the model has seen.
func (r *repl) readToView(ctx context.Context, path string) (string, error) {
	var data, complaint strings.Builder
	limit := strconv.Itoa(profiles.MaxUserFile + 1)
	command := cell.Command{Argv: []string{"head", "-c", limit, "--", r.expandHome(path)}, Timeout: 10 * time.Second}
	result, err := r.app.Cell().Capture(ctx, command, nil, &data, &complaint)
	switch {
	case err != nil:
		return "", err
	case result.Status != 0:
		cause := strings.TrimSpace(complaint.String()[strings.LastIndexByte(complaint.String(), ':')+1:])
		return "", fmt.Errorf("%s cannot be read: %s", path, strings.Join(append([]string{strings.ToLower(cause)}, result.Notes...), "; "))
	case data.Len() > profiles.MaxUserFile:
		return "", fmt.Errorf("%s is over %d MiB; try !tail on it", path, profiles.MaxUserFile>>20)
	}
	text, err := profiles.DecodeText(path, strings.NewReader(data.String()))
	if strings.Contains(text, "\x00") {
		return "", errors.New(path + " is not text")
	}
	return text, err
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
	r.pager, p.uncover = p, r.screen.Cover(profiles.Mouse.In(r.app.Settings()))
}

func (r *repl) closePager() {
	if r.pager != nil {
		r.pager.uncover()
		close(r.pager.closed)
		r.pager = nil
	}
}
