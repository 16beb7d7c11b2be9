package extensions

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/profiles/setting"
)

func withVariables(names ...string) *setting.Settings {
	s := &setting.Settings{Values: map[string]setting.Value{}}
	for _, name := range names {
		s.Values[name] = setting.Value{Text: "https://value.example/of-" + name, Source: setting.Environment}
	}
	return s
}

func TestNoBuiltinIsReadyUnconfigured(t *testing.T) {
	all, err := BuiltinBackends()
	if err != nil || len(all) != 14 {
		t.Fatal(len(all), err)
	}
	if err := (Backends{}).Add("builtin", builtinBackends, false); err != nil {
		t.Error("the builtins are not what a user could write:", err)
	}
	for id, b := range all {
		if b.Fault(withVariables()) == nil {
			t.Error(id, "is ready")
		}
	}
	named, _ := withVariables().With(setting.SearchBackend.Entry, "auto, GrepApp")
	if err := all["grepapp"].Fault(named); err != nil {
		t.Error(err)
	}
}

// Whatever a query holds, it arrives as it is, and changes nothing else in the request.
func TestAQueryStaysInItsPlace(t *testing.T) {
	all, s := Backends{}, withVariables("KEY")
	err := all.Add("test", `{"b": {"url": "https://h.example/a/{query}/z?q={query}&k=${KEY}", "body": {"q": "{query}", "n": "{limit}"}}}`, false)
	if err != nil {
		t.Fatal(err)
	}
	pieces := rapid.SampledFrom([]string{"a", " ", "&k=", "#", "/", "..", "?", `"`, `\`, "\n", "${KEY}", "{limit}", "{query}", "%", "é", "@"})
	rapid.Check(t, func(t *rapid.T) {
		query := strings.Join(rapid.SliceOf(pieces).Draw(t, "query"), "")
		request, _, err := all["b"].Request(s, Query{Text: query, Limit: 5})
		if err != nil {
			t.Fatal(err)
		}
		var body struct {
			Q string
			N int
		}
		data, _ := io.ReadAll(request.Body)
		u := request.URL
		if json.Unmarshal(data, &body) != nil || body.Q != query || body.N != 5 || u.Host != "h.example" || u.Path != "/a/"+query+"/z" ||
			strings.Count(u.EscapedPath(), "/") != 3 || u.Query().Get("q") != query || len(u.Query()["k"]) != 1 {
			t.Fatalf("%s %s", u, data)
		}
	})
}

func TestAnOpenSearchDescriptionCannotChooseTheHost(t *testing.T) {
	all, _ := BuiltinBackends()
	for address, allowed := range map[string]bool{"/s?q=a": true, "http://value.example/s?q=a": true, "//other.example/": false, "https://value.example:1/": false} {
		request, _, err := all["opensearch"].Request(withVariables("NULLRAY_OPENSEARCH_URL"), Query{URL: address})
		if (err == nil) != allowed || allowed && request.URL.String() != "https://value.example/s?q=a" {
			t.Errorf("%s: %v %v", address, request, err)
		}
	}
}
