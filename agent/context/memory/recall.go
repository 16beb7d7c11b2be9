package memory

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/profiles/setting"
	"nullray/sandbox/excerpt"
)

// The keys that come back unasked.
const (
	scoped    = "recall."
	pathScope = scoped + "path."
	cmdScope  = scoped + "cmd."
	toolScope = scoped + "tool."
)

const maxRecalled, recalledSize, maxNamed = 4, 600, 10

// Memory shows scoped notes from the call that matches them to the end of the turn.
// They go in the request's tail, straight after the latest result.
type Memory struct {
	notes

	mu     sync.Mutex
	calls  []agent.Call // since the last request
	shown  []string     // keys, the latest last
	warned bool
}

// Observe collects the calls since the last request.
func (r *Memory) Observe(event agent.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch event := event.(type) {
	case agent.TurnStarted:
		r.calls, r.shown = nil, nil
	case agent.CallEnded:
		r.calls = append(r.calls, event.Call)
	}
}

// Recall gives the notes for a request's tail.
func (r *Memory) Recall(request model.Request) string {
	// A review judges the repository, which must not brief its own judge.
	if !setting.Recall.In(r.app.Settings()) || r.app.Mode().Name == setting.ModeReview || len(request.Tools) == 0 {
		return ""
	}
	if text := r.tail(len(request.Messages) == 1); text != "" {
		return "\n\n" + untrusted + text
	}
	return ""
}

func (r *Memory) tail(opening bool) (text string) {
	entries, err := r.book.read()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && !r.warned {
		r.app.Notice("the project's memory is not used: %v", err)
	}
	r.warned = err != nil
	for _, call := range r.calls {
		action, _ := call.Action()
		for _, e := range entries {
			if r.matches(e.Key, call.Tool.Name, action) {
				r.shown = append(slices.DeleteFunc(r.shown, func(key string) bool { return key == e.Key }), e.Key)
				r.shown = r.shown[max(0, len(r.shown)-maxRecalled):]
			}
		}
	}
	r.calls = nil
	var named []string
	for _, e := range slices.Backward(entries) {
		if slices.Contains(r.shown, e.Key) {
			text += e.quote(recalledSize)
		} else if opening && len(named) < maxNamed && !strings.HasPrefix(e.Key, scoped) {
			named = append(named, excerpt.Start(e.Key, 30))
		}
	}
	if len(named) > 0 {
		text += fmt.Sprintf("Keys for memory_get: %q", named)
	}
	return text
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
