package proxy

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// maxFetchRequest holds the wants of some 150,000 refs.
const maxFetchRequest = 8 << 20

// fetchLine is what git's upload-pack protocol lets a client say, in versions 0 to 2.
var fetchLine = sync.OnceValue(func() *regexp.Regexp {
	const object, word = `[0-9a-f]{40}(?:[0-9a-f]{24})?`, `[^\x00-\x20]{0,255}`
	return regexp.MustCompile(`^(?:want ` + object + `(?: [a-z0-9_-]{1,40}(?:=` + word + `)?)* ?|(?:have|shallow) ` + object +
		`|(?:command|agent|object-format|session-id)=` + word +
		`|(?:ref-prefix|want-ref|deepen|deepen-since|deepen-not|filter|packfile-uris) ` + word +
		`|done|peel|symrefs|unborn|thin-pack|no-progress|include-tag|ofs-delta|deepen-relative|sideband-all|wait-for-done)\n?$`)
})

// isGitFetch reports whether a POST is git asking for objects, and holds nothing else.
func isGitFetch(r *http.Request) bool {
	looksSo := r.Method == http.MethodPost && r.Body != nil && strings.HasSuffix(r.URL.Path, "/git-upload-pack") &&
		r.Header.Get("Content-Type") == "application/x-git-upload-pack-request"
	if !looksSo {
		return false
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxFetchRequest))
	r.Body = readCloser{io.MultiReader(bytes.NewReader(body), r.Body), r.Body}
	if err != nil || len(body) == maxFetchRequest {
		return false
	}
	if r.Header.Get("Content-Encoding") == "gzip" {
		body = gunzip(body)
	}
	return onlyFetchLines(body)
}

type readCloser struct {
	io.Reader
	io.Closer
}

// gunzip gives nil for what is damaged or too long, or has anything in its header.
func gunzip(packed []byte) []byte {
	source := bytes.NewReader(packed)
	unpacker, err := gzip.NewReader(source)
	if err != nil || unpacker.Name+unpacker.Comment+string(unpacker.Extra) != "" {
		return nil
	}
	unpacker.Multistream(false)
	plain, err := io.ReadAll(io.LimitReader(unpacker, maxFetchRequest))
	if err != nil || len(plain) == maxFetchRequest || source.Len() > 0 {
		return nil
	}
	return plain
}

// onlyFetchLines reads git's framing: four hex digits give a line's length, themselves included.
func onlyFetchLines(body []byte) bool {
	const prefix, lastMarker, longestLine = 4, 2, 1000
	if len(body) == 0 {
		return false
	}
	for len(body) >= prefix {
		size, err := strconv.ParseUint(string(body[:prefix]), 16, 16)
		switch {
		case err == nil && size <= lastMarker:
			size = prefix
		case err != nil || size < prefix || int(size) > min(len(body), longestLine) || !fetchLine().Match(body[prefix:size]):
			return false
		}
		body = body[size:]
	}
	return len(body) == 0
}
