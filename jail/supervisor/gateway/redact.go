package gateway

import (
	"bytes"
	"slices"
	"strings"

	"nullray/sandbox/mask"
)

func masksFor(secrets []string) (masks mask.Set) {
	for _, secret := range secrets {
		// Anything shorter is a placeholder, and would match in every word.
		if len(secret) >= 4 {
			masks = masks.With(secret, "[key]")
		}
	}
	return masks
}

func redact(text string, secrets []string) string { return masksFor(secrets).Text(text) }

// unknownTo leaves out what a request holds, and placeholder keys such as "ollama" or "sk-no-key-required".
// A model may well write those, and replacing them would corrupt its files.
func unknownTo(request []byte, secrets []string) []string {
	return slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool {
		return len(secret) < 20 && (len(secret) < 13 || !strings.ContainsAny(secret, "0123456789")) || bytes.Contains(request, []byte(secret))
	})
}
