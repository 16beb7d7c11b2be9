package app

import (
	"fmt"

	"nullray/agent"
	"nullray/agent/model"
)

// Usage is what the conversation has cost.
type Usage struct {
	Total    model.Usage // side models and subagents too
	Last     model.Usage // of the loop's latest request: how full the context is; zero for a history not yet sent
	Requests int
}

// Usage gives the counts so far.
func (a *App) Usage() Usage {
	a.mu.Lock()
	defer a.mu.Unlock()
	usage := a.usage
	if a.Parent == nil {
		usage.Total = a.Client.Spent() // which has the replies that broke off or came with no counts too
	}
	return usage
}

// AddUsage counts a request, here and in the parents. The loop's own are counted already.
func (a *App) AddUsage(usage model.Usage) {
	for ; a != nil; a = a.Parent {
		a.mu.Lock()
		a.usage.Total.Add(usage)
		a.usage.Requests++
		a.mu.Unlock()
	}
}

func (a *App) noteContext(event agent.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch event := event.(type) {
	case agent.Replied:
		a.usage.Last = event.Reply.Usage
	case agent.Replaced:
		a.usage.Last = model.Usage{}
		a.Client.DropConversations()
	}
}

// DescribeUsage puts the counts on one line, with the cost if that is known.
func DescribeUsage(usage model.Usage) string {
	text := fmt.Sprintf("%d prompt (%d cached) + %d completion (%d reasoning) = %d tokens",
		usage.Prompt, usage.Cached, usage.Completion, usage.Reasoning, usage.Total())
	if usage.TokensEstimated {
		text += " (estimated)"
	}
	if usage.CostKnown {
		text += ", " + usage.Cost()
	}
	return text
}
