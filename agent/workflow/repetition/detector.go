package repetition

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/internal/shorten"
	"nullray/agent/internal/terms"
	"nullray/profiles/setting"
)

type limits struct {
	window, stagnation int
	fuzzy, cosine      float64
	semantic           string
}

func limitsIn(s *setting.Settings) limits {
	return limits{setting.LoopWindow.In(s), setting.LoopStagnation.In(s), setting.LoopFuzzy.In(s),
		setting.LoopSemanticThreshold.In(s), setting.LoopSemantic.In(s)}
}

// verdict says how many steps in a row have brought nothing new, and why the last did not.
type verdict struct {
	streak int
	why    string
	// doubtful steps were distinct commands that succeeded, or distinct searches that
	// found nothing. They may be progress, so they never end a turn.
	doubtful bool
}

// detector compares each call with the ones before. A call is a repeat only if its
// result is one too, and any step with something new in it ends the streak: so
// editing and testing by turns is no loop, however the test fails.
type detector struct {
	embed func(context.Context, []string) [][]float32

	window []*sighting
	last   verdict
	equal  int // results in a row
	tasks  map[string]bool
}

func (d *detector) forget() { *d = detector{embed: d.embed} }

func (d *detector) step(ctx context.Context, l limits, calls []agent.CallEnded) verdict {
	var found verdict
	judged, novel := false, false
	for _, call := range calls {
		if l.window == 0 || d.isWaiting(call) {
			continue
		}
		s := sight(call)
		found = d.compare(ctx, l, s)
		judged, novel = true, novel || found.why == ""
		d.window = append(d.window[max(0, len(d.window)-l.window+1):], s)
	}
	switch {
	case novel:
		d.last = verdict{}
	case judged:
		found.streak = max(found.streak, d.last.streak+1)
		d.last = found
	}
	return d.last
}

// isWaiting holds for a look at something that takes time.
func (d *detector) isWaiting(call agent.CallEnded) bool {
	if _, id, ok := strings.Cut(call.Result.Text, "[running as task_id "); ok && call.Call.Tool.Name == "run_shell" {
		id, _, _ = strings.Cut(id, "]")
		known := d.tasks[id]
		if d.tasks == nil {
			d.tasks = map[string]bool{}
		}
		d.tasks[id] = true
		return known
	}
	action, _ := call.Call.Action()
	for id := range d.tasks {
		if strings.Contains(call.Result.Text, "[task "+id+" has ended]") || strings.HasSuffix(call.Result.Text, "[task stopped]") {
			delete(d.tasks, id)
		}
	}
	pauses := slices.ContainsFunc(strings.FieldsFunc(action.Command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()", r) }),
		func(word string) bool {
			return word == "sleep" || word == "wait" || word == "watch" || word == "--watch"
		})
	name := call.Call.Tool.Name
	return pauses || !call.Result.Failed && (name == "vcs_pr_checks" || name == "vcs_pr_watch" || len(d.tasks) > 0 && action.Command != "")
}

func (d *detector) compare(ctx context.Context, l limits, s *sighting) verdict {
	d.equal++
	if len(d.window) == 0 || d.window[len(d.window)-1].result != s.result {
		d.equal = 1
	}
	same := slices.DeleteFunc(slices.Clone(d.window), func(old *sighting) bool { return old.result != s.result })
	if slices.ContainsFunc(same, func(old *sighting) bool { return old.call == s.call }) {
		return verdict{why: "the same " + s.tool + " call keeps giving the same result"}
	}
	if len(same) == 0 || s.quietChange {
		return verdict{}
	}
	found := verdict{doubtful: s.doubtful}
	switch {
	case l.fuzzy > 0 && slices.ContainsFunc(same, func(old *sighting) bool { return old.tool == s.tool && likeness(old.text, s.text) >= l.fuzzy }):
		found.why = "nearly the same " + s.tool + " call keeps giving the same result"
	case d.meansTheSame(ctx, l, s, same):
		found.why = "reworded calls keep giving the same result"
	case l.stagnation > 0 && d.equal >= max(2, l.stagnation):
		found.why, found.streak = fmt.Sprintf("the last %d calls gave the same result", d.equal), warnAt
	}
	return found
}

func (d *detector) meansTheSame(ctx context.Context, l limits, s *sighting, same []*sighting) bool {
	if l.semantic == setting.SemanticOff {
		return false
	}
	texts := []string{s.text}
	for _, old := range same {
		texts = append(texts, old.text)
	}
	var vectors [][]float32
	if l.semantic == setting.SemanticEmbedder && d.embed != nil {
		const embeddable = 800
		short := make([]string, len(texts))
		for i, text := range texts {
			short[i] = shorten.Prefix(text, embeddable)
		}
		vectors = d.embed(ctx, short)
	}
	if vectors == nil {
		for _, text := range texts {
			vectors = append(vectors, hashWords(text))
		}
	}
	return slices.ContainsFunc(vectors[1:], func(old []float32) bool { return terms.Cosine(vectors[0], old) >= l.cosine })
}
