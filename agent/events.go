package agent

import (
	"time"

	"nullray/agent/model"
)

// Event is something that happened in a conversation: one of the types below.
type Event interface{ event() }

type (
	// TurnStarted opens the work on one prompt.
	TurnStarted struct{ Prompt string }
	// Requesting comes before each request to the model. Steps count from 1.
	Requesting struct{ Step int }
	// Text is the next piece of a reply. Every reply's text comes as Text, streamed or not.
	Text struct{ Text string }
	// Reasoning is the next piece of the model's reasoning.
	Reasoning struct{ Text string }
	// Retrying voids the Text and Reasoning since Requesting: the reply starts again.
	Retrying struct{ Why string }
	// Replied closes a reply.
	Replied struct{ Reply model.Reply }
	// Appended reports a message that has joined the history.
	Appended struct{ Message model.Message }
	// Steered reports a message, typed during a turn, that has left the queue.
	Steered struct {
		Text    string
		Refusal error // why the model does not get it
	}
	// Replaced reports a new history, as after a resume or a rewind.
	Replaced struct {
		Messages []model.Message
		// Compacted is set when this is the same conversation, made shorter.
		Compacted bool
	}
	// CallStarted comes before a call is judged and run. Calls can overlap.
	CallStarted struct{ Call Call }
	// Decided reports whether a call may run, and the rule or person that said so.
	Decided struct {
		Call    Call
		Allowed bool
		By      string
	}
	// CallEnded follows each CallStarted.
	CallEnded struct {
		Call   Call
		Result Result
		Took   time.Duration
	}
	// Notice is a line for the user.
	Notice struct{ Text string }
	// TurnEnded follows each TurnStarted.
	TurnEnded struct{ Outcome Outcome }
)

func (TurnStarted) event() {}
func (Requesting) event()  {}
func (Text) event()        {}
func (Reasoning) event()   {}
func (Retrying) event()    {}
func (Replied) event()     {}
func (Appended) event()    {}
func (Steered) event()     {}
func (Replaced) event()    {}
func (CallStarted) event() {}
func (Decided) event()     {}
func (CallEnded) event()   {}
func (Notice) event()      {}
func (TurnEnded) event()   {}

// Stopped says why a turn ended.
type Stopped string

// The ways for a turn to end.
const (
	Done        Stopped = "done"
	MaxSteps    Stopped = "max_steps"
	Looping     Stopped = "loop"
	OverBudget  Stopped = "budget"
	TimedOut    Stopped = "timeout"
	Interrupted Stopped = "interrupted"
	Failed      Stopped = "error"
)

// Outcome is how a turn went.
type Outcome struct {
	Stopped Stopped
	Text    string // of the last reply
	// Partial is set when that reply was cut by the output cap, refused or empty.
	Partial bool
	Steps   int
	Err     error // with Failed and OverBudget
}
