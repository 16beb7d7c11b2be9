package worktree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
	"nullray/agent/store/checkpoint"
	"nullray/profiles"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
	"nullray/sandbox/safefile"
)

// copiedFolders hold dependencies too, but may hold a secret, so they cannot be lent.
var copiedFolders = [...]string{"vendor", "deps", "bower_components", "Pods", ".bundle"}

// begin takes the snapshot that all of a run's worktrees start from.
func (s *site) begin(ctx context.Context, request beginRequest) (o origin, err error) {
	s.store.GitDir, s.store.CommonDir = request.GitDir, request.CommonDir // a linked worktree's lie elsewhere
	if request.KnowsConverted {
		s.store.Converted = func(context.Context) ([]string, error) { return request.Converted, nil }
	}
	o.Base, err = s.store.Retake(ctx, s.top, request.Earlier)
	if err != nil {
		return o, err
	}
	all, err := s.store.Outline(o.Base)
	if err != nil {
		return o, err
	}
	for _, c := range all {
		switch name := path.Base(c.Path); {
		case slices.ContainsFunc(o.Lent, func(lent string) bool { return sandbox.Within(c.Path, lent) }):
		case s.files.Denies(filepath.Join(s.dir, c.Path)):
			if !s.files.Denies(filepath.Join(s.dir, path.Dir(c.Path))) {
				o.Denied = append(o.Denied, c.Path)
			}
		// A virtualenv may ignore its content itself.
		case (c.New.Incidental() || c.New.IsFolder() && name != "node_modules") && isLendable(s.dir, c.Path):
			o.Lent = append(o.Lent, c.Path)
		case c.New.Incidental() && slices.Contains(copiedFolders[:], name):
			o.Copied = append(o.Copied, c.Path)
		}
	}
	if len(o.Lent)+len(o.Copied) > 0 {
		s.store.Excluded = slices.Concat(request.At.Excluded, o.Lent, o.Copied)
		o.Base, err = s.store.Follow(ctx, s.top, o.Base)
	}
	return o, err
}

// isLendable spares most paths the system calls.
func isLendable(workspace, relative string) bool {
	name := path.Base(relative)
	return (name == "node_modules" || strings.Contains(name, "venv")) && profiles.MayLend(workspace, relative)
}

// reset makes a worktree hold the files that some work starts from, and nothing else.
func (s *site) reset(ctx context.Context, request spanRequest) (checkpoint.Copy, error) {
	workspace, err := os.Open(s.files.Root())
	if err != nil {
		return checkpoint.Copy{}, err
	}
	defer workspace.Close()
	if err := s.top.Chmod(0o700); err != nil {
		return checkpoint.Copy{}, err
	}
	return s.store.Unpack(ctx, request.Span.From, request.Span.To, workspace, s.top)
}

// populate fills a worktree, and gives its first snapshot.
func (s *site) populate(ctx context.Context, request populateRequest) (checkpoint.Snapshot, error) {
	root, err := openRoot(s.files.Root(), request.At.Tree)
	if err != nil {
		return "", err
	}
	defer root.Close()
	first, err := s.reset(ctx, spanRequest{Span: Span{request.Origin.Base, request.Earlier}})
	if err != nil {
		return "", err
	}
	err = s.makeRepository(request)
	for _, lent := range request.Origin.Lent {
		err = cmp.Or(err, s.lend(root, lent))
	}
	for _, copied := range request.Origin.Copied {
		if from, _ := safefile.OpenFolderBeneath(s.files.Root(), copied); from != nil {
			err = cmp.Or(err, s.copyFolder(ctx, root, from, copied))
		}
	}
	return first.Snapshot, err
}

// makeRepository makes what lies around the worktree's files.
func (s *site) makeRepository(request populateRequest) error {
	prefix := s.store.Within.Prefix
	top, err := openRoot(s.files.Root(), strings.TrimSuffix(request.At.Tree+"/", "/"+prefix))
	if err != nil {
		return err
	}
	defer top.Close()
	borrowed, err := s.linkOutside(top)
	for _, folder := range slices.Concat(request.Origin.Lent, request.Origin.Copied) {
		borrowed = append(borrowed, prefix+folder)
	}
	return cmp.Or(err, s.makeGitDir(top, request.Repository, borrowed))
}

// makeGitDir gives the worktree the user's HEAD, branches and index, so that git
// status and git diff say there what they say in the workspace.
func (s *site) makeGitDir(root *os.Root, user repository, borrowed []string) (err error) {
	for _, dir := range [...]string{"objects/info", "refs/heads", "info", "hooks"} {
		err = cmp.Or(err, root.MkdirAll(".git/"+dir, 0o777))
	}
	// Without the last two, siblings that run the same tests would conflict over them.
	exclude := []string{s.files.GitIgnore(), s.readText(user.CommonDir, "info/exclude"), "__pycache__/", ".pytest_cache/"}
	for _, name := range borrowed {
		exclude = append(exclude, "/"+name)
	}
	for _, file := range [...][2]string{
		{"HEAD", cmp.Or(user.Head, "ref: refs/heads/main") + "\n"}, {"packed-refs", user.Refs}, {"info/exclude", strings.Join(exclude, "\n") + "\n"},
		{"config", ownConfig(s.readText(user.CommonDir, "config"))}, {"objects/info/alternates", filepath.Join(user.CommonDir, "objects") + "\n"},
	} {
		err = cmp.Or(err, root.WriteFile(".git/"+file[0], []byte(file[1]), 0o666))
	}
	shared, _ := fs.Glob(os.DirFS(user.GitDir), "sharedindex.*")
	for _, name := range append(shared, "index") {
		err = cmp.Or(err, s.copyIfPresent(root, filepath.Join(user.GitDir, name), ".git/"+name))
	}
	return cmp.Or(err, s.copyIfPresent(root, filepath.Join(user.CommonDir, "shallow"), ".git/shallow"))
}

// ownConfig keeps what says how to read the objects and files, and who commits.
func ownConfig(user string) string {
	config, _ := gitconfig.Parse(user)
	kept := []string{"core.repositoryformatversion", "extensions.objectformat", "core.filemode", "core.symlinks", "core.ignorecase",
		"core.autocrlf", "core.eol", "user.name", "user.email"}
	config = slices.DeleteFunc(config, func(e gitconfig.Entry) bool { return !slices.Contains(kept, e.Key()) })
	// The copies have the mtimes that the user's index knows, so git need not read them all again.
	return append(config, gitconfig.Entry{Section: "core", Name: "checkstat", Value: "minimal"}, gitconfig.Entry{Section: "core", Name: "trustctime", Value: "false"}).String()
}

func (s *site) readText(dir, name string) string {
	file, err := s.files.Open(filepath.Join(dir, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := userfile.DecodeText(name, file)
	return text
}

func (s *site) copyIfPresent(root *os.Root, from, to string) error {
	source, err := s.files.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	// By its index's mtime, git knows which files are too new to be judged by theirs.
	_ = tree.SetModified(int(target.Fd()), unix.NsecToTimespec(info.ModTime().UnixNano()))
	return errors.Join(err, target.Close())
}

// lend links to a dependency folder. node_modules is linked a package at a time:
// its relative links then lead to the worktree's own packages, and tools can write
// their caches in it.
func (s *site) lend(root *os.Root, folder string) error {
	name := path.Base(folder)
	if name != "node_modules" && name != ".bin" && name[0] != '@' {
		return root.Symlink(s.files.Abs(folder), folder)
	}
	entries, _ := os.ReadDir(s.files.Abs(folder))
	err := root.Mkdir(folder, 0o777)
	for _, entry := range entries {
		inner := folder + "/" + entry.Name()
		if target, _ := os.Readlink(s.files.Abs(inner)); target != "" {
			err = cmp.Or(err, root.Symlink(target, inner))
		} else if entry.Name() != ".cache" && entry.Name() != ".tmp" && !strings.HasPrefix(entry.Name(), ".vite") {
			err = cmp.Or(err, s.lend(root, inner))
		}
	}
	return err
}

// copyFolder closes from. A secret is copied as its stand-in.
func (s *site) copyFolder(ctx context.Context, root *os.Root, from *os.File, folder string) error {
	defer from.Close()
	entries, _ := from.ReadDir(-1)
	err := cmp.Or(ctx.Err(), root.Mkdir(folder, 0o777))
	for _, entry := range entries {
		switch inner := folder + "/" + entry.Name(); {
		case err != nil || entry.Name() == ".git":
		case entry.IsDir():
			if fd, failure := tree.OpenBeneath(int(from.Fd()), entry.Name()); failure == nil {
				err = s.copyFolder(ctx, root, os.NewFile(uintptr(fd), s.files.Abs(inner)), inner)
			}
		case entry.Type() == fs.ModeSymlink:
			if target, failure := sandbox.ReadLinkAt(int(from.Fd()), entry.Name()); failure == nil {
				err = root.Symlink(target, inner)
			}
		case entry.Type().IsRegular():
			err = s.copyIfPresent(root, inner, inner)
			if errors.Is(err, unix.EACCES) {
				err = nil
			}
		}
	}
	return err
}
