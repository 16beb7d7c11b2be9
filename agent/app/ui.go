package app

import (
	"context"
	"errors"
	"strings"

	"nullray/agent"
)

// UI is the user's side of an App. All text that it gets is raw: it does the escaping.
type UI interface {
	// Show gets one event at a time.
	Show(agent.Event)
	// Print shows a slash command's output.
	Print(text string)
	// Ask shows all of the question and waits for an answer.
	Ask(context.Context, Question) (Answer, error)
}

// ErrHeadless is what Ask returns when nobody can answer.
var ErrHeadless = errors.New("there is nobody to ask")

// Question is a prompt with a few choices.
type Question struct {
	Title   string // one line
	Detail  string // such as the command; never shortened
	Diff    string // what an edit would change
	Choices []Choice
	// Otherwise, when set, names the choice that any other line is the text of.
	Otherwise string
	// Draft is an answer to begin with, where the terminal lets the user edit one.
	Draft string
}

// Choice is one way to answer.
type Choice struct {
	Names []string // what the user may type; the first is shown
	Label string
	// TakesText lets the user go on after the name, as with a reason.
	TakesText bool
}

// YesOrNo gives the two choices with these labels. The Name of a yes is "y".
func YesOrNo(yes, no string) []Choice {
	return []Choice{{Names: []string{"y", "yes"}, Label: yes}, {Names: []string{"n", "no"}, Label: no}}
}

// Answer is the user's choice.
type Answer struct {
	Name string // the first of the choice's Names
	Text string
}

// Match reads a typed line, such as "y" or "n use make instead".
func (q Question) Match(line string) (Answer, bool) {
	word, rest := cutWord(line)
	word = strings.TrimRight(word, ",:.")
	for _, choice := range q.Choices {
		for _, name := range choice.Names {
			if strings.EqualFold(name, word) && (rest == "" || choice.TakesText) {
				return Answer{choice.Names[0], rest}, true
			}
		}
	}
	if text := strings.TrimSpace(line); q.Otherwise != "" && text != "" {
		return Answer{q.Otherwise, text}, true
	}
	return Answer{}, false
}
