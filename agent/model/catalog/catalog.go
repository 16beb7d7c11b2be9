// Package catalog knows hosted models: their sizes, their prices and how they take
// reasoning. The facts are in models.txt, of which only the rows that are asked for are parsed.
package catalog

import (
	_ "embed"
	"fmt"
	"path"
	"strings"
)

//go:embed models.txt
var table string

// Model is what is known of one model. A zero field is not known.
type Model struct {
	// Context and Output are the most tokens of a prompt and of a reply.
	Context, Output int
	Price           Price
	Reasoning       Reasoning
	// Efforts are the levels of reasoning that it takes.
	Efforts []string

	// Thinks is set if it reasons unasked, and shows nothing of that unless asked.
	Thinks bool
	// Binds is set if it refuses its own reasoning once anything before that has changed.
	Binds bool
	// Echoes is set if each of its replies must come back with a reasoning field.
	Echoes bool
	// Clears is set if it forgets its earlier reasoning unless told not to.
	Clears bool
	// FixedSampling is set if it rejects temperature and top_p.
	FixedSampling bool
	// ApplyPatch is set if it was trained on Codex's apply_patch.
	ApplyPatch bool
}

// Reasoning is how a model is told how much to reason.
type Reasoning string

// The ways.
const (
	NoReasoning Reasoning = "none"
	ByEffort    Reasoning = "effort"   // a level
	BySwitch    Reasoning = "switch"   // on or off, and a level if it has any
	ByBudget    Reasoning = "budget"   // a number of tokens
	Adaptive    Reasoning = "adaptive" // Claude's levels
)

// Date is the day on which the facts held.
func Date() string { return row("date") }

// Resolve gives the model that a short name such as "sonnet" stands for, or else the name.
func Resolve(provider, name string) string {
	if full, isAlias := strings.CutPrefix(row(provider+"/"+name), "is="); isAlias {
		return full
	}
	return name
}

// Find gives a model's row, else its maker's, else what holds for its family.
func Find(provider, name string) (m Model) {
	// The table's own rows are well-formed; a test holds that.
	_ = m.set(strings.Fields(describe(provider, name)))
	return m
}

func describe(provider, name string) string {
	plain := plainName(name)
	keys := []string{provider + "/" + name}
	if !strings.HasPrefix(name, "global.") {
		keys = append(keys, provider+"/"+plain)
	}
	// These makers' models are the same everywhere. An open model's sizes and price depend on its host.
	for _, maker := range [...]string{"anthropic", "openai", "gemini", "xai"} {
		keys = append(keys, maker+"/"+plain)
	}
	for _, key := range keys {
		if fields := row(key); fields != "" && !strings.HasPrefix(fields, "is=") {
			return fields
		}
	}
	_, families, _ := strings.Cut(table, "\nfamily/")
	for line := range strings.Lines(families) {
		pattern, fields, _ := strings.Cut(strings.TrimPrefix(line, "family/"), " ")
		if matches, _ := path.Match(pattern, plain); matches {
			return fields
		}
	}
	return ""
}

func row(key string) string {
	_, rest, _ := strings.Cut(table, "\n"+key+" ")
	fields, _, _ := strings.Cut(rest, "\n")
	return fields
}

// plainName takes away what routers and clouds add to a maker's name, as in
// anthropic/claude-haiku-4.5, claude-haiku-4-5@20251001 and us.anthropic.claude-haiku-4-5-20251001-v1:0.
func plainName(name string) string {
	name = strings.ToLower(path.Base(name))
	for _, maker := range [...]string{"anthropic.", "openai."} {
		if _, rest, found := strings.Cut(name, maker); found {
			name = rest
		}
	}
	if end := strings.IndexAny(name, ":@["); end >= 0 {
		name = name[:end]
	}
	if strings.HasPrefix(name, "claude") {
		name = strings.TrimSuffix(strings.ReplaceAll(name, ".", "-"), "-v1")
	}
	if undated, date, found := strings.Cut(name, "-202"); found && strings.Trim(date, "-0123456789") == "" {
		return undated
	}
	return name
}

// Override applies the user's rows for a model. They have the form of the table's, with
// semicolons between them. Every row is checked, so that a slip in any is reported at once.
func (m Model) Override(rows, provider, name string) (Model, error) {
	for text := range strings.SplitSeq(rows, ";") {
		words := strings.Fields(text)
		if len(words) == 0 {
			continue
		}
		if len(words) == 1 || strings.Contains(words[0], "=") {
			return m, fmt.Errorf("%q is not a row; write MODEL FIELD=VALUE ..., as in: my-model context=64000", strings.TrimSpace(text))
		}
		changed := m
		if err := changed.set(words[1:]); err != nil {
			return m, fmt.Errorf("%s: %w", words[0], err)
		}
		if standsFor(words[0], provider, name) {
			m = changed
		}
	}
	return m, nil
}

// standsFor reports whether a row's name is the model's, or a short name for it, in any letter case.
func standsFor(written, provider, name string) bool {
	written = strings.ToLower(written)
	return strings.EqualFold(written, name) || strings.EqualFold(Resolve(provider, strings.TrimPrefix(written, provider+"/")), name)
}
