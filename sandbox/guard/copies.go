package guard

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/pem"
)

// maxUnpacked bounds the search of one archive for a stand-in.
const maxUnpacked = 16 << 20

// copies names the new files, in the folders that have changed, that hold a stand-in where their maker expects the secret.
func (w *Watcher) copies() []string {
	folders := slices.Sorted(maps.Keys(w.tree.reread))
	clear(w.tree.reread)
	if len(w.secrets.hidden) == 0 {
		return nil
	}
	var found []string
	for _, dir := range folders {
		for _, entry := range w.tree.list(dir) {
			path := filepath.Join(dir, entry.Name())
			_, hidden := w.secrets.hidden[path]
			now := stampOf(path)
			if hidden || !entry.Type().IsRegular() || now.Changed < w.began.UnixNano() || now == w.searched[path] {
				continue
			}
			w.searched[path] = now
			if holdsStandIn(path) {
				found = append(found, w.tree.short(path))
			}
		}
	}
	if len(found) == 0 {
		return nil
	}
	return []string{"these files hold the stand-in of a hidden secret, not its content, so they are no backup of it and cannot be committed as it; " +
		"NULLRAY_SECRETS_ALLOW lets a secret be copied: " + firstOf(found)}
}

func holdsStandIn(path string) bool {
	file, err := openToRead(path)
	if err != nil {
		return false
	}
	defer file.Close()
	switch strings.ToLower(filepath.Ext(path)) {
	case ".tar":
		return tarHoldsStandIn(file)
	case ".gz", ".tgz":
		unpacked, err := gzip.NewReader(file)
		return err == nil && tarHoldsStandIn(unpacked)
	case ".zip":
		return zipHoldsStandIn(file)
	}
	return isStandIn(file)
}

// isStandIn reports whether some content begins as every stand-in does.
func isStandIn(content io.Reader) bool {
	start := make([]byte, len(sandbox.StandIn))
	_, err := io.ReadFull(content, start)
	return err == nil && string(start) == sandbox.StandIn
}

// tarHoldsStandIn needs no parser, since each member begins a block. A lone file is found so too.
func tarHoldsStandIn(archive io.Reader) bool {
	blocks := bufio.NewReaderSize(io.LimitReader(archive, maxUnpacked), 64<<10)
	var block [512]byte
	for {
		n, err := io.ReadFull(blocks, block[:])
		if bytes.HasPrefix(block[:n], []byte(sandbox.StandIn)) {
			return true
		}
		if err != nil {
			return false
		}
	}
}

func zipHoldsStandIn(file *os.File) bool {
	size, _ := file.Seek(0, io.SeekEnd)
	archive, err := zip.NewReader(file, size)
	return err == nil && slices.ContainsFunc(archive.File, func(member *zip.File) bool {
		if !sandbox.IsSecret(member.Name) && !pem.IsNamed(member.Name) {
			return false
		}
		content, err := member.Open()
		return err == nil && isStandIn(content)
	})
}
