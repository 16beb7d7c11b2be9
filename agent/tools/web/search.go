package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"nullray/agent"
	"nullray/agent/internal/shorten"
	"nullray/profiles/extensions"
	"nullray/profiles/setting"
)

const (
	searchTimeout = 20 * time.Second
	defaultCount  = 8
	maxCount      = 20
	maxQueries    = 8
	maxQuery      = 2000
)

type searcher struct {
	*Backends
	order []string // NULLRAY_SEARCH_BACKEND
}

type searchArgs struct {
	Query    string
	Queries  list
	Backends list
	Scope    string
	Count    agent.Number
}

// list also takes one string, as small models write it.
type list []string

func (l *list) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(l))
}

func (s searcher) tool(ready []extensions.Reading) agent.Tool {
	var ids, scopes []string
	for _, r := range ready {
		ids, scopes = append(ids, r.ID), append(scopes, r.Scope)
	}
	slices.Sort(scopes)
	return agent.Tool{
		Name: "web_search", Parallel: true, Rare: true, Whole: true, Run: agent.Typed(s.run),
		Description: fmt.Sprintf("Search the web. Several queries, or several backends (%s, all), are merged. Scopes: %s.",
			strings.Join(ids, ", "), strings.Join(slices.Compact(scopes), ", ")),
		Schema: `{"type":"object","properties":{"query":{"type":"string"},"queries":{"type":"array","items":{"type":"string"}},` +
			`"backends":{"type":"array","items":{"type":"string"}},"scope":{"type":"string"},"count":{"type":"integer"}}}`,
	}
}

func (a searchArgs) queries() (queries []string, err error) {
	for _, query := range append([]string{a.Query}, a.Queries...) {
		query = strings.TrimSpace(query)
		switch {
		case query == "" || slices.Contains(queries, query):
		case len(query) > maxQuery, len(queries) == maxQueries:
			return nil, fmt.Errorf("give at most %d queries, of at most %d bytes each", maxQueries, maxQuery)
		default:
			queries = append(queries, query)
		}
	}
	if len(queries) == 0 {
		return nil, errors.New("the argument query is missing")
	}
	return queries, nil
}

// job is one query, and the backends to try for it until one has results.
type job struct {
	query  extensions.Query
	chain  []extensions.Reading
	hits   []hit
	faults []string
	// answered is set when a backend did, if only to say that there is nothing.
	answered bool
}

func (s searcher) run(ctx context.Context, args searchArgs, _ agent.Call) (string, error) {
	queries, err := args.queries()
	if err != nil {
		return "", err
	}
	count := min(cmp.Or(max(0, int(args.Count)), defaultCount), maxCount)
	var jobs []*job
	for _, query := range queries {
		chains, err := s.chains(args)
		if err != nil {
			return "", err
		}
		for _, chain := range chains {
			jobs = append(jobs, &job{query: extensions.Query{Text: query, Limit: count}, chain: chain})
		}
	}
	var running sync.WaitGroup
	for _, j := range jobs {
		running.Go(func() { s.work(ctx, j) })
	}
	running.Wait()
	return report(jobs)
}

// chains gives a chain for each backend that the model names, or else one of all in the scope.
func (s searcher) chains(args searchArgs) (chains [][]extensions.Reading, err error) {
	ready := s.ofKind(extensions.KindSearch)
	scope := strings.ToLower(cmp.Or(strings.TrimSpace(args.Scope), "web"))
	inScope := slices.DeleteFunc(slices.Clone(ready), func(r extensions.Reading) bool { return r.Scope != scope })
	if scope == "all" || args.Scope == "" && len(inScope) == 0 {
		inScope = ready
	}
	var chosen []extensions.Reading
	for id := range strings.SplitSeq(strings.Join(args.Backends, ","), ",") {
		if id == "all" {
			chosen = append(chosen, inScope...)
		} else if id != "" && id != setting.AutoBackend {
			r, err := named(ready, id)
			if err != nil {
				return nil, err
			}
			chosen = append(chosen, r)
		}
	}
	for _, r := range unique(chosen) {
		chains = append(chains, []extensions.Reading{r})
	}
	switch {
	case len(chains) > 0:
		return chains, nil
	case len(inScope) == 0:
		return nil, fmt.Errorf("no backend that the user has configured has the scope %q", scope)
	}
	return [][]extensions.Reading{s.inOrder(inScope)}, nil
}

// inOrder follows the user's list. Where that says auto, each search starts one further on.
func (s searcher) inOrder(among []extensions.Reading) (chain []extensions.Reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range s.order {
		if r, err := named(among, id); err == nil {
			chain = append(chain, r)
		} else if id == setting.AutoBackend {
			first := s.turn % len(among)
			chain, s.turn = slices.Concat(chain, among[first:], among[:first]), s.turn+1
		}
	}
	return unique(chain)
}

func unique(all []extensions.Reading) (kept []extensions.Reading) {
	for _, r := range all {
		if !slices.Contains(kept, r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func (s searcher) work(ctx context.Context, j *job) {
	for _, r := range j.chain {
		hits, err := s.search(ctx, r, j.query)
		j.answered = j.answered || err == nil
		if err != nil {
			j.faults = append(j.faults, r.ID+": "+err.Error())
		}
		j.hits = hits[:min(len(hits), j.query.Limit)]
		if len(hits) > 0 || ctx.Err() != nil {
			return
		}
	}
}

func (s searcher) search(ctx context.Context, r extensions.Reading, query extensions.Query) ([]hit, error) {
	if r.Format == extensions.AnswerOpenSearch {
		template, err := s.template(ctx, r.ID)
		if err != nil {
			return nil, err
		}
		query.URL = template.fill(query)
	}
	got, err := s.ask(ctx, r.ID, query, searchTimeout)
	if err != nil {
		return nil, err
	}
	return readHits(r, got.body)
}

// template reads a backend's OpenSearch description, once.
func (s searcher) template(ctx context.Context, id string) (openSearchURL, error) {
	s.mu.Lock()
	template, known := s.templates[id]
	s.mu.Unlock()
	if known {
		return template, nil
	}
	got, err := s.ask(ctx, id, extensions.Query{}, searchTimeout)
	if err != nil {
		return template, err
	}
	template, err = readDescription(got.body)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.templates[id] = template
	}
	return template, err
}

// merge takes each job's first hit, then each one's second, and so on. A page that comes again is listed once.
func merge(jobs []*job) (merged []hit) {
	seen := map[string]int{}
	for rank := range maxCount {
		for _, j := range jobs {
			if rank >= len(j.hits) {
				continue
			}
			h := j.hits[rank]
			at, again := seen[pageKey(h.url)]
			if !again {
				seen[pageKey(h.url)], merged = len(merged), append(merged, h)
				continue
			}
			merged[at].snippet = cmp.Or(merged[at].snippet, h.snippet)
			if !slices.Contains(merged[at].from, h.from[0]) {
				merged[at].from = append(merged[at].from, h.from[0])
			}
		}
	}
	return merged
}

// pageKey is the same for the usual spellings of one page's address.
func pageKey(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	query := strings.Split(u.RawQuery, "&")
	query = slices.DeleteFunc(query, func(pair string) bool { return strings.HasPrefix(pair, "utm_") })
	return strings.TrimPrefix(strings.ToLower(u.Host), "www.") + strings.TrimSuffix(u.Path, "/") + "?" + strings.Join(query, "&")
}

func report(jobs []*job) (string, error) {
	var lines, faults []string
	for i, h := range merge(jobs) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d. %s (%s)\n%s\n%s", i+1, h.title, strings.Join(h.from, ", "), h.url, h.snippet)))
	}
	for _, j := range jobs {
		faults = append(faults, j.faults...)
	}
	slices.Sort(faults)
	failed := strings.Join(slices.Compact(faults), "; ")
	switch {
	case !slices.ContainsFunc(jobs, func(j *job) bool { return j.answered }):
		return "", errors.New("the search failed: " + failed)
	case len(lines) == 0:
		lines = append(lines, "no results")
	}
	if failed != "" {
		lines = append(lines, "["+failed+"]")
	}
	return shorten.Output(strings.Join(lines, "\n\n")), nil
}
