// Package skills reads the Markdown files that users and projects supply: skills,
// which the model loads on demand, and custom slash commands. Neither runs anything.
package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/projectfile"
	"nullray/agent/internal/shorten"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

const maxFilesListed = 50

type skill struct {
	name, description string
	folder            folder
	path              string
	// bundle is the skill's own folder, if it has one.
	bundle string
	// isManual keeps it from the model, until the user names it.
	isManual bool
}

// catalog is the skills that were found, and why others were not.
type catalog struct {
	skills []skill
	faults []error
}

// discover reads the user's folders first, so that a project cannot replace their skills.
func discover(places Places) (c catalog) {
	for _, f := range places.folders(places.Skills, ".agents/skills", ".claude/skills") {
		entries, err := f.list()
		if err != nil {
			c.faults = append(c.faults, err)
		}
		for _, entry := range entries {
			c.add(f, entry.Name())
		}
	}
	slices.SortFunc(c.skills, func(a, b skill) int { return cmp.Compare(a.name, b.name) })
	return c
}

func (c *catalog) add(f folder, entry string) {
	s := skill{name: stem(entry), folder: f, path: filepath.Join(f.path, entry)}
	switch {
	case strings.EqualFold(entry, "SKILL.md"):
		s.name, s.bundle = filepath.Base(f.path), f.path
	case !isMarkdown(entry):
		s.name, s.bundle, s.path = entry, s.path, filepath.Join(s.path, "SKILL.md")
	}
	d, err := f.read(s.path)
	if errors.Is(err, fs.ErrNotExist) && s.bundle != "" {
		if anyCase, _ := fs.Glob(os.DirFS(s.bundle), "[sS][kK][iI][lL][lL].[mM][dD]"); anyCase != nil {
			s.path = filepath.Join(s.bundle, anyCase[0])
			d, err = f.read(s.path)
		}
	}
	s.name, s.description, s.isManual = cmp.Or(d.Name, shorten.Line(s.name, maxName)), d.Description, d.isManual
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
	case err != nil:
		c.faults = append(c.faults, err)
	case !slices.ContainsFunc(c.skills, s.sameName):
		c.skills = append(c.skills, s)
	}
}

func (s skill) sameName(other skill) bool { return strings.EqualFold(s.name, other.name) }

func (c catalog) names() (names []string) {
	for _, s := range c.skills {
		names = append(names, s.name)
	}
	return names
}

// forModel leaves out the skills that only the user may start.
func (c catalog) forModel() catalog {
	return catalog{skills: slices.DeleteFunc(slices.Clone(c.skills), func(s skill) bool { return s.isManual })}
}

func (c catalog) section(lean bool) string {
	var text strings.Builder
	for _, s := range c.skills {
		if lean {
			s.description = shorten.Line(s.description, maxDescription/4)
		}
		fmt.Fprintf(&text, "\n- %s: %s", s.name, s.description)
	}
	return "Skills. When one fits the task, read it first with load_skill:" + text.String()
}

func (c catalog) listing() string {
	var lines []string
	for _, s := range c.skills {
		lines = append(lines, fmt.Sprintf("%s  %s  (%s)", s.name, s.description, s.folder.show(s.path)))
	}
	return cmp.Or(strings.Join(lines, "\n"), "no skills; put NAME/SKILL.md in .agents/skills")
}

// load gives a skill's text, or one of the files in its folder.
func (c catalog) load(name, file string) (string, error) {
	at := slices.IndexFunc(c.skills, skill{name: name}.sameName)
	if at < 0 {
		return "", fmt.Errorf("there is no skill %q%s", name, setting.DidYouMean(name, c.names()))
	}
	s := c.skills[at]
	switch {
	case file == "":
		d, err := s.folder.read(s.path)
		return d.body + s.describeBundle(), err
	case s.bundle == "":
		return "", fmt.Errorf("the skill %s has no other files", s.name)
	case s.folder.workspace != "":
		return "", fmt.Errorf("use read_file for the files in %s", s.folder.show(s.bundle))
	}
	bundle, err := filepath.EvalSymlinks(s.bundle)
	if err != nil {
		return "", err
	}
	return readGuarded(filepath.Join(bundle, file), file, func(actual string) bool { return projectfile.IsPlainIn(bundle, actual) })
}

func (s skill) describeBundle() string {
	if s.bundle == "" {
		return ""
	} else if s.folder.workspace != "" {
		return "\n\n[The skill's folder is " + s.folder.show(s.bundle) + ".]"
	}
	var files []string
	_ = fs.WalkDir(os.DirFS(s.bundle), ".", func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil, len(files) == maxFilesListed:
			return fs.SkipAll
		case entry.IsDir() && path != "." && entry.Name()[0] == '.':
			return fs.SkipDir
		case !entry.IsDir() && entry.Name()[0] != '.' && path != filepath.Base(s.path):
			files = append(files, path)
		}
		return nil
	})
	if len(files) == 0 {
		return ""
	}
	return "\n\n[Its other files, for load_skill's file argument: " + strings.Join(files, ", ") + "]"
}

// List is --list-skills.
func List(places Places, out io.Writer) error {
	c := discover(places)
	_, err := fmt.Fprintln(out, safetext.Escape(c.listing()))
	return errors.Join(append(c.faults, err)...)
}

// Library is the skills of a run, which an App shares with its subagents.
type Library struct {
	app    *app.App
	found  func() catalog
	report func() // the faults, once
}

// New reads the catalog in the background.
func New(a *app.App) *Library {
	l := &Library{app: a, found: sync.OnceValue(func() catalog { return discover(placesOf(a)) })}
	l.report = sync.OnceFunc(func() {
		for _, fault := range l.found().faults {
			a.Notice("a skill is left out: %v", fault)
		}
	})
	a.Prepare(func() { l.found() })
	return l
}

// Section lists the skills for the system prompt of a.
func (l *Library) Section(a *app.App) string {
	l.report()
	if len(l.found().forModel().skills) == 0 || !setting.AgentTools.In(a.Settings()) {
		return ""
	}
	return l.found().forModel().section(a.Lean())
}

// Loaded counts the skills by folder, for /context.
func (l *Library) Loaded() []string {
	var folders []string
	for _, s := range l.found().skills {
		folders = append(folders, s.folder.path)
	}
	return countByFolder(l.app, "skill", folders)
}

// Command is /skills.
func (l *Library) Command() app.Command {
	return app.Command{Name: "skills", Usage: "[NAME [TASK]]", Help: "list the skills, or have the model use one",
		Complete: func() []string { return l.found().names() }, Run: l.command}
}

func (l *Library) command(ctx context.Context, args string) error {
	l.report()
	if args == "" {
		l.app.UI.Print(l.found().listing())
		return nil
	}
	name := strings.Fields(args)[0]
	text, err := l.found().load(name, "")
	if err == nil {
		l.app.Turn(ctx, strings.TrimSpace("Follow the skill "+name+":\n\n"+text+"\n\n"+strings.TrimSpace(args[len(name):])))
	}
	return err
}

// Tools has load_skill, if there is a skill.
func (l *Library) Tools() []agent.Tool {
	if len(l.found().skills) == 0 {
		return nil
	}
	return []agent.Tool{{
		Name: "load_skill", Description: "Read a skill, or another file of it.", Parallel: true, Whole: true,
		Schema: `{"type":"object","properties":{"name":{"type":"string"},"file":{"type":"string"}},"required":["name"]}`,
		Run: agent.Typed(func(_ context.Context, args struct{ Name, File string }, _ agent.Call) (string, error) {
			skills := l.found()
			if args.File == "" {
				skills = skills.forModel()
			}
			text, err := skills.load(args.Name, args.File)
			return shorten.Output(text), err
		}),
	}}
}
