package checkpoint

import (
	"io"
	"path/filepath"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/pem"
)

func (f sighting) hasSecretName() bool {
	return f.at.secret && sandbox.IsSecret(f.path()) || sandbox.IsSecretFile(f.Name)
}

func (s *scan) isDenied(path string) bool {
	return len(s.denied) > 0 && s.denied.Match(filepath.Join(s.top.Name(), path)) != ""
}

func (s *scan) maybeSecret(f sighting, stat *unix.Stat_t) bool {
	if s.store.Hidden != nil {
		return s.store.Hidden(f.path(), stat)
	}
	return len(s.denied) > 0 && s.isDenied(f.path()) || !f.at.inGit && (f.hasSecretName() || pem.IsNamed(f.Name))
}

// sensitiveFile copies a secret only if commands can change it, and then keeps it out of patches.
func (s *scan) sensitiveFile(f sighting, stat *unix.Stat_t) entry {
	isDenied := s.isDenied(f.path())
	if s.store.Hidden != nil || isDenied && s.deniedAreHeld {
		return omit(f, secret)
	}
	cleared := !isDenied && s.isCleared(f)
	if !cleared && !isDenied && !s.isExposed(f) {
		return omit(f, secret)
	}
	e := f.last
	if e.kind.omitted() || !s.isUnchanged(e, stat) {
		e = s.file(f, stat)
	}
	e.marks = 0
	if !cleared {
		e.marks = markSecret
	}
	return e
}

// isCleared holds for a file that only looks like a secret: a .pem with no private key,
// or one that git tracks. A command can put any name in the index, so the first copy must
// also be the very content that git has.
func (s *scan) isCleared(f sighting) bool {
	inIndex, tracked := f.at.inIndex(f.dir, f.Entry)
	wasCleared := f.last.kind == regular && f.last.marks&markSecret == 0
	switch {
	case wasCleared && (tracked || s.follow && f.hasSecretName()):
		return true
	case f.hasSecretName() && !tracked:
		return false
	}
	var stat unix.Stat_t
	file, err := f.dir.OpenFile(f.Name, &stat)
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, pem.MaxBytes))
	if err != nil || stat.Size > pem.MaxBytes {
		return false
	}
	return tracked && inIndex.blob == blobName(content) || !f.hasSecretName() && !pem.HoldsPrivateKey(content)
}

// isExposed holds for a secret that the jail does not hide. Where the index cannot be
// read, one that git does not ignore is taken to be tracked.
func (s *scan) isExposed(f sighting) bool {
	if !s.store.Whole {
		return false
	}
	// A run with other settings must still be able to compare it.
	if s.follow && f.last.kind == regular {
		return true
	}
	mayBeTracked := f.at.hasOpaqueIndex() && !f.at.ignored
	return mayBeTracked || f.tracked() || s.store.Exposed != nil && s.store.Exposed(f.path())
}
