package providers

import (
	"errors"
	"net/http"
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

// HeaderSecrets are the headers' values, and the token in one such as "Bearer TOKEN".
func HeaderSecrets(text string) (secrets []string) {
	header, _ := ParseHeaders(text)
	for name := range header {
		value := header.Get(name)
		secrets = append(secrets, value)
		if words := strings.Fields(value); len(words) == 2 {
			secrets = append(secrets, words[1])
		}
	}
	return secrets
}
