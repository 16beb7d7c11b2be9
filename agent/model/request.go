package model

import (
	"context"
	"errors"
	"fmt"
)

// Completer answers a conversation. It is safe for concurrent use.
type Completer interface {
	// Complete calls onDelta, which may be nil, as the reply arrives. With an
	// error, the Reply holds the text that had arrived, and no tool call.
	Complete(ctx context.Context, request Request, onDelta func(Delta)) (Reply, error)
}

// ErrContextOverflow is matched, by errors.Is, when a request is too long for the model.
var ErrContextOverflow = errors.New("the conversation is too long for the model's context")

// ToolSpec describes a tool to the model.
type ToolSpec struct {
	Name        string
	Description string
	Schema      string // of the arguments, as a JSON object
}

// Request is one question to a model. Zero fields take the user's settings.
type Request struct {
	System string
	// Messages are encoded once and remembered, so never write into them afterwards.
	Messages []Message
	Tools    []ToolSpec
	Sampling
}

// Sampling tunes a reply. A provider gets only the fields that it accepts. A
// temperature or top_p that the user has set wins over these.
type Sampling struct {
	Temperature *float64
	TopP        *float64
	Effort      Effort
	MaxTokens   int
}

// Effort is how long a model may reason: none, minimal, low, medium, high, xhigh or max.
// Empty leaves it to the provider.
type Effort string

// Reply is the model's answer.
type Reply struct {
	Message Message
	Usage   Usage
	Stop    Stop
}

// Stop says why a reply ended. Whether tools run depends on Message.ToolCalls alone.
type Stop string

// The ways for a reply to end.
const (
	StopDone    Stop = "done"
	StopLength  Stop = "length"  // the output cap
	StopRefusal Stop = "refusal" // the provider's filter
)

// Usage counts tokens. Prompt includes Cached and CacheWritten, and Completion includes Reasoning.
type Usage struct {
	Prompt       int     `json:"prompt_tokens" msgpack:"prompt_tokens"`
	Completion   int     `json:"completion_tokens" msgpack:"completion_tokens"`
	Reasoning    int     `json:"reasoning_tokens" msgpack:"reasoning_tokens"`
	Cached       int     `json:"cached_tokens" msgpack:"cached_tokens"`
	CacheWritten int     `json:"cache_write_tokens" msgpack:"cache_write_tokens"`
	CostUSD      float64 `json:"cost_usd" msgpack:"cost_usd"`
	CostKnown    bool    `json:"cost_known" msgpack:"cost_known"`
	// CostEstimated is set if any of the cost is from a list price, not the provider's own figure.
	CostEstimated bool `json:"cost_estimated" msgpack:"cost_estimated"`
	// TokensEstimated is set if any reply was counted by its size.
	TokensEstimated bool `json:"tokens_estimated,omitempty" msgpack:"tokens_estimated,omitempty"`
}

// Total is all the tokens.
func (u Usage) Total() int { return u.Prompt + u.Completion }

// Add counts another reply.
func (u *Usage) Add(other Usage) {
	u.Prompt += other.Prompt
	u.Completion += other.Completion
	u.Reasoning += other.Reasoning
	u.Cached += other.Cached
	u.CacheWritten += other.CacheWritten
	u.CostUSD += other.CostUSD
	u.CostKnown = u.CostKnown || other.CostKnown
	u.CostEstimated = u.CostEstimated || other.CostEstimated
	u.TokensEstimated = u.TokensEstimated || other.TokensEstimated
}

// Cost is the dollars, with a tilde before an estimate.
func (u Usage) Cost() string { return fmt.Sprintf("%s$%.4f", when(u.CostEstimated, "~"), u.CostUSD) }

// Delta is a piece of a reply that is still arriving.
type Delta struct {
	Kind DeltaKind
	Text string
	Call ToolCall
}

// DeltaKind says what a Delta holds.
type DeltaKind int

// The kinds of Delta.
const (
	// DeltaText and DeltaReasoning have the next piece in Text.
	DeltaText DeltaKind = iota
	DeltaReasoning
	// DeltaCall has a Call whose arguments are complete. The stream can still
	// fail, so only a call without effects may start before Complete returns.
	DeltaCall
	// DeltaRetry voids the deltas so far: the reply starts again. Text says why.
	DeltaRetry
	// DeltaNotice has a line for the user in Text, such as a prompt that the server cut.
	DeltaNotice
)
