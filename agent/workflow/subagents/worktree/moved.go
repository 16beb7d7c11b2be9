package worktree

import (
	"cmp"
	"crypto/sha256"
	"io"
	"os"
	"path"
	"strings"

	"nullray/agent/store/checkpoint"
)

// arrivals is the content of the files that the work creates or changes.
type arrivals struct {
	sums  map[[sha256.Size]byte]int
	lines map[string]bool // of new files
}

// arrivalsBeside keeps to one repository, since a nested one's .git does not move with its files.
func (r *rescue) arrivalsBeside(name string) *arrivals {
	if r.arrived == nil {
		r.arrived = map[string]*arrivals{}
		for _, c := range r.changes {
			_, atStake := r.atStake[c.Path]
			if isFile(c.New) && !atStake && r.files.CheckChange(r.files.Abs(c.Path)) == nil {
				r.noteArrival(c)
			}
		}
	}
	repository := r.repositoryOf(name)
	if r.arrived[repository] == nil {
		r.arrived[repository] = &arrivals{map[[sha256.Size]byte]int{}, map[string]bool{}}
	}
	return r.arrived[repository]
}

func (r *rescue) noteArrival(c checkpoint.Change) {
	arrived := r.arrivalsBeside(c.Path)
	if sum, readable := r.sumOf(r.dir, c.Path); readable {
		arrived.sums[sum]++
	}
	if text, _, _ := c.New.Text(); !c.Old.Exists() {
		for line := range strings.Lines(text) {
			arrived.lines[line] = true
		}
	}
}

// holdMostOf is how git, too, tells a file that was moved and then edited.
func (a *arrivals) holdMostOf(text string) bool {
	held := 0
	for line := range strings.Lines(text) {
		if a.lines[line] {
			held += len(line)
		}
	}
	return 2*held > len(text)
}

// ownLines gives the lines that an earlier version lacks, or all if there are none.
// They tell a file from others that share its boilerplate.
func ownLines(text string, earlier []string) string {
	var own strings.Builder
	for _, version := range earlier {
		known := map[string]bool{}
		for line := range strings.Lines(version) {
			known[line] = true
		}
		for line := range strings.Lines(text) {
			if !known[line] {
				own.WriteString(line)
			}
		}
	}
	return cmp.Or(own.String(), text)
}

func (s *site) repositoryOf(name string) string {
	dir := path.Dir(name)
	for dir != "." && !exists(s.files.Abs(dir+"/.git")) {
		dir = path.Dir(dir)
	}
	return dir
}

// sumOf hashes a file's content, or a link's target.
func (s *site) sumOf(top, name string) (sum [sha256.Size]byte, readable bool) {
	if target, err := os.Readlink(top + "/" + name); err == nil {
		return sha256.Sum256([]byte("link\x00" + target)), true
	}
	file, err := s.files.Open(top + "/" + name)
	if err != nil {
		return sum, false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return [sha256.Size]byte(hash.Sum(nil)), err == nil
}
