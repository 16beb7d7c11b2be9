package files

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/tools/files/charset"
	"nullray/jail/wire"
	"nullray/sandbox/excerpt"
)

const (
	changeMethod = wire.Method[changeRequest, changeReply]("tools.change")
	maxEditable  = 32 << 20
	maxPreview   = 1 << 20
)

var errTooLarge = errors.New("files over 32 MiB cannot be edited; use run_shell")

type digest [sha256.Size]byte

// edit is what write_file, edit_file and apply_edits all come down to.
type edit struct {
	Path    string
	Content *string // the whole file; when nil, Replace applies
	Replace replacement
	Seen    digest // what the model believes the file holds; zero if it has not looked
}

type changeRequest struct {
	Edits   []edit
	Preview bool
}

type changeReply struct {
	Summary, Diff string
	Contents      []digest // by edit
}

type editArguments interface {
	arguments
	edits() ([]edit, error)
}

func defineEdit[Args editArguments](k *Kit, tool agent.Tool) agent.Tool {
	tool.Gate = agent.GateWrite
	return define(k, tool, func(ctx context.Context, args Args, _ agent.Call) (agent.Result, error) {
		edits, err := args.edits()
		if err != nil {
			return agent.Result{}, err
		}
		reply, err := k.change(ctx, changeRequest{Edits: edits})
		for i, content := range reply.Contents[:min(len(reply.Contents), len(edits))] {
			// A splice does not show the model the rest of a file.
			if e := edits[i]; e.Content != nil || e.Seen != (digest{}) {
				k.remember(e.Path, content)
			}
		}
		return agent.Result{Text: reply.Summary, Diff: reply.Diff}, err
	})
}

func (k *Kit) editAction(args editArguments) (agent.Action, error) {
	edits, err := args.edits()
	action := agent.Action{Family: agent.Edit, Preview: func(ctx context.Context) string {
		reply, _ := k.change(ctx, changeRequest{edits, true}) // the call itself will report a fault
		return reply.Diff
	}}
	for _, e := range edits {
		if e.Path == "" {
			return action, agent.Missing("path")
		}
		if !slices.Contains(action.Paths, e.Path) {
			action.Paths = append(action.Paths, e.Path)
		}
	}
	return action, err
}

func (k *Kit) change(ctx context.Context, request changeRequest) (changeReply, error) {
	for i := range request.Edits {
		e := &request.Edits[i]
		e.Path = k.shorten(e.Path)
		e.Seen = k.recall(e.Path)
	}
	return changeMethod.Call(ctx, k.cell(), request)
}

// draft is a file with its edits made in memory.
type draft struct {
	path          string
	info          fs.FileInfo // nil for a new file
	charset       charset.Charset
	before, after []byte
}

// change makes every edit in memory before it writes any file.
func (s *server) change(_ context.Context, request changeRequest) (reply changeReply, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	var drafts []*draft
	declared := s.declarations()
	byEdit := make([]*draft, len(request.Edits))
	for i, e := range request.Edits {
		byEdit[i], err = s.draftFor(e, &drafts, declared)
		if err == nil {
			err = byEdit[i].apply(e)
		}
		if err != nil && len(request.Edits) > 1 {
			err = fmt.Errorf("nothing was changed: edit %d: %w", i+1, err)
		}
		if err != nil {
			return reply, err
		}
	}
	if !request.Preview {
		if err := s.commit(drafts); err != nil {
			return reply, err
		}
	}
	sums := map[*draft]digest{}
	for _, d := range drafts {
		sums[d] = sha256.Sum256(d.after)
	}
	for _, d := range byEdit {
		reply.Contents = append(reply.Contents, sums[d])
	}
	reply.Summary, reply.Diff = describeAll(drafts, request.Preview)
	return reply, nil
}

// describeAll gives a preview's diff whole or not at all: the user must see all of what
// they approve, and without a diff they are shown the call's arguments.
func describeAll(drafts []*draft, isPreview bool) (summary, diff string) {
	var summaries, clipped excerpt.Writer
	var whole strings.Builder
	for _, d := range drafts {
		summary, diff := d.describe()
		if !isPreview {
			_, _ = summaries.Write([]byte(summary))
			_, _ = clipped.Write([]byte(diff))
			continue
		}
		whole.WriteString(diff)
		if diff == "" && !bytes.Equal(d.before, d.after) || whole.Len() > maxPreview {
			return "", ""
		}
	}
	if isPreview {
		return "", whole.String()
	}
	return summaries.Take(), clipped.Take()
}

// draftFor finds or starts the draft of e's file, whichever of its names e uses.
func (s *server) draftFor(e edit, drafts *[]*draft, declared *charset.Declarations) (*draft, error) {
	d := &draft{path: e.Path}
	file, info, err := s.openRegular(e.Path)
	if errors.Is(err, fs.ErrNotExist) && e.Content != nil {
		d.charset = s.charsetOf(declared, e.Path, bytes.NewReader(nil), 0)
		*drafts = append(*drafts, d)
		return d, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if at := slices.IndexFunc(*drafts, func(other *draft) bool { return os.SameFile(other.info, info) }); at >= 0 {
		return (*drafts)[at], nil
	}
	if info.Size() > maxEditable {
		return nil, fmt.Errorf("%s: %w", e.Path, errTooLarge)
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(file); err != nil {
		return nil, err
	}
	d.info, d.before, d.after = info, content.Bytes(), content.Bytes()
	d.charset = s.charsetOf(declared, e.Path, bytes.NewReader(d.before), int64(len(d.before)))
	if e.Seen != (digest{}) && e.Seen != sha256.Sum256(d.before) {
		return nil, fmt.Errorf("%s has changed since you read it; read it again first", e.Path)
	}
	if e.Seen == (digest{}) && e.Content != nil && len(d.before) > 0 && !d.holds(*e.Content) {
		return nil, fmt.Errorf("%s exists and you have not read it; read it first, or use edit_file", e.Path)
	}
	*drafts = append(*drafts, d)
	return d, nil
}

func (d *draft) holds(text string) bool {
	content, err := newDocument(d.before, d.charset).rewrite(text)
	return err == nil && bytes.Equal(content, d.before)
}

func (d *draft) apply(e edit) (err error) {
	current := newDocument(d.after, d.charset)
	switch {
	case charset.IsBinary(current.decoded):
		err = errors.New("it is binary, so use run_shell; if it is text in UTF-16, " + charset.HowToName)
	case e.Content != nil:
		d.after, err = current.rewrite(*e.Content)
	default:
		d.after, err = e.Replace.apply(current)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	return nil
}

// commit writes the drafts, and puts the earlier ones back if one fails.
func (s *server) commit(drafts []*draft) error {
	for i, d := range drafts {
		if d.info != nil && bytes.Equal(d.before, d.after) {
			continue
		}
		err := s.files.Replace(d.path, d.after)
		if err == nil {
			continue
		}
		for _, written := range drafts[:i] {
			if undoErr := s.files.Replace(written.path, written.before); undoErr != nil {
				err = errors.Join(err, fmt.Errorf("%s keeps its edits: %w", written.path, undoErr))
			}
		}
		return err
	}
	return nil
}

func (d *draft) describe() (summary, diff string) {
	verb, from := "changed", "a/"+d.path
	switch {
	case d.info == nil:
		verb, from = "created", os.DevNull
	case bytes.Equal(d.before, d.after):
		return d.path + " already holds that text\n", ""
	}
	if after := d.charset.Decode(d.after); !charset.IsBinary(after) {
		diff = boundedDiff(from, "b/"+d.path, d.charset.Decode(d.before), after)
	}
	if diff == "" {
		return fmt.Sprintf("%s %s (%d bytes)\n", verb, d.path, len(d.after)), ""
	}
	_, hunks, _ := strings.Cut(diff, "\n@@")
	return fmt.Sprintf("%s %s (+%d -%d)\n", verb, d.path, strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")), diff
}
