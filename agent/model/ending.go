package model

import "strings"

// end takes the server's reason for ending a reply. One that is not known to be
// good is a failure: vendors keep adding words for a reply that broke off.
func (d *draft) end(reason string) {
	// Gemini puts a detail after a colon, and some gateways pass on a maker's capitals.
	word, _, _ := strings.Cut(strings.ToLower(reason), ":")
	switch word {
	case "", "null":
	case "stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed", "normal",
		"tool_calls", "tool_call", "tool_use", "function_call":
		if d.stop == "" {
			d.stop = StopDone
		}
	case "length", "max_tokens", "max_output_tokens":
		d.stop = StopLength
	case "model_length", "model_context_window_exceeded":
		d.stop, d.overflowed = StopLength, true
	case "content_filter", "content_filtered", "refusal", "guardrail_intervened", "sensitive", "error_toxic",
		"safety", "recitation", "blocklist", "prohibited_content", "spii", "image_safety":
		d.stop = StopRefusal
	default:
		d.failure = reason
	}
}
