package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nullray/agent/model/catalog"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

// dialect is one wire: how to write a request and how to read its reply.
type dialect interface {
	// frame gives all of a request but the conversation.
	frame(q query) frame
	// exchange gives the items that one exchange adds to the conversation.
	exchange(q query, x exchange) string
	// read takes in one event of a stream, or a whole reply.
	read(d *draft, event gjson.Result)
	// finish sets what must go back with the reply as a whole.
	finish(d *draft)
}

// query is a request with the settings applied.
type query struct {
	Request
	*target
	settings *setting.Settings
	facts    *catalog.Model
	stream   bool
	// session is set while a frame is made.
	session string
	// offered are the tools, also when inWords has moved them to the system prompt.
	offered []ToolSpec
	inWords bool
}

func (t *target) newQuery(request Request, settings *setting.Settings) query {
	q := query{Request: request, target: t, settings: settings, facts: t.facts.Load(), stream: setting.Stream.In(settings), offered: request.Tools}
	if situation := firstSystem(q.Messages); situation != nil {
		q.System = paragraphs(q.System, situation.Content)
	}
	const toolTemperature = 0.2
	if t.provider.Local && len(q.Tools) > 0 && setting.GGUFSample.In(settings) {
		q.Temperature = new(min(*cmp.Or(q.Temperature, new(1.0)), toolTemperature))
	}
	if settings.Has(setting.Temperature.Entry) {
		q.Temperature = new(setting.Temperature.In(settings))
	}
	if settings.Has(setting.TopP.Entry) {
		q.TopP = new(setting.TopP.In(settings))
	}
	q.Effort = Effort(q.facts.Nearest(cmp.Or(string(q.Effort), setting.Reasoning.In(settings))))
	if q.facts.Reasoning == catalog.NoReasoning {
		q.Effort = ""
	}
	var inWords bool
	var outputCap int
	t.locked(func() { inWords, outputCap = t.toolsInWords, t.outputCap })
	q.MaxTokens = cmp.Or(q.MaxTokens, setting.MaxTokens.In(settings), outputCap)
	if inWords {
		return q.withToolsInWords()
	}
	return q
}

func (q query) refuses(field string) (refused bool) {
	q.locked(func() { refused = slices.Contains(q.refused, field) })
	return refused
}

func (t *target) complete(ctx context.Context, request Request, settings *setting.Settings, limit patience, onDelta func(Delta)) (reply Reply, err error) {
	q := t.newQuery(request, settings)
	if err := q.checkMedia(); err != nil {
		return reply, err
	}
	onRetry := func(why string) { onDelta(Delta{Kind: DeltaRetry, Text: why}) }
	err = retry(ctx, limit, &t.reached, onRetry, func() error {
		for dropped := false; ; {
			f := q.frame()
			reply, err = q.attemptWithinBudget(ctx, f, onDelta)
			if !dropped && refusesReasoning(err) {
				dropped = true
				t.dropReasoning(q.Messages)
				onRetry("the model does not take its earlier reasoning back; asking again without it")
				continue
			}
			if lacksTools(err) && len(q.Tools) > 0 && t.provider.KeyOptional {
				t.locked(func() { t.toolsInWords = true })
				onRetry(fmt.Sprintf("%v; describing them in the prompt instead", err))
				q = q.withToolsInWords()
				continue
			}
			if most := statedOutputCap(err); most > 0 && q.MaxTokens == 0 {
				q.MaxTokens = most
				t.locked(func() { t.outputCap = most })
				onRetry(fmt.Sprintf("the model writes at most %d tokens; asking again for that many", most))
				continue
			}
			field := refusedField(err, f)
			if field == "" {
				return err
			}
			t.locked(func() { t.refused = append(t.refused, field) })
			onRetry(fmt.Sprintf("%v; asking again without %s", err, field))
		}
	})
	if err == nil {
		t.price(ctx, &reply.Usage)
	}
	if len(reply.Message.ToolCalls) > 0 {
		t.askForList() // while the tools run; the next step wants the context's size
	}
	return reply, err
}

// refusedField is the tuning field that an error names. Models come out faster
// than a table of what each accepts could follow.
func refusedField(err error, f *frame) string {
	failed, ok := errors.AsType[*Error](err)
	if !ok || failed.overflow || failed.Status != http.StatusBadRequest && failed.Status != http.StatusUnprocessableEntity {
		return ""
	}
	if at := slices.IndexFunc(f.extras, func(name string) bool { return mentions(failed.Message, strings.TrimSuffix(name, "y")) }); at >= 0 {
		return f.extras[at] // less its y, "summary" is also found as "summaries"
	}
	// Errors about the conversation name its items, which may be called "thinking" too.
	if mentions(failed.Message, f.list+".", f.list+"[", "item", "reasoning_content") {
		return ""
	}
	for pair := range slices.Chunk(f.tuning, 2) {
		if mentions(strings.ReplaceAll(failed.Message, "_", ""), strings.ReplaceAll(pair[0], "_", "")) {
			return pair[0]
		}
	}
	return ""
}

func (q query) attempt(ctx context.Context, f *frame, onDelta func(Delta)) (Reply, error) {
	encoded, digest := q.encode(f)
	request := protocol.HTTPRequest{Method: http.MethodPost, Path: f.path, Session: f.session, Body: encoded}
	d := &draft{emit: onDelta}
	partial := func() Reply { return Reply{Message: Message{Role: Assistant, Content: d.text.String()}} }
	body, err := q.open(ctx, request, setting.HTTPTimeout.In(q.settings))
	if err != nil {
		return partial(), err
	}
	if err := q.receive(body, d); err != nil {
		body.abort()
		return partial(), cmp.Or(ctx.Err(), err)
	}
	go body.drain()

	q.dialect.finish(d)
	reply := d.reply()
	if d.overflowed && reply.Message.Content == "" && len(reply.Message.ToolCalls) == 0 {
		return partial(), &Error{Provider: q.provider.ID, what: "had no room left in the context for a reply", overflow: true, fix: overflowFix}
	}
	reply.Message.Origin, reply.Message.Bound = q.ref.String(), when(reasoningOf(reply.Message) != "", digest)
	if len(reply.Message.ToolCalls) == 0 && reply.Stop == StopDone && q.provider.KeyOptional {
		reply.Message.Content, reply.Message.ToolCalls = takeTextCalls(reply.Message.Content, Request{Tools: q.offered, Messages: q.Messages})
		if q.inWords {
			reply.Message.ToolCalls = withoutGuesses(reply.Message.ToolCalls)
		}
	}
	if notice := q.cutNotice(len(request.Body), reply.Usage); notice != "" {
		onDelta(Delta{Kind: DeltaNotice, Text: notice})
	}
	return reply, nil
}

// cutNotice tells, once, when a local server has read far less than it was sent.
func (q query) cutNotice(sent int, usage Usage) string {
	// Text has some four bytes to a token, and hardly ever eight.
	const bytesPerToken, farBelow, smallestContext = 4, 2, 2048
	ours := sent / bytesPerToken
	if !q.provider.Local || usage.Prompt == 0 || ours < smallestContext || usage.Prompt*farBelow > ours || hasMedia(q.Messages[q.mediaStart():]) {
		return ""
	}
	var warned bool
	q.locked(func() { warned, q.warned = q.warned, true })
	return when(!warned, fmt.Sprintf("%s read %d tokens of about %d, so it has probably cut the prompt; raise NULLRAY_CONTEXT, or the server's own context size",
		q.provider.ID, usage.Prompt, ours))
}
