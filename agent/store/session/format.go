package session

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/vmihailenco/msgpack/v5"
)

// A transcript is a stream of msgpack values: the string in magic, the version, and
// then for each record an array of its CRC-32 and its encoding as a bin 32.
const (
	magic     = "\xafnullray session"
	version   = 1
	preamble  = magic + string(rune(version))
	frameSize = 11

	// MaxTranscript bounds a file that is opened.
	MaxTranscript = 1 << 30
)

var errNewer = errors.New("it was written by a newer nullray; upgrade to open it")

func appendRecord(data []byte, r record) ([]byte, error) {
	body, err := msgpack.Marshal(&r)
	if err != nil {
		return data, err
	}
	data = binary.BigEndian.AppendUint32(append(data, 0x92, 0xce), crc32.ChecksumIEEE(body))
	data = binary.BigEndian.AppendUint32(append(data, 0xc6), uint32(len(body)))
	return append(data, body...), nil
}

func encode(records []record) (data []byte, err error) {
	data = []byte(preamble)
	for _, r := range records {
		data, err = appendRecord(data, r)
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// isNative also holds for a file that was cut within its first bytes.
func isNative(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magic)) || bytes.HasPrefix([]byte(magic), data)
}

// decoded is a transcript, and how its file has fared.
type decoded struct {
	Transcript
	whole   int // bytes up to the end of the last whole record
	damaged int // records among those that fail their checksum
}

func (d *decoded) take(r record, readers []func(record)) {
	d.apply(r)
	for _, read := range readers {
		read(r)
	}
}

func decodeNative(data []byte, readers []func(record)) (d decoded, err error) {
	if len(data) < len(preamble) {
		return d, nil
	}
	if data[len(magic)] != version {
		return d, errNewer
	}
	var source bytes.Reader
	decoder := msgpack.NewDecoder(&source)
	// Skipping an unknown field would recurse as deep as the file likes.
	decoder.DisallowUnknownFields(true)
	for d.whole = len(preamble); ; {
		body, intact := nextRecord(data[d.whole:])
		if body == nil {
			return d, nil
		}
		var r record
		source.Reset(body)
		if !intact {
			d.damaged++
		} else if err := decoder.Decode(&r); err != nil {
			return d, fmt.Errorf("the record at byte %d cannot be read (%w); if a newer nullray wrote it, upgrade", d.whole, err)
		}
		d.take(r, readers)
		d.whole += frameSize + len(body)
	}
}

// nextRecord gives nil where no whole record follows. It never hunts for one: the
// text of a torn message could pose as a record.
func nextRecord(data []byte) (body []byte, intact bool) {
	if len(data) < frameSize || data[0] != 0x92 || data[1] != 0xce || data[6] != 0xc6 {
		return nil, false
	}
	size := int64(binary.BigEndian.Uint32(data[7:]))
	if size > int64(len(data)-frameSize) {
		return nil, false
	}
	body = data[frameSize:][:size]
	return body, crc32.ChecksumIEEE(body) == binary.BigEndian.Uint32(data[2:])
}

// decode reads a transcript in any of the forms. readers are given each record too.
func decode(data []byte, readers ...func(record)) (decoded, error) {
	if isNative(data) {
		return decodeNative(data, readers)
	}
	messages, err := decodePlain(data)
	var d decoded
	for _, r := range recordsOf(messages, "") {
		d.take(r, readers)
	}
	return d, err
}
