package catalog

import (
	"strings"
	"testing"
	"time"

	"nullray/profiles/providers"
)

func TestEveryRowIsWellFormed(t *testing.T) {
	if _, err := time.Parse(time.DateOnly, Date()); err != nil {
		t.Error(err)
	}
	for line := range strings.Lines(table) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" || words[0] == "date" {
			continue
		}
		provider, name, _ := strings.Cut(words[0], "/")
		if full := Resolve(provider, name); full != name {
			if !Find(provider, full).Price.Known {
				t.Errorf("%s stands for %s, which has no row", name, full)
			}
		} else if err := new(Model).set(words[1:]); err != nil {
			t.Errorf("%s: %v", words[0], err)
		}
	}
}

func TestTheDefaultModelsAreKnown(t *testing.T) {
	for _, p := range providers.All() {
		// No source that could be checked covers these two.
		if p.Model != "" && p.ID != "cohere" && p.ID != "dashscope" && Find(p.ID, Resolve(p.ID, p.Model)).Output == 0 {
			t.Errorf("%s/%s has no row", p.ID, p.Model)
		}
	}
}

func TestAMakersModelIsFoundUnderAnySpelling(t *testing.T) {
	for ref, input := range map[string]float64{
		"openrouter anthropic/claude-haiku-4.5": 1, "vertex claude-haiku-4-5@20251001": 1, "anthropic claude-haiku-4-5-20251001": 1,
		"bedrock us.anthropic.claude-haiku-4-5-20251001-v1:0": 1.1, "bedrock global.anthropic.claude-opus-4-6-v1": 5,
		"azure gpt-5.5-2026-04-23": 5, "vertex google/gemini-4-argon": 4, "openai gpt-7": 0, "openai-compat deepseek-v4-pro": 0,
	} {
		provider, name, _ := strings.Cut(ref, " ")
		if got := Find(provider, name).Price.Input; got != input {
			t.Errorf("%s costs %v, want %v", ref, got, input)
		}
	}
	if !Find("openai", "gpt-7").ApplyPatch || Find("groq", "openai/gpt-oss-120b").ApplyPatch {
		t.Error("apply_patch does not follow the family")
	}
}

// Whatever the user writes, the facts are usable or there is an error.
func FuzzOverride(f *testing.F) {
	for _, rows := range []string{"m context=9000 price=1/2/3; p/m like=openai/gpt-5.5 traits=", "m price=NaN/1", "m above=300:-1/1", "context=1", "m efforts=low,"} {
		f.Add(rows)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		m, err := Model{}.Override(rows, "p", "m")
		cost := m.Price.Cost(Tokens{Prompt: 1000, CacheRead: 10, CacheWrite: 10, Output: 10})
		if err == nil && (m.Context != 0 && !IsSize(m.Context) || !IsRate(cost)) {
			t.Errorf("%q gives %+v", rows, m)
		}
	})
}
