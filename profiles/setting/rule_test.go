package setting

import (
	"strings"
	"testing"
)

func TestParseRule(t *testing.T) {
	for text, want := range map[string]string{
		"Example.com":                        "example.com",
		"get  example.com":                   "GET example.com",
		"POST https://a.example:8/v1//a%41/": "POST a.example:8/v1/aA",
		"GET *.example.com/@scope/*":         "GET *.example.com/@scope",
		"GET 10.0.0.0/8":                     "GET 10.0.0.0/8",
		"GET a.example/a,b":                  "GET a.example/a%2Cb",
		"a.example b.example":                "put commas",
		"GET a.example/a/../b":               "no plain path",
		"GET a.example/a?b":                  "no plain path",
		"GET a.example/*/b":                  "no plain path",
		"https://a.example/b":                "put a method first",
	} {
		rule, err := ParseRule(text)
		if err == nil && rule.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %q, %v; want %q", text, rule, err, want)
		}
	}
}

// Rules are stored and passed on as text, in lists with commas.
func FuzzParseRule(f *testing.F) {
	for _, seed := range []string{"GET a.example/b%2fc", "POST [::2]:1/x", "GET 10.0.0.1/%38", "PUT 10.0.0.0/8"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := ParseRule(text)
		if err != nil {
			return
		}
		if again, err := ParseRule(rule.String()); err != nil || again != rule || strings.Contains(rule.String(), ",") {
			t.Fatalf("%q gives %q, which gives %q, %v", text, rule, again, err)
		}
	})
}

func TestParseBinding(t *testing.T) {
	for text, want := range map[string]string{
		"TOKEN @ A.example:8": "TOKEN@a.example:8", ".npmrc@https://a.example/": ".npmrc@a.example",
		"TOKEN": "use NAME@HOST", "TOKEN=x@a.example": "use NAME@HOST", "@a.example": "use NAME@HOST", "TOKEN@10.0.0.0/8": "is a range",
	} {
		binding, err := ParseBinding(text)
		if err == nil && binding.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %q, %v; want %q", text, binding, err, want)
		}
	}
}
