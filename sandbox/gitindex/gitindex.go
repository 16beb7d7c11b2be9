// Package gitindex corrects what git's index says of a file's inode and times. Git cannot do that itself
// for a file of which it sees only a copy. The format is that of gitformat-index(5), versions 2 to 4.
package gitindex

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"

	"golang.org/x/sys/unix"
)

// File is one in the work tree, as the user's git will find it.
type File struct {
	Stat unix.Stat_t
	// Names are its mode and object name, as in "100755 e69de29...", under any hash.
	Names []string
}

// Offsets in the header, and in an entry.
const (
	versionAt, countAt, headerSize = 4, 8, 12
	modeAt, objectAt               = 24, 40
)

// An entry's flags. One that has any of the special ones is not compared with its file by stat.
const extendedFlag, specialFlags = 0x4000, 0xf000

// Restat gives each entry the stat of its file, if the two have the same content. files go by their names
// from the work tree's top. It edits index in place, and the result is to be used only if it reports a change.
func Restat(index []byte, digest hash.Hash, files map[string]File) (changed bool) {
	if len(index) < headerSize+digest.Size() || string(index[:versionAt]) != "DIRC" {
		return false
	}
	body, checksum := index[:len(index)-digest.Size()], index[len(index)-digest.Size():]
	isHashed := !bytes.Equal(checksum, make([]byte, len(checksum))) // unless index.skipHash is set
	version := binary.BigEndian.Uint32(body[versionAt:])
	if version < 2 || version > 4 || isHashed && !bytes.Equal(checksum, sum(digest, body)) {
		return false
	}
	flagsAt := objectAt + digest.Size()
	rest, name := body[headerSize:], []byte{}
	for range binary.BigEndian.Uint32(body[countAt:]) {
		entry := rest
		var isWhole bool
		name, rest, isWhole = next(entry, flagsAt, version, name)
		if !isWhole {
			return false
		}
		file, isGiven := files[string(name)]
		isPlain := binary.BigEndian.Uint16(entry[flagsAt:])&specialFlags == 0
		if isGiven && isPlain && slices.Contains(file.Names, nameOf(entry[:flagsAt])) {
			changed = setStat(entry, &file.Stat) || changed
		}
	}
	if changed && isHashed {
		copy(checksum, sum(digest, body))
	}
	return changed
}

func sum(digest hash.Hash, body []byte) []byte {
	digest.Reset()
	digest.Write(body)
	return digest.Sum(nil)
}

func nameOf(entry []byte) string {
	return fmt.Sprintf("%o %s", binary.BigEndian.Uint32(entry[modeAt:]), hex.EncodeToString(entry[objectAt:]))
}

// next gives the name of the entry that begins some bytes, and what follows that entry. It reuses previous.
func next(entry []byte, flagsAt int, version uint32, previous []byte) (name, rest []byte, isWhole bool) {
	const flagsSize, alignment = 2, 8
	nameAt := flagsAt + flagsSize
	if len(entry) < nameAt+flagsSize {
		return nil, nil, false
	}
	if binary.BigEndian.Uint16(entry[flagsAt:])&extendedFlag != 0 {
		nameAt += flagsSize
	}
	shared, rest := 0, entry[nameAt:]
	if version == 4 {
		var dropped int
		dropped, rest = readOffset(rest, len(previous))
		shared = len(previous) - dropped
	}
	own, rest, isEnded := bytes.Cut(rest, []byte{0})
	padding := 0
	if version < 4 {
		padding = -(len(entry) - len(rest)) & (alignment - 1)
	}
	if !isEnded || shared < 0 || padding > len(rest) {
		return nil, nil, false
	}
	return append(previous[:shared], own...), rest[padding:], true
}

// readOffset reads git's number of variable length. For one above most, or cut short, it gives more than most.
func readOffset(encoded []byte, most int) (value int, rest []byte) {
	const continues = 0x80
	for i, b := range encoded {
		value = value<<7 | int(b&^continues)
		if b&continues == 0 || value > most {
			return value, encoded[i+1:]
		}
		value++
	}
	return most + 1, nil
}

// setStat leaves the entry's mode, which is git's own.
func setStat(entry []byte, stat *unix.Stat_t) (changed bool) {
	var fields []byte
	for _, field := range [...]int64{stat.Ctim.Sec, stat.Ctim.Nsec, stat.Mtim.Sec, stat.Mtim.Nsec, int64(stat.Dev), int64(stat.Ino),
		int64(binary.BigEndian.Uint32(entry[modeAt:])), int64(stat.Uid), int64(stat.Gid), stat.Size} {
		fields = binary.BigEndian.AppendUint32(fields, uint32(field))
	}
	changed = !bytes.HasPrefix(entry, fields)
	copy(entry, fields)
	return changed
}
