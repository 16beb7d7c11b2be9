package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/internal/shorten"
	"nullray/agent/model"
	"nullray/agent/workflow/review/verdict"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

const (
	// Models miss more as the text grows, however large their context.
	maxPart = 64 << 10
	minPart = 2 << 10
	// maxRow folds a minified file's one line, so that it can be split like any other.
	maxRow = 1000
	// mapShare is the part of a part's size that what stands beside it may take.
	mapShare = 6
)

// listing is a file, or a stretch of one, as the model sees it. Each row begins with a
// line number or a blank margin, so no content can pose as a heading or a verdict.
type listing struct {
	path, heading string
	rows          []string
}

func (l *listing) add(margin, text string) {
	text = safetext.Escape(strings.TrimSuffix(text, "\r"))
	for len(text) > maxRow {
		cut := shorten.RuneStart(text, maxRow)
		l.rows, text = append(l.rows, margin+text[:cut]+"↩"), text[cut:]
	}
	l.rows = append(l.rows, margin+text)
}

func (l listing) size() int {
	size := len(l.heading) + 1
	for _, row := range l.rows {
		size += len(row) + 1
	}
	return size
}

// part is what one conversation is given.
type part []listing

func (p part) paths() (paths []string) {
	for _, l := range p {
		paths = append(paths, l.path)
	}
	return slices.Compact(paths)
}

func (p part) String() string {
	var text strings.Builder
	for _, l := range p {
		text.WriteString("\n" + l.heading + "\n")
		for _, row := range l.rows {
			text.WriteString(row + "\n")
		}
	}
	return text.String()
}

// partLimit leaves two thirds of a context for reading around, since a token is three bytes or more.
func partLimit(window int) int { return min(max(window, minPart), maxPart) }

// stretches cuts each listing that no part could hold.
func stretches(listings []listing, limit int) (all []listing) {
	for _, whole := range listings {
		all = append(all, whole.cut(limit)...)
	}
	return all
}

// split packs listings into parts of about limit bytes.
func split(listings []listing, limit int) (parts []part) {
	room := 0
	for _, l := range stretches(listings, limit) {
		size := l.size()
		if size > room {
			parts, room = append(parts, nil), limit
		}
		parts[len(parts)-1], room = append(parts[len(parts)-1], l), room-size
	}
	return parts
}

func (l listing) cut(limit int) (pieces []listing) {
	heading, start, size := l.heading, 0, 0
	for i, row := range l.rows {
		size += len(row) + 1
		if size > limit && i > start {
			pieces = append(pieces, listing{l.path, heading, l.rows[start:i]})
			heading, start, size = l.heading+" (continued)", i, len(row)+1
		}
	}
	return append(pieces, listing{l.path, heading, l.rows[start:]})
}

// pass puts listings before the model, in parts that run side by side.
type pass struct {
	Brief
	name, task string
	// proceed, if set, is asked before each part.
	proceed func() bool
	// beside gives what a part is told of the rest, in at most room bytes.
	beside func(p part, room int) string
	// remembers has the verdicts kept for later runs.
	remembers bool
}

// passResult is what the parts came to.
type passResult struct {
	verdict.Verdict
	summaries []string
	// unreached are the files of which some stretch got no verdict.
	unreached []string
	failed    []app.FailedPart
}

func (j *job) run(ctx context.Context, p pass, listings []listing) (passResult, error) {
	limit := partLimit(j.client.Window(ctx))
	var recalled verdict.Verdict
	if p.remembers {
		all := stretches(listings, limit)
		recalled.Items, listings = j.recallListings(p.Brief, all)
		if judged := len(all) - len(listings); judged > 0 {
			j.parent.Notice("%s: %d of %d stretches of code are as an earlier hunt judged them; --fresh asks again", p.name, judged, len(all))
		}
	}
	recalled.Count, recalled.Given = len(recalled.Items), true
	parts := split(listings, limit)
	failures := make([]error, len(parts))
	verdicts, skipped := make([]verdict.Verdict, len(parts)), make([]bool, len(parts))
	var done atomic.Int64
	err := j.each(ctx, len(parts), func(ctx context.Context, i int) (err error) {
		skipped[i] = i > 0 && p.proceed != nil && !p.proceed()
		if skipped[i] {
			return nil
		}
		task := p.task
		if len(parts) > 1 {
			task += fmt.Sprintf(" This is part %d of %d; others judge the rest.", i+1, len(parts))
		}
		verdicts[i], err = j.judgePart(ctx, p, task, parts[i], limit)
		failures[i] = err
		if err == nil && ctx.Err() == nil {
			if p.remembers {
				j.rememberPart(p.Brief, parts[i], verdicts[i])
			}
			j.parent.Notice("%s: %d of %s done: %s", p.name, done.Add(1), phrase.Count(len(parts), "part"), describe(verdicts[i]))
		}
		return err
	})
	var result passResult
	for i, v := range verdicts {
		if v.Summary != "" {
			result.summaries = append(result.summaries, v.Summary)
		}
		if !v.Given {
			result.unreached = append(result.unreached, parts[i].paths()...)
		}
		if failures[i] != nil && ctx.Err() == nil {
			result.failed = append(result.failed, app.FailedPart{Paths: parts[i].paths(), Why: failures[i].Error()})
		}
		verdicts[i].Given = v.Given || skipped[i]
	}
	result.Verdict, result.unreached = verdict.Merge(append(verdicts, recalled)...), slices.Compact(result.unreached)
	return result, err
}

func describe(v verdict.Verdict) string {
	if !v.Given {
		return "no verdict"
	}
	return phrase.Count(v.Count, "finding")
}

// judgePart halves a part for as long as it overflows the model's context.
func (j *job) judgePart(ctx context.Context, of pass, task string, p part, limit int) (verdict.Verdict, error) {
	text := p.String()
	v, err := j.judge(ctx, of.Brief, task+"\n"+of.beside(p, limit/mapShare)+text)
	limit = min(limit, len(text)) / 2
	if !errors.Is(err, model.ErrContextOverflow) || limit < minPart/2 {
		return v, err
	}
	all := verdict.Merge()
	for _, half := range split(p, limit) {
		v, err = j.judgePart(ctx, of, task, half, limit)
		if err != nil {
			return verdict.Merge(all, verdict.Verdict{}), err
		}
		all = verdict.Merge(all, v)
		all.Summary = v.Summary
	}
	return all, nil
}

// each does n pieces of work, several at once, and gives the first error. After a fatal one, or
// several before any success, it lets those under way finish, and starts no more.
func (j *job) each(ctx context.Context, n int, work func(context.Context, int) error) error {
	const hopeless = 5
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(setting.ReviewParallel.In(j.settings))
	errs := make([]error, n)
	var failures, successes atomic.Int64
	for i := range n {
		group.Go(func() error {
			if err := stopped.Err(); err != nil {
				return err
			}
			errs[i] = work(ctx, i)
			switch {
			case errs[i] == nil:
				successes.Add(1)
			case isFatal(ctx, errs[i]), failures.Add(1) >= hopeless && successes.Load() == 0:
				return errs[i]
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), cmp.Or(errs...))
}

// isFatal tells an error that every further request would meet from one part's.
func isFatal(ctx context.Context, err error) bool {
	refusal, byProvider := errors.AsType[*model.Error](err)
	return ctx.Err() != nil || err != nil && (!byProvider || refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusPaymentRequired)
}

// without gives the paths that are not among left.
func without(paths, left []string) []string {
	gone := map[string]bool{}
	for _, path := range left {
		gone[path] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return gone[path] })
}
