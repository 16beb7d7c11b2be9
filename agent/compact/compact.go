// Package compact keeps a conversation within the model's context. Old tool results
// become stubs, and when that is not enough, old messages become notes. Either
// spoils the prompt cache, so each happens seldom and frees much.
package compact

import (
	"context"
	"errors"
	"slices"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/model"
)

// Shares of the context, in percent.
const (
	fullAt     = 80 // the rest is headroom, for the reply or for the notes
	recentSize = 20 // stays as it is
	pinnedSize = 8  // for each of the goal, the plan and the latest prompt
	notesSize  = 8
)

// keeper watches one conversation. Sizes are in bytes, which tokenBytes converts.
type keeper struct {
	app *app.App
	// floor is the size after the last compaction, which could free no more.
	floor int
	// prompt opened this turn. Later messages in the user's role may be a feature's.
	prompt  string
	opening bool

	mu         sync.Mutex
	tokenBytes float64
	// ceiling is below a request that the provider found too long for refusedBy.
	ceiling   int
	refusedBy string
}

// Install adds /compact, /context and the watch on each request.
func Install(a *app.App) error {
	k := &keeper{app: a, tokenBytes: 3.5}
	a.Observers = append(a.Observers, k.observe)
	a.AroundRequest = append(a.AroundRequest, k.aroundRequest)
	a.Commands = append(a.Commands,
		app.Command{Name: "compact", Usage: "[FOCUS]", Help: "replace the older conversation with notes", Run: k.command},
		app.Command{Name: "context", Help: "show what fills the model's context", Run: k.describe},
	)
	return nil
}

func (k *keeper) observe(event agent.Event) {
	switch event := event.(type) {
	case agent.TurnStarted:
		k.opening = event.Prompt != ""
	case agent.Appended:
		if k.opening && event.Message.Role == model.User {
			k.prompt, k.opening = event.Message.Content, false
		}
	}
}

// capacity is the size of the context.
func (k *keeper) capacity(ctx context.Context) int {
	window := k.app.Client.Window(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	capacity := int(float64(window) * k.tokenBytes)
	if k.ceiling > 0 && k.refusedBy == k.app.Client.Name() {
		return min(capacity, k.ceiling)
	}
	return capacity
}

func (k *keeper) lower(ceiling int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ceiling, k.refusedBy = ceiling, k.app.Client.Name()
}

func (k *keeper) tokens(size int) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return int(float64(size) / k.tokenBytes)
}

// learn takes the provider's count. A server that cuts prompts reports too few tokens.
func (k *keeper) learn(size int, usage model.Usage) {
	const mostBytes = 5
	k.mu.Lock()
	defer k.mu.Unlock()
	if usage.Prompt > 0 {
		k.tokenBytes = min(mostBytes, float64(size)/float64(usage.Prompt))
	}
}

func (k *keeper) aroundRequest(next agent.Requester) agent.Requester {
	const attempts = 4
	return func(ctx context.Context, request model.Request, onDelta func(model.Delta)) (reply model.Reply, err error) {
		k.makeRoom(ctx, &request)
		for attempt := 1; ; attempt++ {
			size := requestSize(request)
			if reply, err = next(ctx, request, onDelta); err == nil {
				k.learn(size, reply.Usage)
			}
			if !errors.Is(err, model.ErrContextOverflow) || attempt == attempts {
				return reply, err
			}
			// A request for notes would overflow as well, so these need no model.
			capacity := min(k.capacity(ctx), size*9/10)
			if !k.compact(ctx, &request, job{capacity: capacity, why: "the provider found it too long"}) {
				return reply, err
			}
			k.lower(capacity)
		}
	}
}

func (k *keeper) makeRoom(ctx context.Context, request *model.Request) {
	if len(request.Messages) < 2 {
		return
	}
	capacity := k.capacity(ctx)
	if stubbed := k.project(request.Messages, capacity); stubbed != nil {
		k.replace(request, stubbed)
	}
	size := requestSize(*request)
	if k.floor = min(k.floor, size); size > capacity*fullAt/100 && size > k.floor+capacity/20 {
		k.compact(ctx, request, job{capacity: capacity, withModel: true, why: "the context was nearly full"})
		k.floor = requestSize(*request)
	}
}

func (k *keeper) replace(request *model.Request, messages []model.Message) {
	k.app.History.Compact(messages)
	request.Messages = k.app.History.Messages()
}

func (k *keeper) command(ctx context.Context, focus string) error {
	request := k.app.Frame()
	request.Messages = k.app.History.Messages()
	if len(request.Messages) > 0 && k.compact(ctx, &request, job{capacity: k.capacity(ctx), withModel: true, focus: focus, keepNothing: true, why: "you asked"}) {
		return nil
	}
	if ctx.Err() != nil {
		return errors.New("interrupted; the conversation is as it was")
	}
	return errors.New("the conversation is too short to compact")
}

// What the wire adds to each message or tool, and about what a picture costs.
const wrapping, mediaSize = 60, 5000

func messageSize(m *model.Message) int {
	size := wrapping + len(m.Content) + len(m.Media)*mediaSize
	if len(m.Opaque) > 0 {
		size += len(m.Reasoning) // sent back in that form
	}
	for _, call := range m.ToolCalls {
		size += wrapping + len(call.Arguments)
	}
	return size
}

func messagesSize(messages []model.Message) (size int) {
	for i := range messages {
		size += messageSize(&messages[i])
	}
	return size
}

func toolsSize(tools []model.ToolSpec) (size int) {
	for _, tool := range tools {
		size += wrapping + len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return size
}

func requestSize(r model.Request) int {
	return len(r.System) + toolsSize(r.Tools) + messagesSize(r.Messages)
}

// recentStart is where the newest messages that fit in room begin. It never parts a
// call from its result, and always includes the last exchange.
func recentStart(messages []model.Message, room int) int {
	start := len(messages)
	for at := range slices.Backward(messages) {
		if room -= messageSize(&messages[at]); room < 0 && start < len(messages) {
			break
		}
		if messages[at].Role != model.Tool {
			start = at
		}
	}
	return start
}
