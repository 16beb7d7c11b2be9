// Package pem tells the .pem files that are secrets from those that hold only certificates.
package pem

import (
	"bytes"
	"path/filepath"
	"strings"
)

// MaxBytes is far above any bundle of certificates. A larger file counts as a secret.
const MaxBytes = 32 << 20

// IsNamed reports whether a file of this name is a secret if it HoldsPrivateKey.
func IsNamed(name string) bool { return strings.EqualFold(filepath.Ext(name), ".pem") }

// HoldsPrivateKey reports whether a file's content has a private key. Without its zeros, UTF-16 reads as ASCII.
func HoldsPrivateKey(content []byte) bool {
	return bytes.Contains(bytes.ReplaceAll(content, []byte{0}, nil), []byte("PRIVATE KEY"))
}
