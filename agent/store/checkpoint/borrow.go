package checkpoint

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"nullray/agent/internal/gitpack"
	"nullray/agent/internal/tree"
)

// A tree's first snapshot need not read a file that git has packed. It copies git's pack, in one
// stretch, and the file's entry names a blob in that copy. So nothing rests on .git afterwards.
//
// The blob is taken for the file's content only if the file's stat is the one in the index,
// git is not told to convert the file, and the two have the same size. That last test is
// for line ends, whatever the config says or once said.

const (
	// leastBorrowed is what the tracked files must come to. Fewer are copied in no time.
	leastBorrowed = 8 << 20
	// largestBorrowed bounds what a restore holds in memory.
	largestBorrowed = 32 << 20
)

// loans are what a snapshot may borrow. The zero value has nothing.
type loans struct {
	blobs     map[gitpack.Name]ref
	converted map[string]bool
	// doubtful is set if git cannot say what it converts. A file is then compared with its blob.
	doubtful bool
	// copies are git's packs and their indexes in the store, by the stamps of the originals.
	copies map[uint64]ref
}

// find gives a file's content, if that is in the store already.
func (l loans) find(f sighting, stat *unix.Stat_t) (ref, bool) {
	if f.at.inGit {
		copied, found := l.copies[stampOf(stat)]
		return copied, found
	}
	if len(l.blobs) == 0 || f.at.repo.prefix != "" {
		return ref{}, false
	}
	inIndex, _ := f.at.inIndex(f.dir, f.Entry)
	blob, found := l.blobs[inIndex.blob]
	return blob, found && blob.size == stat.Size && f.at.repo.index().vouchesFor(inIndex, stat) && !l.converted[f.path()]
}

// borrow copies those of git's packs that are worth it. If anything is amiss, the files are read instead.
func (s *scan) borrow() loans {
	top, err := s.store.Within.Open(s.top)
	if err != nil {
		return loans{}
	}
	defer top.Close()
	repo := s.store.enter(top, place{}).repo
	if repo == nil || s.store.Converted == nil {
		return loans{}
	}
	gitDir := cmp.Or(s.store.CommonDir, repo.gitDir)
	packs, err := openPackFolder(top, gitDir)
	if err != nil {
		return loans{}
	}
	defer packs.Close()
	if !filepath.IsAbs(gitDir) {
		gitDir = filepath.Join(s.top.Name(), gitDir)
	}
	gitDir, _ = filepath.Rel(s.top.Name(), gitDir)
	b := borrower{scan: s, wanted: repo.index().borrowable(repo.above), folder: packs, path: gitDir + "/objects/pack/"}
	return b.borrowAll()
}

func openPackFolder(top *tree.Dir, gitDir string) (*os.File, error) {
	git, err := openGitDir(top, gitDir)
	if err != nil {
		return nil, err
	}
	defer unix.Close(git)
	fd, err := tree.OpenBeneath(git, "objects/pack")
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "pack"), nil
}

// borrower is one call of borrow.
type borrower struct {
	*scan
	folder *os.File               // of git's packs
	path   string                 // of that, from the tree
	wanted map[gitpack.Name]int64 // the sizes of the files that have no loan yet
	taken  loans
}

func (b *borrower) borrowAll() loans {
	var total int64
	for _, size := range b.wanted {
		total += size
	}
	names, _ := b.folder.Readdirnames(-1)
	if total < leastBorrowed || len(names) == 0 {
		return loans{}
	}
	b.taken = loans{blobs: make(map[gitpack.Name]ref, len(b.wanted)), converted: map[string]bool{}, copies: map[uint64]ref{}}
	var asking errgroup.Group
	asking.Go(func() error {
		paths, err := b.store.Converted(b.ctx)
		for _, path := range paths {
			b.taken.converted[path] = true
		}
		return err
	})
	for _, name := range names {
		if stem, isPack := strings.CutSuffix(name, ".pack"); isPack && b.ctx.Err() == nil {
			_ = b.borrowFrom(stem)
		}
	}
	b.taken.doubtful = asking.Wait() != nil
	return b.taken
}

// packFile is a .pack or an .idx of git's.
type packFile struct {
	*os.File
	stat unix.Stat_t
}

func (f packFile) whole() *io.SectionReader { return io.NewSectionReader(f, 0, f.stat.Size) }

func (f packFile) isUnchanged() bool {
	var now unix.Stat_t
	return unix.Fstat(int(f.Fd()), &now) == nil && stampOf(&now) == stampOf(&f.stat)
}

func (b *borrower) open(name string) (f packFile, err error) {
	fd, err := tree.OpenFile(int(b.folder.Fd()), name, &f.stat)
	if err != nil {
		return f, err
	}
	if b.isDenied(b.path+name) || b.store.Hidden != nil && b.store.Hidden(b.path+name, &f.stat) {
		fd.Close()
		return f, unix.EACCES
	}
	f.File = os.NewFile(uintptr(fd), name)
	return f, nil
}

func (b *borrower) borrowFrom(stem string) error {
	indexFile, err := b.open(stem + ".idx")
	if err != nil {
		return err
	}
	defer indexFile.Close()
	pack, err := b.open(stem + ".pack")
	if err != nil {
		return err
	}
	defer pack.Close()
	cost := pack.stat.Size + indexFile.stat.Size
	index, err := gitpack.OpenIndex(indexFile.whole())
	if err != nil || cost > b.room {
		return err
	}
	offsets, err := index.Locate(func(name gitpack.Name) bool { return b.wanted[name] > 0 })
	if err != nil || !b.isWorth(cost, offsets) {
		return err
	}
	var both errgroup.Group
	both.Go(func() error {
		b.dropOtherSizes(gitpack.NewReader(pack, index), offsets)
		return gitpack.Verify(interruptible{b.ctx, pack.whole()}, pack.stat.Size, index)
	})
	source := lender{b.copy(pack), b.copy(indexFile)}
	if err := both.Wait(); err != nil || !pack.isUnchanged() || !indexFile.isUnchanged() || source.pack.size+source.index.size != cost {
		return err
	}
	record := b.check(b.out.put(source.encode(), ref{}))
	for name := range offsets {
		b.taken.blobs[name] = ref{offset: record.offset, size: b.wanted[name], sum: sum(name[:]), borrowed: true}
		delete(b.wanted, name)
	}
	return nil
}

// isWorth holds for a pack that is smaller than the files that it stands for, or that the snapshot would hold anyway.
func (b *borrower) isWorth(cost int64, offsets map[gitpack.Name]int64) bool {
	var saved int64
	for name := range offsets {
		saved += b.wanted[name]
	}
	if saved == 0 || cost <= saved {
		return saved > 0
	}
	return b.store.Whole && filepath.IsLocal(b.path) && rank(cost, place{foreign: true}) <= b.ceiling()
}

func (b *borrower) dropOtherSizes(pack *gitpack.Reader, offsets map[gitpack.Name]int64) {
	for name, offset := range offsets {
		if size, err := pack.Size(offset); err != nil || size != b.wanted[name] {
			delete(offsets, name)
		}
	}
}

// copy gives the zero ref for a file that cannot be read.
func (b *borrower) copy(f packFile) ref {
	copied, err := b.out.putFile(interruptible{b.ctx, f.whole()}, f.stat.Size, ref{})
	if isReadFailure(err) {
		return ref{}
	}
	b.room -= f.stat.Size
	b.taken.copies[stampOf(&f.stat)] = b.check(copied, err)
	return copied
}
