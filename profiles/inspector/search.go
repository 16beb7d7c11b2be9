package inspector

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nullray/profiles/extensions"
	"nullray/profiles/userfile"
	"nullray/profiles/userfile/strictjson"
)

// parseBackends gives those before a faulty one too. The user's entries amend the builtins of the same
// id. A project's stand alone, so that no key goes where the file that was trusted does not show.
func parseBackends(source extensions.Source) (extensions.Backends, error) {
	if _, err := strictjson.Decode[extensions.Backends](source.Name, source.Text); err != nil {
		return nil, err
	}
	builtins, err := extensions.BuiltinBackends()
	if err != nil {
		return nil, err
	}
	parsed := extensions.Backends{}
	entries, _ := userfile.DecodeJSON[map[string]json.RawMessage](source.Name, source.Text)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		id := strings.ToLower(strings.TrimSpace(key))
		var b extensions.Backend
		if !source.Project {
			b = builtins[id]
		}
		err := json.Unmarshal(entries[key], &b)
		b = b.Completed(id)
		if err := cmp.Or(err, checkBackend(b)); err != nil {
			return parsed, strictjson.LineError(source.Name, source.Text, key, fmt.Errorf("backend %q: %w", key, err))
		}
		parsed[id] = b
	}
	return parsed, nil
}

func checkBackend(b extensions.Backend) error {
	_, authority, _ := strings.Cut(b.URL, "://")
	if strings.HasPrefix(b.URL, "${") {
		authority = b.URL
	}
	authority = authority[:strings.IndexAny(authority+"/", "/?")]
	place := map[string]string{extensions.KindSearch: extensions.PlaceQuery, extensions.KindFetch: extensions.PlaceURL}[b.Kind]
	switch {
	case b.Disabled:
	case place == "":
		return errors.New(`use the "kind" search or fetch`)
	case !slices.Contains([]string{extensions.AnswerJSON, extensions.AnswerFeed, extensions.AnswerOpenSearch}, b.Format):
		return errors.New(`use the "format" json, feed or opensearch`)
	case !slices.Contains([]string{"", "GET", "POST"}, b.Method):
		return errors.New(`use the "method" GET or POST`)
	case authority == "":
		return errors.New(`it needs a "url" that starts with http:// or https://`)
	case strings.Count(authority, "{") != strings.Count(authority, "${"):
		return errors.New("a placeholder cannot be part of the host; put it after a / or ?")
	case b.Format != extensions.AnswerOpenSearch && !strings.Contains(b.URL+string(b.Body), place):
		return fmt.Errorf("neither its url nor its body has %s", place)
	}
	return nil
}
