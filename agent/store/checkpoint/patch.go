package checkpoint

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"nullray/agent/internal/textdiff"
	"nullray/sandbox/safetext"
)

// Audience is whom a patch is for.
type Audience bool

// A patch for a person has no hashes, and only names binary files.
const (
	ForGit    Audience = true
	ForPeople Audience = false
)

// NotInPatch says why a patch leaves the change out, if it does.
func (c Change) NotInPatch() string {
	marked := c.Old.marks | c.New.marks
	switch {
	case c.Skipped() != "":
		return c.Skipped()
	case c.Old.marks&markIgnored != 0:
		return "git ignored it before the change"
	case marked&markIgnored != 0:
		return ignored.reason()
	case marked&markSecret != 0:
		return secret.reason()
	case c.Old.kind == regular && c.Old.content.size > MaxFile, c.New.kind == regular && c.New.content.size > MaxFile:
		return "it is over 100 MiB"
	}
	return ""
}

// A larger file goes in whole, as a binary one does.
const maxTextDiff = 8 << 20

// WritePatch writes changes in git's format. It leaves out those that are NotInPatch, and
// what git does not record: folders, and modes beyond the executable bit.
func WritePatch(w io.Writer, changes []Change, audience Audience) error {
	out := bufio.NewWriter(w)
	for _, c := range changes {
		if c.NotInPatch() != "" {
			continue
		}
		old, current, err := c.sides()
		if err != nil {
			return fmt.Errorf("%s: %w", c.Path, err)
		}
		if old.mode != 0 && current.mode != 0 && c.Old.kind != c.New.kind {
			writeFilePatch(out, c.Path, old, side{}, audience)
			old = side{}
		}
		writeFilePatch(out, c.Path, old, current, audience)
	}
	return out.Flush()
}

// CountLines gives the lines that a patch would add and remove. counted is false for what is no text, or not in a patch.
func (c Change) CountLines() (added, removed int, counted bool) {
	if c.NotInPatch() != "" || max(c.Old.content.size, c.New.content.size) > maxTextDiff {
		return 0, 0, false
	}
	old, current, err := c.sides()
	if err != nil || old.isBinary() || current.isBinary() {
		return 0, 0, false
	}
	_, hunks, _ := strings.Cut(textdiff.Unified("a", "b", old.content, current.content), "\n@@")
	return strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-"), true
}

// FromTop gives changes their paths in the repository. git apply passes over any others, and says nothing.
func (s *Store) FromTop(changes []Change) []Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Path = s.Within.Prefix + changes[i].Path
	}
	return changes
}

// side is a version as git sees it. Mode 0 is no file.
type side struct {
	mode    int
	content []byte
}

func (c Change) sides() (old, current side, err error) {
	old, err = c.Old.side()
	if err == nil {
		current, err = c.New.side()
	}
	return old, current, err
}

func (v Version) side() (s side, err error) {
	switch {
	case v.kind == symlink:
		s.mode = 0o120000
	case v.kind != regular:
		return s, nil
	case v.mode&0o100 != 0:
		s.mode = 0o100755
	default:
		s.mode = 0o100644
	}
	s.content, err = v.bytes()
	return s, err
}

func (s side) blob() (name [20]byte) {
	if s.mode == 0 {
		return name
	}
	return blobName(s.content)
}

func (s side) isBinary() bool {
	return len(s.content) > maxTextDiff || bytes.IndexByte(s.content, 0) >= 0
}

func writeFilePatch(out *bufio.Writer, path string, old, current side, audience Audience) {
	if old.mode == current.mode && bytes.Equal(old.content, current.content) {
		return
	}
	from, to, sameMode := quote("a/"+path), quote("b/"+path), ""
	fmt.Fprintf(out, "diff --git %s %s\n", from, to)
	switch {
	case old.mode == 0:
		from = os.DevNull
		fmt.Fprintf(out, "new file mode %o\n", current.mode)
	case current.mode == 0:
		to = os.DevNull
		fmt.Fprintf(out, "deleted file mode %o\n", old.mode)
	case old.mode != current.mode:
		fmt.Fprintf(out, "old mode %o\nnew mode %o\n", old.mode, current.mode)
	default:
		sameMode = fmt.Sprintf(" %o", old.mode)
	}
	if old.blob() == current.blob() {
		return
	}
	if audience == ForGit {
		fmt.Fprintf(out, "index %x..%x%s\n", old.blob(), current.blob(), sameMode)
	}
	switch {
	case !old.isBinary() && !current.isBinary():
		_, _ = out.WriteString(textdiff.Unified(from, to, old.content, current.content))
	case audience == ForPeople:
		fmt.Fprintf(out, "Binary files %s and %s differ\n", from, to)
	default:
		fmt.Fprintf(out, "GIT binary patch\n%s\n%s\n", literal(current.content), literal(old.content))
	}
}

// quote writes a name as a C string where git would, and where it has a space. Letters outside ASCII stay legible.
func quote(name string) string {
	var out strings.Builder
	readable := safetext.Line(name) == name
	for _, b := range []byte(name) {
		switch {
		case b == '"' || b == '\\':
			out.Write([]byte{'\\', b})
		case b < ' ' || b > '~' && !readable:
			fmt.Fprintf(&out, `\%03o`, b)
		default:
			out.WriteByte(b)
		}
	}
	if out.Len() == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + out.String() + `"`
}

// literal is content deflated, in lines of git's base 85, each led by a letter for its length.
func literal(content []byte) []byte {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	var deflated bytes.Buffer
	deflate := zlib.NewWriter(&deflated)
	_, _ = deflate.Write(content)
	_ = deflate.Close()
	out := fmt.Appendf(nil, "literal %d\n", len(content))
	for line := range slices.Chunk(deflated.Bytes(), 52) {
		out = append(out, digits[9+len(line)])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			word := binary.BigEndian.Uint32(padded[:])
			for scale := uint32(85 * 85 * 85 * 85); scale > 0; scale /= 85 {
				out = append(out, digits[word/scale%85])
			}
		}
		out = append(out, '\n')
	}
	return out
}
