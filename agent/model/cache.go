package model

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strings"

	"nullray/profiles/providers"
)

// Claude caches a prompt only up to a marked block, and looks for an earlier entry only a few
// blocks back from a mark. So a request marks the system prompt, the place where the last
// request ended, and its own end. Other models cache unasked, on the machine that a key picks.

const cacheMark = `,"cache_control":{"type":"ephemeral"}`

// endOfBlocks closes a message's last block, its list of blocks and the message. Where
// wantsMarks holds, every exchange ends so.
const endOfBlocks = "}]}"

func (q query) wantsMarks() bool {
	routed := q.provider.Has(providers.Router) || q.provider.ID == providers.Compatible
	return q.provider.Protocol == providers.AnthropicMessages || routed && strings.Contains(q.ref.Model, "claude")
}

// assemble joins a frame, the earlier exchanges, each with a comma, and the last one.
func assemble(f *frame, earlier []byte, last string) []byte {
	body := append(make([]byte, 0, len(f.head)+len(earlier)+len(last)+2*len(cacheMark)+len("]}")), f.head...)
	body = append(body, earlier...)
	if f.marks && len(earlier) > 0 {
		body = markBefore(body, endOfBlocks+",")
	}
	body = append(body, last...)
	if f.marks {
		body = markBefore(body, endOfBlocks)
	}
	return append(body, "]}"...)
}

// markBefore puts a mark before the given end of body.
func markBefore(body []byte, end string) []byte {
	return append(append(body[:len(body)-len(end)], cacheMark...), end...)
}

// systemBlocks is the system prompt as a list of blocks.
func (q query) systemBlocks() string {
	block := textBlock(q.System)
	if block != "" && !q.refuses("cache_control") {
		block = string(markBefore([]byte(block), "}"))
	}
	return array(block)
}

// opening is the first message. With the system prompt it tells conversations apart, and is the same after a resume.
func (r Request) opening() string {
	if len(r.Messages) == 0 {
		return ""
	}
	return r.Messages[0].Content
}

func digestOf(texts ...string) string {
	hash := sha256.New()
	for _, text := range texts {
		_, _ = io.WriteString(hash, text)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
