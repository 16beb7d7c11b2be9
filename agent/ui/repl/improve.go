package repl

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"nullray/agent/app"
	"nullray/agent/model"
	"nullray/agent/ui/repl/editor"
)

const improvePrompt = `The user's message is a draft of a request to a coding agent. Do not answer it or act on it. Rewrite it so that it is clear and specific: the goal, the limits, and how to tell that it is done. Keep its intent, its language, and every @path, name and quotation as they are. Invent no requirement. Reply with the rewritten request alone.`

// improve has the model rewrite a draft. Nothing is sent until the user has read it.
func (r *repl) improve(ctx context.Context, draft string) error {
	if draft == "" {
		return errors.New("write the draft after the command, as in /improve fix the login bug")
	}
	request := model.Request{System: improvePrompt, Messages: []model.Message{{Role: model.User, Content: draft}}}
	reply, err := r.app.Model.Complete(ctx, request, nil)
	better := strings.TrimSpace(reply.Message.Content)
	if err == nil {
		r.app.AddUsage(reply.Usage)
		if better == "" || reply.Stop != model.StopDone {
			err = errors.New("the model gave no whole rewrite")
		}
	}
	if err != nil {
		r.post(func() { r.giveBack(draft) })
		return err
	}
	if r.screen.Smart {
		r.post(func() {
			r.draft.History.Remember(draft)
			r.offer(better)
		})
		return nil
	}
	answer, err := r.Ask(ctx, app.Question{Title: "Send this?", Detail: better, Choices: app.YesOrNo("send it", "send nothing")})
	if errors.Is(err, app.ErrHeadless) || answer.Name == "y" {
		r.turn(ctx, editor.Message{Typed: draft, Text: better}, nil)
		return nil
	}
	return err
}

// offer puts the model's words in the draft, where they are never taken for a command.
func (r *repl) offer(text string) {
	text = strings.TrimLeftFunc(text, func(c rune) bool { return c == '/' || c == '!' || unicode.IsSpace(c) })
	if !r.draft.Restore(text) {
		r.out.Output(text)
	}
	r.setHint("rewritten: edit it, or press Enter; your own draft is in the history")
}
