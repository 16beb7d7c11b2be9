package memory

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/agent"
	"nullray/agent/internal/shorten"
	"nullray/agent/model"
	"nullray/profiles/setting"
)

// The keys that come back unasked.
const (
	scoped    = "recall."
	pathScope = scoped + "path."
	cmdScope  = scoped + "cmd."
	toolScope = scoped + "tool."
)

const maxRecalled, recalledSize, maxNamed = 4, 600, 10

// Memory reminds the model of a scoped note after the first call that matches it.
type Memory struct {
	notes

	mu     sync.Mutex
	calls  []agent.Call // since the last request
	warned bool
}

// Observe collects the calls since the last request.
func (r *Memory) Observe(event agent.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch event := event.(type) {
	case agent.TurnStarted:
		r.calls = nil
	case agent.CallEnded:
		r.calls = append(r.calls, event.Call)
	}
}

// Recall posts the notes that the last step calls for. A conversation's first request gets the keys of the others.
func (r *Memory) Recall(request model.Request) {
	// A review judges the repository, which must not brief its own judge.
	if !setting.Recall.In(r.app.Settings()) || r.app.Mode().Name == setting.ModeReview || len(request.Tools) == 0 {
		return
	}
	entries, err := r.book.read()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && !r.warned {
		r.app.Notice("the project's memory is not used: %v", err)
	}
	r.warned = err != nil
	actions := make([]agent.Action, len(r.calls))
	for i, call := range r.calls {
		actions[i], _ = call.Action()
	}
	var named []string
	recalled := 0
	for _, e := range slices.Backward(entries) {
		if len(request.Messages) == 1 && len(named) < maxNamed && !strings.HasPrefix(e.Key, scoped) {
			named = append(named, shorten.Start(e.Key, 30))
		}
		for i, call := range r.calls {
			if recalled < maxRecalled && r.matches(e.Key, call.Tool.Name, actions[i]) {
				r.app.History.Remind("note "+e.Key, untrusted+e.quote(recalledSize))
				recalled++
				break
			}
		}
	}
	r.calls = nil
	if len(named) > 0 {
		r.app.History.Remind("notes", untrusted+fmt.Sprintf("Keys for memory_get: %q", named))
	}
}

func (r *Memory) matches(key, tool string, action agent.Action) bool {
	if text, ok := strings.CutPrefix(key, cmdScope); ok {
		return text != "" && strings.Contains(action.Command, text)
	}
	glob, ok := strings.CutPrefix(key, pathScope)
	if !ok {
		return key == toolScope+tool
	}
	// Each { } doubles the work of a match, and a repository chooses the glob.
	glob = strings.TrimPrefix(glob, "./")
	if len(glob) > maxKey || strings.Count(glob, "{")+strings.Count(glob, "**") > 4 {
		return false
	}
	if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
		glob = "**/" + glob
	}
	return slices.ContainsFunc(action.Paths, func(path string) bool {
		if relative, err := filepath.Rel(r.app.Workspace, path); err == nil {
			path = relative
		}
		path = filepath.Clean(path)
		return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(strings.TrimSuffix(glob, "/")+"/**", path)
	})
}
