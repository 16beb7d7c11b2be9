// Package artifact stores large output, so that the model gets an excerpt and reads
// or searches the rest only when it must.
package artifact

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"nullray/agent/app"
	"nullray/agent/store/statedir"
	"nullray/profiles/setting"
)

const (
	idLength = 6
	// Every file takes a block, so the quota bounds their number too.
	blockSize = 4 << 10
)

var errOff = errors.New("artifacts are off; unset NULLRAY_LID")

// Store holds a workspace's artifacts. It is safe for concurrent use.
type Store struct {
	app *app.App
	// shared is in the workspace. private is where no command can read, and all
	// workspaces share its quota.
	shared, private shelf

	mu   sync.Mutex
	used map[shelf]int64
	made []stored // by an ephemeral run
}

// shelf is a folder, and how this workspace's artifacts in it end.
type shelf struct {
	statedir.Dir
	suffix string
}

// stored is an artifact.
type stored struct {
	shelf
	id string
}

func (at stored) name() string { return at.id + at.suffix }
func (at stored) remove()      { _ = at.Remove(at.name()) }

// NewStore is for the conversation with the user. Its subagents share it.
func NewStore(a *app.App) *Store {
	sum := sha256.Sum256([]byte(a.Workspace))
	return &Store{
		app: a, used: map[shelf]int64{},
		shared:  shelf{statedir.In(a.Workspace, "artifacts"), ".txt"},
		private: shelf{statedir.Under(a.Settings().Dirs.State+"/agent", "artifacts"), fmt.Sprintf(".%x.txt", sum[:8])},
	}
}

// On reports whether the user wants artifacts.
func (s *Store) On() bool { return setting.Artifacts.In(s.app.Settings()) }

func (s *Store) threshold() int { return setting.ArtifactChars.In(s.app.Settings()) }
func (s *Store) quota() int64   { return setting.ArtifactQuota.In(s.app.Settings()) }

// room is how much of one result the model gets: about a byte for each four tokens of its context, unless the user says.
func (s *Store) room() int {
	const most = 30 << 10
	if s.app.Settings().Has(setting.ArtifactChars.Entry) {
		return s.threshold()
	}
	return min(most, max(s.threshold(), s.app.Client.Window(context.Background())/4))
}

// MayShare reports whether output may be kept in the workspace. It is false when that must not
// change, and when output could hold what the commands of a later run, with fewer grants, must not read.
func MayShare(a *app.App) bool {
	settings := a.Settings()
	widened := len(setting.SecretsAllow.In(settings))+len(setting.Ops.In(settings))+
		len(setting.ExtraRO.In(settings))+len(setting.ExtraRW.In(settings))+len(setting.SandboxEnv.In(settings)) > 0
	return !widened && !a.ReadOnly() && !setting.Ephemeral.In(settings) && a.Sandbox.Keeps("S3")
}

func (s *Store) create(private bool) (file *os.File, at stored, err error) {
	dirs := []shelf{s.shared, s.private}
	if private || !MayShare(s.app) || s.shared.Exposed() {
		dirs = dirs[1:]
	}
	for _, dir := range dirs {
		for err = fs.ErrExist; errors.Is(err, fs.ErrExist); {
			at = stored{dir, strings.ToLower(rand.Text()[:idLength])}
			file, err = dir.Create(at.name())
		}
		if err == nil {
			break
		}
	}
	return file, at, err
}

// settle counts a finished artifact, and removes the oldest once the folder is over its quota.
func (s *Store) settle(at stored, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if setting.Ephemeral.In(s.app.Settings()) {
		s.made = append(s.made, at)
	}
	used, counted := s.used[at.shelf]
	used += size + blockSize
	if !counted || used > s.quota() {
		used = 0
		for _, file := range statedir.NewestFirst(at.List()) {
			if total := used + file.Size + blockSize; total <= s.quota()*3/4 || file.Name == at.name() {
				used = total
			} else if idOf(file.Name) != "" {
				_ = at.Remove(file.Name)
			}
		}
	}
	s.used[at.shelf] = used
}

// idOf is empty for a file that is not an artifact.
func idOf(name string) string {
	id, _, _ := strings.Cut(name, ".")
	if !strings.HasSuffix(name, ".txt") || len(id) != idLength || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") != "" {
		return ""
	}
	return id
}

func (s *Store) open(id string) (*os.File, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	file, err := s.private.Open(id + s.private.suffix)
	if err != nil {
		file, err = s.shared.Open(id + s.shared.suffix)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no artifact %q; old ones are removed, so make the output again", id)
	}
	return file, err
}

// Close leaves nothing of an ephemeral run.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, at := range s.made {
		at.remove()
	}
	return nil
}

// Put stores a text whole. private keeps it out of the workspace.
func (s *Store) Put(text string, private bool) (id string, err error) {
	w := s.newWriter(0, private)
	_, _ = w.Write([]byte(text))
	err = w.finish(func(io.Reader) {})
	return w.at.id, err
}

// Shorten gives a small text back as it is. It stores a large one, and gives as
// much of it as the model has room for, with the artifact's name.
func (s *Store) Shorten(text string) string { return s.shorten(text, false) }

func (s *Store) shorten(text string, private bool) string {
	if len(text) <= s.threshold() {
		return text
	}
	w := s.newWriter(0, private)
	_, _ = w.Write([]byte(text))
	return w.Excerpt()
}
