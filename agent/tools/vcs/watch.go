package vcs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"nullray/agent/internal/git"
	"nullray/profiles/setting"
)

const (
	maxWatch = 30 * time.Minute
	// patience is how many looks it may take for a push to show, or for its first check to start.
	patience = 4
	// maxMisses is how many looks in a row may fail.
	maxMisses = 3
)

// News is what watching a pull request found.
type News struct {
	Text   string // for the model
	Commit string // the pull request's head
	// Failing is a failed check or a conflict, and Comments are remarks that the model had not seen.
	Failing, Comments bool
	// Pending is set if the time ran out first.
	Pending bool
	// Unpushed is set if the branch has commits that the remote lacks.
	Unpushed bool
}

// TakeDue reports whether this run has a pull request that was opened or pushed to since the last call.
func (p *Pulls) TakeDue() (due bool) {
	if p == nil || p.opened == nil {
		return false
	}
	due, p.due = p.due, false
	return due
}

// Watch waits for news of the pull request that this run opened.
func (p *Pulls) Watch(ctx context.Context) (News, error) {
	p.Notice("watching pull request #%d", p.opened.number)
	return p.await(ctx, *p.opened, maxWatch)
}

// sighting is one look at a pull request.
type sighting struct {
	pull
	checks []check
	fresh  []remark
}

func (p *Pulls) look(ctx context.Context, at place) (s sighting, err error) {
	s.pull, err = p.readPull(ctx, at)
	if err != nil || s.State != "open" {
		return s, err
	}
	s.checks, err = p.readChecks(ctx, at, s.Head.SHA)
	if err != nil {
		return s, err
	}
	s.fresh, err = p.readRemarks(ctx, at)
	s.fresh = slices.DeleteFunc(s.fresh, func(r remark) bool { return p.told[r.key()] || !r.asksForWork() })
	return s, err
}

func (p *Pulls) await(ctx context.Context, at place, limit time.Duration) (News, error) {
	deadline := time.Now().Add(limit)
	for looks, misses := 1, 0; ; looks++ {
		s, err := p.look(ctx, at)
		misses++
		if err == nil {
			misses = 0
		}
		late := time.Now().After(deadline)
		if err != nil && (late || misses == maxMisses) {
			return News{}, err
		}
		if err == nil && (late || p.settled(s, looks)) {
			return p.report(ctx, at, s), nil
		}
		select {
		case <-time.After(min(setting.VCSPoll.In(p.Settings()), time.Until(deadline))):
		case <-ctx.Done():
			return News{}, ctx.Err()
		}
	}
}

func (p *Pulls) settled(s sighting, looks int) bool {
	pushed, known := p.pushed[s.Head.Ref]
	switch {
	case s.State != "open":
		return true
	case known && pushed != s.Head.SHA && looks <= patience:
		return false
	case count(s.checks, failed) > 0, s.Mergeable == "dirty", slices.ContainsFunc(s.fresh, remark.trusted):
		return true
	}
	return count(s.checks, pending) == 0 && (len(s.checks) > 0 || looks > patience)
}

func (p *Pulls) report(ctx context.Context, at place, s sighting) News {
	news := News{Text: s.headline(), Commit: s.Head.SHA}
	if s.State != "open" {
		return news
	}
	news.Failing, news.Comments = count(s.checks, failed) > 0, slices.ContainsFunc(s.fresh, remark.trusted)
	news.Pending = count(s.checks, pending) > 0
	news.Text += "\n" + p.describeChecks(ctx, at, s.checks) + p.tell(s.fresh)
	if s.Mergeable == "dirty" {
		news.Text, news.Failing = news.Text+fmt.Sprintf("\nit conflicts with %s", s.Base.Ref), true
	}
	if repo, err := git.Open(ctx, p.Cell(), ""); err == nil {
		branch, _ := currentBranch(ctx, repo)
		ahead, _ := repo.Line(ctx, "rev-list", "--max-count=1", tracking(at.remote, branch)+"..HEAD", "--")
		news.Unpushed = branch == s.Head.Ref && ahead != "" && ahead != p.pushed[branch]
		if news.Unpushed {
			news.Text += "\n" + branch + " has commits that are not pushed"
		}
	}
	news.Text = readable(news.Text)
	return news
}
