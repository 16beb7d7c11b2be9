// Package session keeps conversations on disk: append-only transcripts that survive
// a crash at any moment, and the commands and flags that manage them.
package session

import (
	"reflect"
	"slices"
	"time"

	"nullray/agent/model"
)

// Transcript is what a session's records add up to.
type Transcript struct {
	Created   time.Time
	Workspace string
	Messages  []model.Message
	// Turns only grows: a rewind is a turn of its own, so it can be rewound too.
	Turns []Turn
	dials *dials // the latest
}

// Turn is a point that a session can go back to.
type Turn struct {
	Prompt   string
	Began    time.Time
	Messages []model.Message // the conversation before it
	// Before and After are snapshots of the workspace. Before is empty if the turn
	// used no tool that could change a file, After also if it never ended.
	Before, After string
	// Doubtful are the paths that changed in the turn while no tool ran.
	Doubtful []string
	// Uncovered is set if it may have changed files with no checkpoint.
	Uncovered bool
	// Rewinds is, for a rewind, the number of the first turn that it undid, from 1.
	Rewinds int
}

// record is one step of a transcript. It has a time and one other field. Its tags are a format.
type record struct {
	Time      int64          `msgpack:"ts"` // Unix milliseconds
	Header    *header        `msgpack:"header,omitempty"`
	Message   *model.Message `msgpack:"message,omitempty"`
	Replace   *replacement   `msgpack:"replace,omitempty"`
	Turn      *turnStart     `msgpack:"turn,omitempty"`
	Dials     *dials         `msgpack:"dials,omitempty"`
	Before    string         `msgpack:"before,omitempty"`
	After     string         `msgpack:"after,omitempty"`
	Doubtful  []string       `msgpack:"doubtful,omitempty"` // goes with After
	Uncovered bool           `msgpack:"uncovered,omitempty"`
}

type header struct {
	Workspace string `msgpack:"workspace"`
}

// replacement rewrites the conversation in one step, as a rewind or a compaction does.
type replacement struct {
	Keep     int             `msgpack:"keep"` // messages at the start
	Messages []model.Message `msgpack:"messages"`
}

type turnStart struct {
	Prompt  string `msgpack:"prompt"`
	Rewinds int    `msgpack:"rewinds,omitempty"`
}

func (t *Transcript) apply(r record) {
	switch last := len(t.Turns) - 1; {
	case r.Header != nil:
		t.Created, t.Workspace = time.UnixMilli(r.Time), r.Header.Workspace
	case r.Message != nil:
		t.Messages = append(t.Messages, *r.Message)
	case r.Replace != nil:
		if keep := max(0, r.Replace.Keep); keep < len(t.Messages) {
			t.Messages = t.Messages[:keep:keep] // earlier turns still hold the rest
		}
		t.Messages = append(t.Messages, r.Replace.Messages...)
	case r.Turn != nil:
		t.Turns = append(t.Turns, Turn{Prompt: r.Turn.Prompt, Began: time.UnixMilli(r.Time),
			Messages: slices.Clip(t.Messages), Rewinds: min(max(0, r.Turn.Rewinds), len(t.Turns))})
	case r.Dials != nil:
		t.dials = r.Dials
	case last < 0:
	case r.Uncovered:
		t.Turns[last].Uncovered = true
	case r.Before != "":
		t.Turns[last].Before = r.Before
	case r.After != "":
		t.Turns[last].After, t.Turns[last].Doubtful = r.After, r.Doubtful
	}
}

// replacementTo gives what turns the conversation into messages, or nil if it is that already.
func (t *Transcript) replacementTo(messages []model.Message) *replacement {
	keep := 0
	for keep < min(len(messages), len(t.Messages)) && reflect.DeepEqual(&messages[keep], &t.Messages[keep]) {
		keep++
	}
	if keep == len(messages) && keep == len(t.Messages) {
		return nil
	}
	return &replacement{keep, messages[keep:]}
}

// Standing gives the places in Turns of the prompts that no rewind has undone.
func Standing(turns []Turn) (places []int) {
	for i := len(turns) - 1; i >= 0; i-- {
		if turns[i].Rewinds > 0 {
			i = turns[i].Rewinds - 1
		} else {
			places = append(places, i)
		}
	}
	slices.Reverse(places)
	return places
}

// recordsOf gives the records of a bare conversation, with a turn for each prompt.
func recordsOf(messages []model.Message, workspace string) []record {
	now := time.Now().UnixMilli()
	records := []record{{Time: now, Header: &header{workspace}}}
	hasCalls := false
	for i, message := range messages {
		if message.Role == model.User {
			records, hasCalls = append(records, record{Time: now, Turn: &turnStart{Prompt: headline(message.Content)}}), false
		}
		if len(message.ToolCalls) > 0 && !hasCalls {
			records, hasCalls = append(records, record{Time: now, Uncovered: true}), true
		}
		records = append(records, record{Time: now, Message: &messages[i]})
	}
	return records
}
