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

	"nullray/agent/tools/files/charset"
	"nullray/agent/tools/files/patch"
	"nullray/jail/wire"
	"nullray/sandbox"
)

const (
	changeMethod = wire.Method[changeRequest, changeReply]("tools.change")
	maxEditable  = 32 << 20
)

var errTooLarge = errors.New("files over 32 MiB cannot be edited; use run_shell")

type digest [sha256.Size]byte

type changeRequest struct {
	Edits   []edit
	Seen    map[string]digest // what the model believes each file holds; zero if it has not looked
	Preview bool
}

type changeReply struct {
	Summary, Diff string
	Known         map[string]digest // the files whose whole content the model knows now
}

// knowledge is how much the model knows of a file.
type knowledge int

const (
	unread knowledge = iota
	stale            // the file has changed since the model read it
	current
)

// draft is a file with its edits made in memory.
type draft struct {
	path          string
	names         []string    // all that the edits have for it
	target        string      // where they lead
	info          fs.FileInfo // nil for a new file
	charset       charset.Charset
	before, after []byte
	known         knowledge
	movedFrom     *draft
	like          fs.FileInfo // gives a moved file its mode and owner
}

// changeSet is all that one call does.
type changeSet struct {
	*server
	seen     map[string]digest
	declared *charset.Declarations
	drafts   []*draft
	removals []removal
}

// change makes every edit in memory before it writes any file.
func (s *server) change(_ context.Context, request changeRequest) (reply changeReply, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	set := &changeSet{server: s, seen: request.Seen, declared: s.declarations()}
	for i, e := range request.Edits {
		err := set.add(e)
		if err != nil && len(request.Edits) > 1 {
			err = fmt.Errorf("nothing was changed: edit %d: %w", i+1, err)
		}
		if err != nil {
			return reply, err
		}
	}
	if request.Preview {
		return changeReply{Diff: set.preview()}, nil
	}
	if err := set.commit(); err != nil {
		return reply, err
	}
	reply.Summary, reply.Diff = set.report()
	reply.Known = map[string]digest{}
	for _, d := range set.drafts {
		// A splice does not show the model the rest of a file.
		if d.known == current {
			sum := sha256.Sum256(d.after)
			for _, name := range d.names {
				reply.Known[name] = sum
			}
		}
	}
	return reply, nil
}

func (c *changeSet) add(e edit) error {
	if e.Remove {
		return c.remove(e.Path)
	}
	d, err := c.draftFor(e.Path, e.Content != nil)
	if err != nil {
		return err
	}
	content, err := d.edited(e)
	if err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	if e.MoveTo != "" && e.MoveTo != e.Path {
		return c.move(d, e, content)
	}
	if e.Content != nil {
		if err := d.admitWhole(content); err != nil {
			return err
		}
	}
	d.after = content
	return nil
}

// admitWhole lets content replace only what the model has seen.
func (d *draft) admitWhole(content []byte) error {
	switch {
	case d.known == current, len(d.before) == 0, bytes.Equal(content, d.before):
		d.known = current
		return nil
	case d.known == stale:
		return errStale(d.path)
	}
	return fmt.Errorf("%s exists and you have not read it; read it first, or use edit_file", d.path)
}

func errStale(path string) error {
	return fmt.Errorf("%s has changed since you read it; read it again first", path)
}

// draftFor finds or starts the draft of a file, by whichever of its names.
func (c *changeSet) draftFor(path string, mayCreate bool) (*draft, error) {
	wasRemoved, err := c.revive(path, mayCreate)
	if err != nil {
		return nil, err
	}
	d, err := c.load(path, mayCreate)
	if err != nil {
		return nil, err
	}
	if r := c.removalFor(d); r != nil {
		return nil, errRemoved(r.path, path)
	}
	if !slices.Contains(d.names, path) {
		d.names = append(d.names, path)
	}
	if wasRemoved {
		d.known = current
	}
	return d, nil
}

func (c *changeSet) load(path string, mayCreate bool) (*draft, error) {
	d := &draft{path: path}
	d.target = sandbox.RealPath(c.files.Abs(path))
	if at := slices.IndexFunc(c.drafts, func(other *draft) bool { return other.target == d.target }); at >= 0 {
		return c.drafts[at], nil
	}
	file, info, err := c.openRegular(path)
	if errors.Is(err, fs.ErrNotExist) && mayCreate {
		d.charset = c.charsetOf(c.declared, path, bytes.NewReader(nil), 0)
		c.drafts = append(c.drafts, d)
		return d, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if at := slices.IndexFunc(c.drafts, func(other *draft) bool { return os.SameFile(other.info, info) }); at >= 0 {
		return c.drafts[at], nil
	}
	if info.Size() > maxEditable {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(file); err != nil {
		return nil, err
	}
	d.info, d.before, d.after = info, content.Bytes(), content.Bytes()
	d.charset = c.charsetOf(c.declared, path, bytes.NewReader(d.before), int64(len(d.before)))
	if seen := c.seen[path]; seen != (digest{}) {
		d.known = stale
		if seen == sha256.Sum256(d.before) {
			d.known = current
		}
	}
	c.drafts = append(c.drafts, d)
	return d, nil
}

// edited gives the content that e makes of the draft's. A splice may go into a stale file,
// as after a formatter has run, since it replaces only what it matches exactly.
func (d *draft) edited(e edit) (content []byte, err error) {
	text := newDocument(d.after, d.charset)
	switch {
	case e.MoveTo != "" && len(e.Hunks) == 0:
		return d.after, nil
	case charset.IsBinary(text.decoded):
		return nil, errors.New("it is binary, so use run_shell; if it is text in UTF-16, " + charset.HowToName)
	case e.Content != nil:
		return text.rewrite(*e.Content)
	case e.Replace != nil:
		content, err = e.Replace.apply(text)
	default:
		content, err = text.patched(e.Hunks, d.known == stale)
	}
	if err != nil && d.known == stale {
		err = fmt.Errorf("it has changed since you read it, and %w", err)
	}
	return content, err
}

func (d document) patched(hunks []patch.Hunk, exact bool) ([]byte, error) {
	text, err := patch.Apply(d.text, hunks, exact)
	if err != nil {
		return nil, err
	}
	return d.substitute(d.text, text, slices.Values([]int{0}), 1)
}
