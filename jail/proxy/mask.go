package proxy

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"nullray/jail/protocol"
	"nullray/sandbox"
	"nullray/sandbox/mask"
	"nullray/sandbox/mask/sieve"
)

// masksFor covers the spellings in which servers repeat what they were sent.
func masksFor(secrets []protocol.Secret) (masks mask.Set) {
	for _, secret := range secrets {
		for _, spelling := range append(inBase64(secret.Value), secret.Value) {
			masks = masks.With(spelling, sandbox.Placeholder(secret.Name))
		}
	}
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
func maskReply(reply *http.Response, secrets []protocol.Secret, masks mask.Set) (*http.Response, error) {
	masked := *reply
	masked.Header, masked.Trailer = http.Header{}, nil
	for name, values := range reply.Header {
		inName := slices.ContainsFunc(secrets, func(s protocol.Secret) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(s.Value)) })
		if inName || name == "Accept-Ranges" {
			continue
		}
		for _, value := range values {
			masked.Header.Add(name, masks.Text(value))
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
	masked.ContentLength, masked.Body = -1, readCloser{sieve.Reader(masks, body), reply.Body}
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
