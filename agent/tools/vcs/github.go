package vcs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"nullray/agent/internal/shorten"
	"nullray/jail/forge"
	"nullray/jail/protocol"
)

// pull is a pull request, as GitHub's API gives it.
type pull struct {
	Number      int
	Title, Body string
	State       string
	Merged      bool
	URL         string `json:"html_url"`
	Mergeable   string `json:"mergeable_state"`
	Head, Base  struct{ Ref, SHA string }
}

// remark is a comment or a review.
type remark struct {
	ID          int64
	Body, State string
	Path        string
	Line        int
	Association string `json:"author_association"`
	User        struct{ Login, Type string }

	source protocol.Resource
}

// trusted is false for a passer-by: anyone can comment on a public repository, and
// the model acts on what it reads.
func (r remark) trusted() bool {
	return r.User.Type == "Bot" || slices.Contains([]string{"OWNER", "MEMBER", "COLLABORATOR"}, r.Association)
}

// asksForWork is false for an approval, and for the empty review that holds comments on lines.
func (r remark) asksForWork() bool {
	return r.State == "CHANGES_REQUESTED" || strings.TrimSpace(r.Body) != "" && (r.State == "" || r.State == "COMMENTED")
}

func (r remark) String() string {
	head := r.User.Login
	if r.Path != "" {
		head += strings.TrimSuffix(fmt.Sprintf(" on %s:%d", r.Path, r.Line), ":0")
	}
	if r.State != "" {
		head += " (" + strings.ToLower(strings.ReplaceAll(r.State, "_", " ")) + ")"
	}
	return head + ":" + quote(r.Body)
}

// quote indents a text from the forge, so that it cannot pose as another's.
func quote(text string) string {
	const room = 4000
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r", ""))
	if len(text) > room {
		text = shorten.Prefix(text, room) + " [cut]"
	}
	if text == "" {
		return ""
	}
	return "\n  > " + strings.ReplaceAll(text, "\n", "\n  > ")
}

type outcome string

const (
	passed  outcome = "passed"
	pending outcome = "pending"
	failed  outcome = "failed"
)

// check is a check run or a commit status.
type check struct {
	name, url, detail string
	outcome           outcome
	annotated         int64 // the check run's ID, if it has annotations
}

// readPages decodes every page of a resource.
func readPages[Page any](ctx context.Context, k kit, request protocol.ReadRequest) (pages []Page, err error) {
	reply, err := protocol.ReadForge.Call(ctx, k.Supervisor, request)
	for decoder := json.NewDecoder(bytes.NewReader(reply)); err == nil && (pages == nil || decoder.More()); {
		var page Page
		err = decoder.Decode(&page)
		if err != nil {
			return nil, fmt.Errorf("the forge's reply is not GitHub's JSON: %w", err)
		}
		pages = append(pages, page)
	}
	return pages, err
}

// place is where a pull request is.
type place struct {
	remote string
	number int
}

func (at place) read(resource protocol.Resource, id string) protocol.ReadRequest {
	return protocol.ReadRequest{Remote: at.remote, Resource: resource, ID: cmp.Or(id, fmt.Sprint(at.number))}
}

func (k kit) readPull(ctx context.Context, at place) (pull, error) {
	pages, err := readPages[pull](ctx, k, at.read(forge.Pull, ""))
	if err != nil {
		return pull{}, err
	}
	return pages[0], nil
}

func (k kit) readRemarks(ctx context.Context, at place) ([]remark, error) {
	var group errgroup.Group
	var lists [3][]remark
	for i, resource := range [...]protocol.Resource{forge.Reviews, forge.ReviewComments, forge.Comments} {
		group.Go(func() error {
			pages, err := readPages[[]remark](ctx, k, at.read(resource, ""))
			for _, found := range slices.Concat(pages...) {
				found.source = resource
				lists[i] = append(lists[i], found)
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(lists[:]...), err
}

func (k kit) readChecks(ctx context.Context, at place, commit string) (checks []check, err error) {
	type checkRun struct {
		ID               int64
		Name, Conclusion string
		URL              string `json:"html_url"`
		Output           struct {
			Title, Summary, Text string
			Annotations          int `json:"annotations_count"`
		}
	}
	type status struct {
		Context, State, Description string
		URL                         string `json:"target_url"`
	}
	type page struct {
		Runs     []checkRun `json:"check_runs"`
		Statuses []status
	}
	for _, resource := range [...]protocol.Resource{forge.CheckRuns, forge.Statuses} {
		pages, err := readPages[page](ctx, k, at.read(resource, commit))
		if err != nil {
			return nil, err
		}
		for _, page := range pages {
			for _, run := range page.Runs {
				found := check{name: run.Name, url: run.URL, outcome: outcomeOf(run.Conclusion), detail: run.Output.Title + "\n" + run.Output.Summary + "\n" + run.Output.Text}
				if run.Output.Annotations > 0 {
					found.annotated = run.ID
				}
				checks = append(checks, found)
			}
			for _, s := range page.Statuses {
				checks = append(checks, check{name: s.Context, url: s.URL, outcome: outcomeOf(s.State), detail: s.Description})
			}
		}
	}
	return checks, nil
}

func outcomeOf(conclusion string) outcome {
	switch conclusion {
	case "", "pending":
		return pending
	case "success", "neutral", "skipped":
		return passed
	}
	return failed
}

func count(checks []check, wanted outcome) (n int) {
	for _, c := range checks {
		if c.outcome == wanted {
			n++
		}
	}
	return n
}

// describeChecks gives each check a line, and a failed one what it reported.
func (k kit) describeChecks(ctx context.Context, at place, checks []check) string {
	type annotation struct {
		Path, Message string
		Line          int `json:"start_line"`
	}
	var text strings.Builder
	fmt.Fprintf(&text, "checks: %d passed, %d failed, %d pending", count(checks, passed), count(checks, failed), count(checks, pending))
	for _, c := range checks {
		fmt.Fprintf(&text, "\n%s: %s", c.outcome, c.name)
		if c.outcome != failed {
			continue
		}
		text.WriteString(" " + c.url + quote(c.detail))
		if c.annotated != 0 {
			pages, _ := readPages[[]annotation](ctx, k, at.read(forge.Annotations, fmt.Sprint(c.annotated)))
			for _, note := range slices.Concat(pages...) {
				text.WriteString(quote(fmt.Sprintf("%s:%d: %s", note.Path, note.Line, note.Message)))
			}
		}
	}
	return text.String()
}
