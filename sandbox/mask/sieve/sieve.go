// Package sieve masks a large stream without searching all of it for each secret.
//
// It looks at samples of the text, which lie so close that any secret covers a whole one.
// A text none of whose samples is part of a secret holds no secret.
package sieve

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"nullray/sandbox/mask"
)

const sampleSize = 8

type sieve struct {
	masks     mask.Set
	spellings [][]byte
	step      int
	hashes    [1 << 14]bool // of every part of a spelling that is as long as a sample
}

// Reader gives what masks.Reader gives.
func Reader(masks mask.Set, source io.Reader) io.Reader {
	spellings := spellingsOf(masks)
	if len(spellings) == 0 || len(spellings[len(spellings)-1]) < sampleSize {
		return masks.Reader(source)
	}
	s := &sieve{masks: masks, spellings: spellings, step: len(spellings[len(spellings)-1]) - sampleSize + 1}
	for _, spelling := range spellings {
		for at := 0; at+sampleSize <= len(spelling); at++ {
			s.hashes[hash(spelling[at:])] = true
		}
	}
	return masks.ReaderBy(s.replace, source)
}

// spellingsOf gives the texts that are replaced, longest first.
func spellingsOf(masks mask.Set) (all [][]byte) {
	for _, spelling := range masks {
		all = append(all, spelling.Secret)
	}
	return all
}

func hash(sample []byte) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return binary.LittleEndian.Uint64(sample) * goldenRatio >> (64 - 14)
}

func (s *sieve) replace(text []byte) []byte {
	for at := 0; at+sampleSize <= len(text); at += s.step {
		if sample := text[at : at+sampleSize]; s.hashes[hash(sample)] && s.isPartOfSecret(sample) {
			return s.masks.Bytes(text)
		}
	}
	return text
}

func (s *sieve) isPartOfSecret(sample []byte) bool {
	return slices.ContainsFunc(s.spellings, func(spelling []byte) bool { return bytes.Contains(spelling, sample) })
}
