package providers

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// ParseHeaders reads lines of "Name: value". A written \n ends a line too, since that is what
// a shell leaves of it. The error quotes nothing, as a value may be a key.
func ParseHeaders(text string) (http.Header, error) {
	header := http.Header{}
	for line := range strings.Lines(strings.ReplaceAll(text, `\n`, "\n")) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New(`write each header as Name: value, with \n or a line break between them`)
		}
		header.Set(name, value)
	}
	return header, nil
}

// isLabel holds for a value such as "acme-prod-2024" under a name such as X-Team. A model may write that
// in good faith, and a file in which it was masked would be spoilt.
func isLabel(name, value string) bool {
	isCredential := slices.ContainsFunc(strings.Fields("auth token key secret pass credential cookie"),
		func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
	words := strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune("-_./@ ", c) })
	return !isCredential && !slices.ContainsFunc(words, func(word string) bool {
		letters := strings.TrimRight(word, "0123456789")
		return len(letters) > 15 || len(word)-len(letters) > 4 || strings.Trim(letters[min(1, len(letters)):], "abcdefghijklmnopqrstuvwxyz") != "" || word == "Bearer"
	})
}

// HeaderSecrets are the headers' values that are no labels, and the token in one such as "Bearer TOKEN".
func HeaderSecrets(text string) (secrets []string) {
	header, _ := ParseHeaders(text)
	for name := range header {
		value := header.Get(name)
		if isLabel(name, value) {
			continue
		}
		secrets = append(secrets, value)
		if words := strings.Fields(value); len(words) == 2 {
			secrets = append(secrets, words[1])
		}
	}
	return secrets
}
