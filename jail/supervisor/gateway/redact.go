package gateway

import (
	"bytes"
	"cmp"
	"io"
	"net/url"
	"slices"
	"strings"
)

const redacted = "[key]"

// redactor replaces secrets in a stream, also when a chunk cuts one in two.
type redactor struct {
	out      io.Writer
	patterns [][]byte
	held     []byte
}

func newRedactor(out io.Writer, secrets []string) *redactor {
	var forms []string
	for _, secret := range secrets {
		// Anything shorter is a placeholder, and would match in every word.
		if len(secret) >= 4 {
			forms = append(forms, secret, strings.ReplaceAll(secret, "/", `\/`), url.QueryEscape(secret))
		}
	}
	slices.SortStableFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	r := &redactor{out: out}
	for _, form := range slices.Compact(forms) {
		r.patterns = append(r.patterns, []byte(form))
	}
	return r
}

func (r *redactor) Write(p []byte) (int, error) {
	r.held = append(r.held, p...)
	for _, pattern := range r.patterns {
		if bytes.Contains(r.held, pattern) {
			r.held = bytes.ReplaceAll(r.held, pattern, []byte(redacted))
		}
	}
	safe := len(r.held)
	for _, pattern := range r.patterns {
		for at := max(0, len(r.held)-len(pattern)); at < safe; at++ {
			if bytes.HasPrefix(pattern, r.held[at:]) {
				safe = at
			}
		}
	}
	return len(p), r.emit(safe)
}

// Close writes what was held back as the possible start of a secret.
func (r *redactor) Close() error { return r.emit(len(r.held)) }

func (r *redactor) emit(n int) error {
	if n == 0 {
		return nil
	}
	_, err := r.out.Write(r.held[:n])
	r.held = append(r.held[:0], r.held[n:]...)
	return err
}

func redact(text string, secrets []string) string {
	var out strings.Builder
	r := newRedactor(&out, secrets)
	_, _ = r.Write([]byte(text))
	_ = r.Close()
	return out.String()
}

// unguessable leaves out placeholder keys such as "ollama" or "sk-no-key-required".
// A model may well write those, and replacing them would corrupt its files.
func unguessable(secrets []string) []string {
	return slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool {
		return len(secret) < 20 && (len(secret) < 13 || !strings.ContainsAny(secret, "0123456789"))
	})
}
