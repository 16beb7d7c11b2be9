package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"
	"nullray/sandbox/listing"
	"nullray/sandbox/pem"
	"nullray/sandbox/safefile"
)

// maxSecrets is bounded by what one mount namespace holds with ease.
const maxSecrets = 10_000

// secrets decides which candidates are hidden.
type secrets struct {
	policy *sandbox.Policy
	tree   *tree
	git    Git
	// denyRules come first: what they cover is refused, and gets no stand-in.
	denyRules denyRules
	// hidden files stay hidden for the cell's life, whatever git is told meanwhile.
	hidden map[string]stamp
	// covered are the dotenv files among them, if there are mounts.
	covered map[string]*covered
	mounts  Mounts
	// tracked files are judged again once they change: another branch may lack the name.
	tracked map[string]stamp
	// indexes are git's, as they were when those were found in them.
	indexes map[string]stamp
	// blobs has the path of each blob that has been seen tracked under a secret's name.
	blobs map[string]string
	// harmless files are no secret for as long as they do not change: a certificate, or what is known.
	harmless map[string]stamp
	known    *Known
	midRun   bool
	// earlier is what other runs hid. A command can put any name in git's index, so
	// for these the index must show that git had the real content.
	earlier map[string]stamp
	record  *os.File
	// fresh is what was hidden since the last news.
	fresh []string
	// foretold have been in the news, and are yet to be hidden.
	foretold []string
	notes    []string
}

func (s *secrets) loadRecord() {
	if s.record == nil {
		return
	}
	text, _ := io.ReadAll(io.NewSectionReader(s.record, 0, maxRecord))
	s.known.load(string(text))
	for line := range strings.Lines(string(text)) {
		var path string
		var was stamp
		if _, err := fmt.Sscanf(line, "%d %d %q", &was.Inode, &was.Changed, &path); err == nil && s.policy.Allows(path, sandbox.Read) {
			s.earlier[path] = was
		}
	}
}

func (s *secrets) hide(path string) {
	now := stampOf(path)
	s.hidden[path] = now
	now.Device = 0
	if s.record != nil && now.Inode != 0 && s.earlier[path] != now {
		s.earlier[path] = now
		_, _ = fmt.Fprintf(s.record, "%d %d %q\n", now.Inode, now.Changed, path)
	}
}

func (s *secrets) hiddenEarlier(path string) bool {
	now := stampOf(path)
	now.Device = 0 // it may differ from boot to boot
	was, recorded := s.earlier[path]
	return recorded && was == now
}

// stale reports whether a file that was left readable has changed, or may have left git's index.
func (s *secrets) stale() bool {
	return anyChanged(s.harmless) || anyChanged(s.tracked) || len(s.tracked) > 0 && anyChanged(s.indexes)
}

// judge clears the new candidates that are no secret, and gives the others. Of the unsure ones, git could not say.
func (s *secrets) judge() (secret, unsure []string) {
	byRepository := map[string][]string{}
	for _, named := range s.candidates() {
		switch path := s.unjudged(named); {
		case path == "":
		case isPipe(path): // git tracks none, and a look at its content would take that from its reader
			secret = append(secret, path)
		case !s.clearIfHarmless(named, path):
			repository := s.tree.repositoryOf(path)
			byRepository[repository] = append(byRepository[repository], path)
		}
	}
	for repository, paths := range byRepository {
		index := s.index(repository, paths)
		var found, untracked []string
		for _, path := range paths {
			// A store may be tracked as a template, and hold a key only in the work tree.
			// So may an empty file, which is also what "git add -N" lists.
			blob, listed := index[path]
			needsProof := s.hiddenEarlier(path) || s.tree.inStore(path) || isEmptyBlob(blob)
			switch {
			case listed && (!needsProof || slices.Contains(namesAt(path), blob)):
				s.tracked[path], s.blobs[blob] = stampOf(path), path
			case needsProof || listed:
				found = append(found, path)
			default:
				untracked = append(untracked, path)
			}
		}
		found = append(found, s.clearRenamed(untracked, index)...)
		if index == nil && repository != "" {
			unsure = append(unsure, found...)
		} else {
			secret = append(secret, found...)
		}
	}
	return secret, unsure
}

func isEmptyBlob(name string) bool {
	return name == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391" || name == "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
}

// learn follows a command, which may be the run's last. It names what the next will find
// hidden, but hides nothing: what is left running may need its key.
func (s *secrets) learn(treeChanged bool) {
	s.known.settle()
	if !treeChanged {
		return
	}
	secret, _ := s.judge() // git cannot be run in a cell that is ending
	for _, path := range secret {
		if !slices.Contains(s.foretold, path) {
			s.foretold, s.fresh = append(s.foretold, path), append(s.fresh, s.tree.short(path))
		}
	}
}

// update hides the new secrets.
func (s *secrets) update() error {
	secret, unsure := s.judge()
	for _, path := range append(secret, unsure...) {
		s.hide(path)
		if !slices.Contains(s.foretold, path) {
			s.fresh = append(s.fresh, s.tree.short(path))
		}
	}
	s.foretold = nil
	if len(s.hidden) > maxSecrets {
		return fmt.Errorf("the workspace and the grants have more than %d untracked secret files; name their folder in NULLRAY_SECRETS_ALLOW, or move it out", maxSecrets)
	}
	return nil
}

// candidates are the files that may be secrets. What was decided of one that has changed is forgotten.
func (s *secrets) candidates() []string {
	changed := func(path string, was stamp) bool { return stampOf(path) != was }
	maps.DeleteFunc(s.harmless, changed)
	maps.DeleteFunc(s.tracked, changed)
	if anyChanged(s.indexes) {
		clear(s.tracked)
		clear(s.indexes)
	}
	candidates := slices.AppendSeq(slices.Clone(s.policy.Stores), maps.Keys(s.earlier))
	for _, f := range s.tree.folders {
		candidates = append(candidates, f.candidates...)
	}
	return candidates
}

// newcomers are the candidates that update has yet to judge.
func (s *secrets) newcomers() []string {
	return slices.DeleteFunc(s.candidates(), func(path string) bool { return s.unjudged(path) == "" })
}

// followIndex notes the state of a repository's index, since the user may take a file out of it.
func (s *secrets) followIndex(repository string) (isSmall bool) {
	index := filepath.Join(repository, ".git", "index")
	if stampOf(index) == (stamp{}) {
		elsewhere, _ := s.git(repository, []string{"rev-parse", "--absolute-git-dir"})
		index = filepath.Join(strings.TrimSuffix(string(elsewhere), "\n"), "index")
	}
	s.indexes[index] = stampOf(index)
	info, err := os.Lstat(index)
	return err != nil || info.Size() < 256<<10
}

// unjudged gives the file that a candidate stands for, or "" if nothing is left to decide.
func (s *secrets) unjudged(path string) string {
	if s.decided(path) {
		return ""
	}
	_, err := os.Lstat(path)
	if errors.Is(err, unix.EACCES) {
		// A command may have shut the folder to keep it from this search.
		s.hidden[path] = stamp{}
	}
	if err != nil {
		return ""
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil || s.tree.rootOf(path) == "" || !s.policy.Allows(path, sandbox.Read) || s.decided(path) {
		return ""
	}
	if info, err := os.Lstat(path); err != nil || !mayHide(info.Mode()) {
		return ""
	}
	return path
}

// mayHide holds for a named pipe too, which is how some password managers supply a .env.
func mayHide(mode fs.FileMode) bool { return mode.IsRegular() || mode.Type() == fs.ModeNamedPipe }

func isPipe(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeNamedPipe
}

// clearIfHarmless goes by the place and the content of the file that a candidate stands for.
func (s *secrets) clearIfHarmless(named, path string) (isHarmless bool) {
	before := stampOf(path)
	_, recorded := s.earlier[path]
	isHarmless = isAnnexed(path)
	if !isHarmless && !recorded && !s.tree.isSecret(named) {
		content, err := safefile.Read(path, pem.MaxBytes)
		isHarmless = err == nil && !pem.HoldsPrivateKey(content)
	}
	if isHarmless {
		s.clear(path, before)
	}
	return isHarmless || s.clearIfKnown(path)
}

// isAnnexed holds for the content of a file that git-annex tracks, and of which the work tree has a link.
func isAnnexed(path string) bool {
	gitDir, _, found := strings.Cut(path, "/annex/objects/")
	return found && discovery.IsGitDir(gitDir)
}

func (s *secrets) decided(path string) bool {
	_, hidden := s.hidden[path]
	_, harmless := s.harmless[path]
	_, tracked := s.tracked[path]
	return hidden || harmless || tracked || s.denyRules.on(path) != "" ||
		slices.ContainsFunc(s.policy.SecretsAllow, func(allowed string) bool { return sandbox.Within(path, allowed) })
}

// index gives the object names of the files that a repository tracks: of those paths at least, and of all
// where that does not hold up the start. If git cannot say, none is tracked, and all are hidden.
func (s *secrets) index(repository string, paths []string) map[string]string {
	if repository == "" {
		return nil
	}
	args := []string{"--literal-pathspecs", "ls-files", "--stage", "-z", "--"}
	isSmall := s.followIndex(repository)
	if len(paths) <= 200 && !isSmall && !s.midRun {
		for _, path := range paths {
			args = append(args, strings.TrimPrefix(path, repository+"/"))
		}
	}
	out, err := s.git(repository, args)
	if err != nil {
		return nil
	}
	index := map[string]string{}
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if about, name, ok := strings.Cut(entry, "\t"); ok && len(strings.Fields(about)) == 3 {
			index[filepath.Join(repository, name)] = strings.Fields(about)[1]
		}
	}
	return index
}

// news names the files that were hidden lately, which a commit would otherwise lack in silence.
func (s *secrets) news() (notes []string) {
	notes = s.notes
	if len(s.fresh) > 0 {
		notes = append(notes, "these new files may be secrets, so they are hidden and git ignores them until NULLRAY_SECRETS_ALLOW names them: "+firstOf(s.fresh))
	}
	s.fresh, s.notes = nil, nil
	return notes
}

func firstOf(names []string) string { return listing.Some(names, 5) }

// ignoreRules keep these paths out of git's sight.
func (s *secrets) ignoreRules(paths []string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	var rules strings.Builder
	for _, path := range slices.Sorted(slices.Values(paths)) {
		// A repository may be made later, in the grant's own folder.
		base := cmp.Or(s.tree.repositoryOf(path), s.tree.rootOf(path))
		// A rule holds in every repository, so none is made for one that commands cannot commit to.
		if sandbox.Within(path, cmp.Or(s.policy.Top, s.policy.Workspace)) || s.policy.Writable(path) {
			rules.WriteString(escape.Replace(path[len(base):]) + "\n")
		}
	}
	return rules.String()
}
