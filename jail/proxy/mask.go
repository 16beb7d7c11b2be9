package proxy

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"nullray/jail/protocol"
	"nullray/sandbox"
)

// mask is one spelling of a secret, and what a reply has in its place.
type mask struct{ secret, shown []byte }

// masksFor covers the spellings in which servers repeat what they were sent, longest first.
func masksFor(secrets []protocol.Secret) (masks []mask) {
	for _, secret := range secrets {
		value := secret.Value
		quoted, _ := json.Marshal(value)
		inJSON := string(quoted[1 : len(quoted)-1])
		plainJSON := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)
		spellings := []string{value, url.QueryEscape(value), url.PathEscape(value), inJSON, plainJSON, strings.ReplaceAll(plainJSON, "/", `\/`)}
		spellings = append(spellings, inBase64(value)...)
		slices.Sort(spellings)
		for _, spelling := range slices.Compact(spellings) {
			masks = append(masks, mask{[]byte(spelling), []byte(sandbox.Placeholder(secret.Name))})
		}
	}
	slices.SortStableFunc(masks, func(a, b mask) int { return cmp.Compare(len(b.secret), len(a.secret)) })
	return masks
}

// inBase64 gives the characters that a value alone decides, wherever it lies in an encoded text such as a Basic login.
func inBase64(value string) (spellings []string) {
	const bitsPerCharacter = 6
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), value...))
		first, end := (before*8+bitsPerCharacter-1)/bitsPerCharacter, (before+len(value))*8/bitsPerCharacter
		spellings = append(spellings, encoded[first:end])
	}
	return spellings
}

// askForMaskable has the reply come whole, and in an encoding that can be read here.
func askForMaskable(headers http.Header) {
	headers.Del("Range") // a secret could be fetched in pieces
	encoding := "identity"
	if strings.Contains(headers.Get("Accept-Encoding"), "gzip") {
		encoding = "gzip"
	}
	headers.Set("Accept-Encoding", encoding)
}

// maskReply hides the secrets in a reply's headers and body. It drops the trailers.
func maskReply(reply *http.Response, masks []mask) (*http.Response, error) {
	masked := *reply
	masked.Header, masked.Trailer = http.Header{}, nil
	for name, values := range reply.Header {
		inName := slices.ContainsFunc(masks, func(m mask) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(string(m.secret))) })
		if inName || name == "Accept-Ranges" {
			continue
		}
		for _, value := range values {
			masked.Header.Add(name, maskText(value, masks))
		}
	}
	if reply.Body == http.NoBody || reply.Request.Method == http.MethodHead {
		return &masked, nil
	}
	body, err := decoded(reply)
	if err != nil {
		_ = reply.Body.Close()
		return nil, err
	}
	masked.Header.Del("Content-Encoding")
	masked.Header.Del("Content-Length")
	masked.ContentLength, masked.Body = -1, readCloser{&masker{source: body, masks: masks}, reply.Body}
	return &masked, nil
}

func decoded(reply *http.Response) (io.Reader, error) {
	switch encoding := strings.ToLower(strings.Join(reply.Header.Values("Content-Encoding"), ",")); encoding {
	case "", "identity":
		return reply.Body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(reply.Body)
	}
	return nil, fmt.Errorf("%s answered in an encoding that was not asked for, in which a secret cannot be masked", reply.Request.URL.Host)
}

func maskText(text string, masks []mask) string {
	for _, m := range masks {
		text = strings.ReplaceAll(text, string(m.secret), string(m.shown))
	}
	return text
}

// masker masks a stream. It holds back only an end that could be the start of a secret, so that events flow.
type masker struct {
	source io.Reader
	masks  []mask
	held   []byte // read, and not judged yet
	ready  []byte // masked, and too long for the last read
	err    error
}

func (m *masker) Read(p []byte) (int, error) {
	for len(m.ready) == 0 && m.err == nil {
		// Usually there is nothing to mask, and the bytes stay where they were read.
		text := p
		if len(p) <= len(m.held) {
			text = make([]byte, len(m.held)+len(p)+1)
		}
		start := copy(text, m.held)
		var n int
		n, m.err = m.source.Read(text[start:])
		m.ready = m.judge(text[:start+n])
	}
	n := copy(p, m.ready)
	m.ready = bytes.Clone(m.ready[n:])
	if len(m.ready) > 0 {
		return n, nil
	}
	return n, m.err
}

// judge gives what can be passed on of a text, and holds the rest.
func (m *masker) judge(text []byte) []byte {
	for _, mask := range m.masks {
		if bytes.Contains(text, mask.secret) {
			text = bytes.ReplaceAll(text, mask.secret, mask.shown)
		}
	}
	end := len(text)
	// A reply that breaks off keeps its last bytes back: they may be most of a secret.
	if m.err != io.EOF { //nolint:errorlint // a reader gives it bare
		end -= m.unfinished(text)
	}
	m.held = append(m.held[:0], text[end:]...)
	return text[:end]
}

// unfinished is the length of the longest end of a text with which a secret begins.
func (m *masker) unfinished(text []byte) (longest int) {
	for _, mask := range m.masks {
		for size := min(len(mask.secret)-1, len(text)); size > longest; size-- {
			if bytes.HasSuffix(text, mask.secret[:size]) {
				longest = size
			}
		}
	}
	return longest
}
