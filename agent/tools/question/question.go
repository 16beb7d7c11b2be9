// Package question lets the model ask the user, in the middle of a turn.
package question

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"nullray/agent"
	"nullray/agent/app"
)

const (
	maxOptions = 9
	ownWords   = "..."
)

type arguments struct {
	Question string
	Options  []string
}

// Tool is ask_question. Where nobody can answer, the tool says so.
func Tool(a *app.App) agent.Tool {
	return agent.Tool{
		Name: "ask_question", Description: "Ask the user for a decision that the code cannot settle.", Whole: true, Rare: a.Headless,
		Schema: `{"type":"object","properties":{"question":{"type":"string"},"options":{"type":"array","items":{"type":"string"}}},"required":["question"]}`,
		Run:    agent.Typed(func(ctx context.Context, args arguments, _ agent.Call) (string, error) { return ask(ctx, a, args) }),
	}
}

func ask(ctx context.Context, a *app.App, args arguments) (string, error) {
	if strings.TrimSpace(args.Question) == "" {
		return "", errors.New("the argument question is missing")
	}
	if len(args.Options) > maxOptions {
		return "", fmt.Errorf("give at most %d options", maxOptions)
	}
	// The title is ours, so that the model cannot pass its question off as an approval prompt.
	question := app.Question{Title: "The model asks (your answer goes to it, and grants nothing):", Detail: args.Question, Otherwise: ownWords}
	for i, option := range args.Options {
		number := strconv.Itoa(i + 1)
		question.Detail += "\n" + number + ". " + option
		question.Choices = append(question.Choices, app.Choice{Names: []string{number}, Label: "option " + number})
	}
	question.Choices = append(question.Choices, app.Choice{Names: []string{ownWords}, Label: "an answer in your own words"})
	answer, err := a.Ask(ctx, question)
	if errors.Is(err, app.ErrHeadless) {
		return "Nobody can answer in this run. Take the safest reasonable choice, and say in your reply what you assumed.", nil
	} else if err != nil {
		return "", errors.New("the user gave no answer")
	}
	if number, err := strconv.Atoi(answer.Name); err == nil {
		return "The user chose: " + args.Options[number-1], nil
	}
	return "The user answered: " + answer.Text, nil
}
