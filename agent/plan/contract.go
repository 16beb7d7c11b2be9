package plan

import (
	"fmt"
	"slices"
	"strings"

	"nullray/agent/markdown"
	"nullray/agent/todo"
	"nullray/agent/verify"
)

// Contract is a complete plan.
type Contract struct {
	// Text is the plan in Markdown. It ends in its checklist.
	Text  string
	Title string // may be empty
	// Verify is the shell line of that section; empty if it is only prose.
	Verify string
	Budget Budget
	Todos  []todo.Item
}

// IncompleteError names the sections that a plan lacks or leaves empty.
type IncompleteError struct{ Missing []string }

func (e *IncompleteError) Error() string {
	return fmt.Sprintf("the plan is incomplete: it needs ## %s, with text under it", strings.Join(e.Missing, ", ## "))
}

const requiredSections = 4

// Parse checks a plan for its four sections, in any case and order. Without a
// checklist of its own it gets one from its steps.
func Parse(text string) (Contract, error) {
	doc := unwrap(markdown.Parse(strings.ReplaceAll(text, "\r\n", "\n")))
	var checklist markdown.Doc
	if start, end := doc.Section("to-dos", "todos", "to-do", "todo", "to dos", "to do"); start >= 0 {
		checklist, doc = doc[start+1:end], slices.Concat(doc[:start], doc[end:])
	}
	var missing []string
	section := func(name string, aliases ...string) markdown.Doc {
		body, _ := doc.Under(append(aliases, strings.ToLower(name))...)
		if !slices.ContainsFunc(body, func(line markdown.Line) bool { return !line.Fence && strings.TrimSpace(line.Text) != "" }) {
			missing = append(missing, name)
		}
		return body
	}
	steps, check := section("Steps"), section("Verify", "verification")
	section("Success", "success criteria")
	budget := section("Budget")
	if missing != nil {
		return Contract{}, &IncompleteError{missing}
	}
	c := Contract{Verify: verify.CommandIn(check), Budget: parseBudget(budget.String()), Todos: tasksIn(checklist.Shown())}
	if c.Todos == nil {
		c.Todos = tasksIn(steps)
	}
	if at := slices.IndexFunc(doc, func(line markdown.Line) bool { return line.Level == 1 }); at >= 0 {
		c.Title = strings.Trim(doc[at].Text, "# \t")
	}
	c.Text = doc.String() + "\n\n## To-dos\n\n" + checklistText(checklist, c.Todos)
	return c, nil
}

// unwrap takes a plan out of the code block that some models put all of it in.
func unwrap(doc markdown.Doc) markdown.Doc {
	doc = markdown.Parse(doc.String())
	if last := len(doc) - 1; last > 1 && doc[0].Fence && strings.Trim(doc[last].Text, "`~ ") == "" {
		if language := strings.Trim(doc[0].Text, "`~ "); language == "" || language == "markdown" || language == "md" {
			return markdown.Parse(doc[1:last].String())
		}
	}
	return doc
}

// checklistText keeps a checklist as it was written, with whatever stands between its items.
func checklistText(written markdown.Doc, tasks []todo.Item) string {
	text := written.String()
	if strings.Contains(text, "[ ]") || strings.Contains(strings.ToLower(text), "[x]") {
		return text + "\n"
	}
	var list strings.Builder
	for _, task := range tasks {
		fmt.Fprintf(&list, "- [ ] %s\n", task.Content)
	}
	return list.String()
}

// tasksIn takes the outermost list items, or else the headings, or else the lines.
func tasksIn(section markdown.Doc) (tasks []todo.Item) {
	var headings, lines []todo.Item
	depth := -1
	for _, line := range section {
		text, isItem, checked := line.Item()
		task := todo.Item{Content: strings.TrimLeft(text, "# "), Status: todo.Pending}
		if checked {
			task.Status = todo.Completed
		}
		switch indent := len(line.Text) - len(strings.TrimLeft(line.Text, " \t")); {
		case line.Code || line.Fence || task.Content == "":
		case isItem && (depth < 0 || indent <= depth):
			tasks, depth = append(tasks, task), indent
		case line.Level > 0:
			headings = append(headings, task)
		default:
			lines = append(lines, task)
		}
	}
	if tasks == nil {
		tasks = headings
	}
	if tasks == nil {
		tasks = lines
	}
	return tasks
}
