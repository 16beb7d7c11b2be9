// Package inspect has files read and parsed for the supervisor by an inspector: a process that
// answers one question and ends. It has no environment, terminal or network, starts no program,
// changes no file, and reads only what it is granted. Package profiles/inspector is its other half.
package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/vmihailenco/msgpack/v5"

	"nullray/sandbox"
)

// Role is an inspector's name in argv[0].
const Role = "nullray-inspector"

// Job names a question, and fixes its type and that of the answer.
type Job[Question, Answer any] string

// Header goes before the question. The inspector confines itself to Policy before it reads on.
type Header struct {
	Job    string
	Policy sandbox.Policy
	// Unconfined is set where the user has turned the sandbox off.
	Unconfined bool
}

var unconfined atomic.Bool

// LeaveUnconfined holds for the rest of the process. The sandbox may be off because the host cannot lock one down.
func LeaveUnconfined() { unconfined.Store(true) }

// Reply is all that an inspector writes.
type Reply[Answer any] struct {
	Answer Answer
	Error  string
}

// File is a file's text, and its name for messages.
type File struct{ Name, Text string }

// Reading is the policy of an inspector that reads these paths alone. They hold no symlink.
func Reading(paths ...string) (policy sandbox.Policy) {
	for _, path := range paths {
		policy.Grants = append(policy.Grants, sandbox.Grant{Path: path, Access: sandbox.Read})
	}
	return policy
}

// Ask starts an inspector that can read what the policy grants. The caller must check the answer.
func (j Job[Question, Answer]) Ask(policy sandbox.Policy, question Question) (Answer, error) {
	return j.exchange(policy, question, run)
}

// Parse is Ask for a question that holds its text. The inspector can read no
// file, so the answer never changes, and the same question starts no second one.
func (j Job[Question, Answer]) Parse(question Question) (Answer, error) {
	return j.exchange(sandbox.Policy{}, question, runOnce)
}

func (j Job[Question, Answer]) exchange(policy sandbox.Policy, question Question, send func([]byte) ([]byte, error)) (none Answer, _ error) {
	var request bytes.Buffer
	encoder := msgpack.NewEncoder(&request)
	encoder.SetSortMapKeys(true)
	if err := encoder.EncodeMulti(Header{string(j), policy, unconfined.Load()}, question); err != nil {
		return none, err
	}
	body, err := send(request.Bytes())
	if err != nil {
		return none, fmt.Errorf("the process that reads %s failed: %w", j, err)
	}
	var reply Reply[Answer]
	decoder := msgpack.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields(true) // skipping one recurses as deep as the inspector likes
	if err := decoder.Decode(&reply); err != nil {
		return none, fmt.Errorf("the process that reads %s gave no answer: %w", j, err)
	}
	if reply.Error != "" {
		return reply.Answer, errors.New(reply.Error)
	}
	return reply.Answer, nil
}

var replies sync.Map // by request

func runOnce(request []byte) ([]byte, error) {
	if known, ok := replies.Load(string(request)); ok {
		return known.([]byte), nil
	}
	reply, err := run(request)
	if err == nil {
		replies.Store(string(request), reply)
	}
	return reply, err
}
