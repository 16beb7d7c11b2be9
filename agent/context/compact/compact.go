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
	"nullray/agent/context/artifact"
	"nullray/agent/model"
)

// Shares of the context, in percent.
const (
	fullAt     = 80 // the rest is headroom, for the reply or for the notes
	recentSize = 20 // stays as it is
	pinnedSize = 8  // for each of the goal, the plan and the latest prompt
	notesSize  = 8
)

// Compactor watches one conversation. Sizes are in bytes, which tokenBytes converts.
type Compactor struct {
	app       *app.App
	artifacts *artifact.Store // nil in a review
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

// New takes the store for what it replaces, which may be nil.
func New(a *app.App, artifacts *artifact.Store) *Compactor {
	return &Compactor{app: a, artifacts: artifacts, tokenBytes: 3.5}
}

// Commands are /compact and /context.
func (c *Compactor) Commands() []app.Command {
	return []app.Command{
		{Name: "compact", Usage: "[FOCUS]", Help: "replace the older conversation with notes", Run: c.command},
		{Name: "context", Help: "show what fills the model's context", Run: c.describe},
	}
}

// Observe notes the prompt that opens a turn.
func (c *Compactor) Observe(event agent.Event) {
	switch event := event.(type) {
	case agent.TurnStarted:
		c.opening = event.Prompt != ""
	case agent.Appended:
		if c.opening && event.Message.Role == model.User {
			c.prompt, c.opening = event.Message.Content, false
		}
	}
}

// capacity is the size of the context.
func (c *Compactor) capacity(ctx context.Context) int {
	window := c.app.Client.Window(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	capacity := int(float64(window) * c.tokenBytes)
	if c.ceiling > 0 && c.refusedBy == c.app.Client.Name() {
		return min(capacity, c.ceiling)
	}
	return capacity
}

func (c *Compactor) lower(ceiling int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ceiling, c.refusedBy = ceiling, c.app.Client.Name()
}

func (c *Compactor) tokens(size int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int(float64(size) / c.tokenBytes)
}

// learn takes the provider's count. A server that cuts prompts reports too few tokens.
func (c *Compactor) learn(size int, usage model.Usage) {
	const mostBytes = 5
	c.mu.Lock()
	defer c.mu.Unlock()
	if usage.Prompt > 0 {
		c.tokenBytes = min(mostBytes, float64(size)/float64(usage.Prompt))
	}
}

// AroundRequest makes the history fit, and again if the provider finds it too long.
func (c *Compactor) AroundRequest(ctx context.Context, request model.Request, onDelta func(model.Delta), next agent.Requester) (reply model.Reply, err error) {
	const attempts = 4
	c.makeRoom(ctx, &request)
	for attempt := 1; ; attempt++ {
		reply, err = next(ctx, request, onDelta)
		request.Messages = c.app.History.Messages() // with the reminders that were sent
		size := requestSize(request)
		if err == nil {
			c.learn(size, reply.Usage)
		}
		if !errors.Is(err, model.ErrContextOverflow) || attempt == attempts {
			return reply, err
		}
		// A request for notes would overflow as well, so these need no model.
		capacity := min(c.capacity(ctx), size*9/10)
		if !c.compact(ctx, &request, job{capacity: capacity, why: "the provider found it too long"}) {
			return reply, err
		}
		c.lower(capacity)
	}
}

func (c *Compactor) makeRoom(ctx context.Context, request *model.Request) {
	if len(request.Messages) < 2 {
		return
	}
	capacity := c.capacity(ctx)
	if stubbed := c.project(request.Messages, capacity); stubbed != nil {
		c.replace(request, stubbed)
	}
	size := requestSize(*request)
	c.floor = min(c.floor, size)
	if size > capacity*fullAt/100 && size > c.floor+capacity/20 {
		c.compact(ctx, request, job{capacity: capacity, withModel: true, why: "the context was nearly full"})
		c.floor = requestSize(*request)
	}
}

func (c *Compactor) replace(request *model.Request, messages []model.Message) {
	c.app.History.Compact(messages)
	request.Messages = c.app.History.Messages()
}

func (c *Compactor) command(ctx context.Context, focus string) error {
	request := c.app.Frame()
	request.Messages = c.app.History.Messages()
	if len(request.Messages) > 0 && c.compact(ctx, &request, job{capacity: c.capacity(ctx), withModel: true, focus: focus, keepNothing: true, why: "you asked"}) {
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
		room -= messageSize(&messages[at])
		if room < 0 && start < len(messages) {
			break
		}
		if messages[at].Role != model.Tool && !messages[at].IsAside() {
			start = at
		}
	}
	return start
}
