package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"nullray/agent/internal/projectfile"
	"nullray/agent/model"
	"nullray/agent/store/statedir"
	"nullray/profiles/setting"
	"nullray/sandbox/guard"
)

// saved is the latest plan of this run.
type saved struct {
	reply string // as the model gave it
	text  string // as it was written
	path  string
	// replaceable is set while a revision may take the file's place.
	replaceable bool
	inOutFile   bool
}

// outFile is the file of --plan-out.
type outFile struct {
	*os.File
	location string      // its absolute path
	written  fs.FileInfo // as the latest plan left it
}

// edited also holds once an editor has put another file in its place.
func (f *outFile) edited() bool {
	if f.written == nil {
		return false
	}
	now, err := f.Stat()
	changeTime := func(info fs.FileInfo) syscall.Timespec { return info.Sys().(*syscall.Stat_t).Ctim }
	return err != nil || now.Size() != f.written.Size() || changeTime(now) != changeTime(f.written)
}

// rewrite leaves the file open for the next revision.
func (f *outFile) rewrite(text string) (err error) {
	if info, err := f.Stat(); err == nil && !info.Mode().IsRegular() {
		_, err = f.WriteString(text)
		return err
	}
	_, err = f.WriteAt([]byte(text), 0)
	if err == nil {
		err = f.Truncate(int64(len(text)))
	}
	f.location, _ = os.Readlink(guard.FDPath(int(f.Fd())))
	f.written, _ = f.Stat()
	return err
}

func (p *Planner) save(reply string, contract Contract) (err error) {
	next := saved{reply: reply, text: contract.Text, path: setting.PlanOut.In(p.app.Settings())}
	next.inOutFile = p.out.File != nil && !p.out.edited()
	if next.inOutFile {
		err = p.out.rewrite(contract.Text)
	} else {
		next.path, err = p.saveInWorkspace(contract)
		next.replaceable = true
	}
	if err != nil {
		return err
	}
	if next.path != p.saved.path {
		p.revisions = nil
	}
	p.saved, p.revisions = next, append(p.revisions, next)
	return nil
}

// restoreRevision has the plan's file hold the last revision in a conversation, unless the user has edited it.
func (p *Planner) restoreRevision(messages []model.Message) error {
	for _, message := range slices.Backward(messages) {
		at := slices.IndexFunc(p.revisions, func(revision saved) bool { return revision.reply == message.Content })
		if at < 0 {
			continue
		}
		wanted := p.revisions[at]
		if _, edited := p.editedFile(); edited || wanted == p.saved {
			return nil
		}
		p.saved = wanted
		if wanted.inOutFile {
			return p.out.rewrite(wanted.text)
		}
		return p.replaceInWorkspace(wanted.text)
	}
	return nil
}

func (p *Planner) replaceInWorkspace(text string) error {
	return plansIn(p.app.Workspace).Replace(filepath.Base(p.saved.path), func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func plansIn(workspace string) statedir.Dir { return statedir.In(workspace, "plans") }

// saveInWorkspace replaces the draft that this plan revises, unless the user has edited that.
func (p *Planner) saveInWorkspace(contract Contract) (string, error) {
	if p.revises() {
		return p.saved.path, p.replaceInWorkspace(contract.Text)
	}
	plans := plansIn(p.app.Workspace)
	name, err := create(plans, time.Now().Format(time.DateOnly)+"-"+slug(contract.Title), contract.Text)
	return plans.Path(name), err
}

func (p *Planner) revises() bool {
	if !p.saved.replaceable || !slices.ContainsFunc(p.app.History.Messages(), func(m model.Message) bool { return m.Content == p.saved.reply }) {
		return false
	}
	text, err := p.read(p.saved.path)
	return err == nil && text == p.saved.text
}

func create(dir statedir.Dir, stem, text string) (string, error) {
	for n, name := 2, stem+".md"; ; n, name = n+1, fmt.Sprintf("%s-%d.md", stem, n) {
		file, err := dir.Create(name)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = file.WriteString(text)
		return name, errors.Join(err, file.Close())
	}
}

func slug(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	joined := strings.Join(words, "-")
	return cmp.Or(strings.TrimSuffix(joined[:min(len(joined), 48)], "-"), "plan")
}

// read gives a plan in the workspace.
func (p *Planner) read(name string) (string, error) {
	if relative, err := filepath.Rel(p.app.Workspace, name); err == nil {
		name = relative
	}
	if !filepath.IsLocal(name) {
		return "", errors.New("it lies outside the workspace; use --plan-in")
	}
	return projectfile.Document(p.app.Workspace, name)
}

// latest gives the conversation's last plan, with what the user has changed in its file.
func (p *Planner) latest() (Contract, error) {
	for _, message := range slices.Backward(p.app.History.Messages()) {
		if message.Role != model.Assistant {
			continue
		}
		contract, err := Parse(message.Content)
		if err != nil {
			continue
		}
		if message.Content != p.saved.reply {
			return contract, nil
		}
		if path, edited := p.editedFile(); edited {
			p.app.Notice("%s has been edited, and counts as it is now", p.saved.path)
			return p.load(path)
		}
		return contract, nil
	}
	return Contract{}, errors.New("there is no complete plan yet; ask for one with /plan TASK, or name a saved one")
}

// editedFile reports whether the user has changed the latest plan's file. One that they removed has no say.
func (p *Planner) editedFile() (path string, edited bool) {
	path = p.saved.path
	if p.saved.inOutFile {
		path = p.out.location
		if !p.out.edited() {
			return path, false
		}
	}
	text, err := p.read(path)
	return path, text != p.saved.text && !errors.Is(err, fs.ErrNotExist)
}

func inBuild(messages []model.Message) bool {
	return slices.ContainsFunc(messages, func(m model.Message) bool { return m.Role == model.User && strings.HasPrefix(m.Content, BuildPrompt) })
}
