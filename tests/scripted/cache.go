package scripted

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// block is one tool, one part of the system prompt or one part of a message: what providers cache by.
type block struct {
	text string // as JSON with sorted keys, without its mark
	// prefix stands for this block and all before it, which have this many tokens.
	prefix string
	tokens int
	// mark is the lifetime that the request asks for here, if any.
	mark string
}

// blocks lists a request in the order in which the model reads it. A token is four bytes.
func (r *Request) blocks() (all []block) {
	size := 0
	add := func(owner string, value gjson.Result) {
		var fields map[string]any
		if value.Type == gjson.String {
			fields = object{"type": "text", "text": value.Str}
		} else if json.Unmarshal([]byte(value.Raw), &fields) != nil {
			return
		}
		b := block{mark: markOf(value)}
		delete(fields, "cache_control")
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(fields)
		b.text = owner + " " + text.String()
		size += len(b.text)
		b.prefix, b.tokens = fmt.Sprintf("%x", sha256.Sum256([]byte(prefixOf(all)+b.text))), size/4
		all = append(all, b)
	}
	for _, tool := range r.Get("tools").Array() {
		if !tool.Get("defer_loading").Bool() {
			add("tool", tool)
		}
	}
	for _, part := range slices.Concat(r.Get("system").Array(), r.Get("instructions").Array()) {
		// Anthropic takes Claude Code's attribution line out of the prompt.
		if !strings.HasPrefix(part.Get("text").Str, "x-anthropic-billing-header") {
			add("system", part)
		}
	}
	for _, item := range r.Get("input").Array() {
		add("item", item)
	}
	for _, m := range r.Get("messages").Array() {
		for _, part := range slices.Concat(m.Get("content").Array(), m.Get("tool_calls").Array()) {
			add(m.Get("role").Str, part)
		}
	}
	if len(all) > 0 {
		all[len(all)-1].mark = cmp.Or(all[len(all)-1].mark, markOf(r.Get("@this")))
	}
	return all
}

func markOf(value gjson.Result) string {
	if !value.Get("cache_control").IsObject() {
		return ""
	}
	return cmp.Or(value.Get("cache_control.ttl").Str, "5m")
}

func prefixOf(blocks []block) string {
	if len(blocks) == 0 {
		return ""
	}
	return blocks[len(blocks)-1].prefix
}

// Extends says where a request departs from an earlier one, or gives nil if it only adds to it.
func (r *Request) Extends(earlier *Request) error {
	now := r.blocks()
	for i, was := range earlier.blocks() {
		if i >= len(now) {
			return fmt.Errorf("request %d lacks %s", r.Number, was.text)
		}
		if now[i].text != was.text {
			return fmt.Errorf("request %d has\n%swhere request %d had\n%s", r.Number, now[i].text, earlier.Number, was.text)
		}
	}
	return nil
}

// bindsThinking tells the Claude models whose signatures cover all that came before the reply.
func (r *Request) bindsThinking() bool {
	binds, _ := regexp.MatchString(`^claude-[a-z]+-5-[56]`, r.Model)
	return binds
}

// signThinking signs the thinking of the reply to this request.
func (r *Request) signThinking(thinking string) string {
	if r.bindsThinking() {
		return sign(thinking) + "." + sign(prefixOf(r.blocks()))
	}
	return sign(thinking)
}

func (r *Request) checkBinding() error {
	if !r.bindsThinking() {
		return nil
	}
	all := r.blocks()
	for i, b := range all {
		part := gjson.Parse(strings.TrimPrefix(b.text, "assistant "))
		if part.Get("type").Str == "thinking" && !strings.HasSuffix(part.Get("signature").Str, "."+sign(prefixOf(all[:i]))) {
			return fmt.Errorf("invalid signature in thinking block %d: it is bound to a different conversation", i)
		}
	}
	return nil
}

// Bill counts prompt tokens. Prompt includes the others.
type Bill struct {
	Prompt, Read, Written int
	// Charged is what they cost, in tokens at the plain price.
	Charged float64
}

// cache applies the vendors' documented rules. Nothing in it expires.
type cache struct {
	held  map[string]bool
	total Bill
}

const (
	leastCached = 1024
	readRate    = 0.1
)

func (c *cache) charge(r *Request) Bill {
	blocks := r.blocks()
	bill := Bill{Prompt: blocks[len(blocks)-1].tokens}
	var writeCharge float64
	if r.Wire == Messages || strings.Contains(r.Model, "claude") {
		bill.Read, bill.Written, writeCharge = c.atMarks(r, blocks)
	} else {
		bill.Read = c.byPrefix(r, blocks)
	}
	bill.Charged = float64(bill.Prompt-bill.Read-bill.Written) + readRate*float64(bill.Read) + writeCharge
	c.total = Bill{c.total.Prompt + bill.Prompt, c.total.Read + bill.Read, c.total.Written + bill.Written, c.total.Charged + bill.Charged}
	return bill
}

// atMarks is Anthropic's rule. An entry is written only at a mark, and is found from a mark at
// most 20 blocks on. A write costs 1.25 times the plain price, or twice if it is to last an hour.
func (c *cache) atMarks(r *Request, blocks []block) (read, written int, charge float64) {
	const lookBack = 20
	key := func(b block) string {
		return r.Model + r.Get("thinking").Raw + r.Get("output_config.effort").Raw + b.prefix
	}
	for i, b := range blocks {
		for _, earlier := range blocks[max(0, i+1-lookBack) : i+1] {
			if b.mark != "" && c.held[key(earlier)] {
				read = max(read, earlier.tokens)
			}
		}
	}
	for _, b := range blocks {
		if b.mark == "" || b.tokens < leastCached {
			continue
		}
		c.held[key(b)] = true
		more := max(0, b.tokens-read-written)
		written += more
		charge += float64(more) * map[string]float64{"5m": 1.25, "1h": 2}[b.mark]
	}
	return read, written, charge
}

// byPrefix is OpenAI's rule up to GPT-5.5: the longest prefix seen under the same key is read, in
// steps of 128 tokens, and writing is free.
func (c *cache) byPrefix(r *Request, blocks []block) (read int) {
	const step = 128
	owner := r.Model + r.Get("prompt_cache_key").Str
	for _, b := range blocks {
		if c.held[owner+b.prefix] && b.tokens >= leastCached {
			read = b.tokens / step * step
		}
		c.held[owner+b.prefix] = true
	}
	return read
}

// Caching gives the server a prompt cache, which the usage in its replies then shows.
func (s *Server) Caching() { s.locked(func() { s.cache = &cache{held: map[string]bool{}} }) }

// Bill sums up the requests that were answered since Caching.
func (s *Server) Bill() (total Bill) {
	s.locked(func() { total = s.cache.total })
	return total
}

func (s *Server) charge(r *Request) (bill Bill) {
	bill.Prompt = len(r.Body) / 4
	s.locked(func() {
		if s.cache != nil {
			bill = s.cache.charge(r)
		}
	})
	return bill
}
