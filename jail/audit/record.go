// Package audit is the format of the hash-chained log of what each run was allowed and did.
// Only the supervisor writes it (auditlog), and only the agent role reads it (audittrail).
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Version is the format of records and of the head file.
const Version = 1

// Kind is what an event is about.
type Kind string

// The kinds. The agent may report Command and Tool; the rest are the supervisor's own.
const (
	Command   Kind = "command"   // a command that runs in a cell, or was refused
	Tool      Kind = "tool"      // any other call that needed approval, or was refused
	Policy    Kind = "policy"    // the policy that a run starts with
	Grant     Kind = "grant"     // the policy widened in mid-run
	Host      Kind = "host"      // a connection through the egress proxy
	Request   Kind = "request"   // a request to a host that has a rule or a secret
	Secret    Kind = "secret"    // a bound secret sent to its host
	Search    Kind = "search"    // a query to a search backend
	Elevation Kind = "elevation" // a command outside the jail
	Ticket    Kind = "ticket"    // a ticket issued or revoked
)

// Outcome is what was decided, or how it ended.
type Outcome string

// The outcomes.
const (
	Allowed  Outcome = "allowed"
	Denied   Outcome = "denied"
	Finished Outcome = "finished"
	Revoked  Outcome = "revoked"
)

// ByUser is the By of a decision that the user made at a prompt.
const ByUser = "user"

// Event is one thing that happened.
type Event struct {
	Kind    Kind     `json:"kind"`
	Outcome Outcome  `json:"outcome,omitempty"`
	Subject string   `json:"subject"`          // the command, host or path
	By      string   `json:"by,omitempty"`     // the person, rule, setting or ticket that decided
	Detail  string   `json:"detail,omitempty"` // a reason or an exit status
	Grants  []string `json:"grants,omitempty"`
}

// Record is an Event as the log holds it.
type Record struct {
	Version   int       `json:"v"`
	Seq       uint64    `json:"seq"`
	Time      time.Time `json:"time"`
	Run       string    `json:"run"`
	Workspace string    `json:"workspace,omitempty"`
	Event
	Prev string `json:"prev"`
	// Hash is the SHA-256 of the line's bytes up to this field.
	Hash string `json:"hash,omitempty"`
}

const hashField = `,"hash":"`

// ErrNewer is a format that this nullray does not know.
var ErrNewer = errors.New("written by a newer nullray; upgrade to use it")

// Digest is the SHA-256 in hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Seal gives the record's line and its hash.
func Seal(r Record) (line []byte, hash string, err error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return nil, "", err
	}
	line = bytes.TrimSuffix(buffer.Bytes(), []byte("}\n"))
	hash = Digest(line)
	return append(line, hashField+hash+"\"}\n"...), hash, nil
}

// Parse reads a line without its newline. intact says whether it matches its own hash.
func Parse(line []byte) (r Record, intact bool, err error) {
	err = json.Unmarshal(line, &r)
	if r.Version > Version {
		return r, false, fmt.Errorf("format %d was %w", r.Version, ErrNewer)
	}
	if err != nil {
		return r, false, errors.New("not an audit record")
	}
	body, sealed := bytes.CutSuffix(line, []byte(hashField+r.Hash+`"}`))
	return r, sealed && Digest(body) == r.Hash, nil
}
