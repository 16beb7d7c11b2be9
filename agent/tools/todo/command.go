package todo

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"nullray/agent/app"
)

func (l *List) command(ui app.UI, args string) error {
	verb, rest, _ := strings.Cut(strings.Join(strings.Fields(args), " "), " ")
	items := l.Items()
	verb = strings.ToLower(verb)
	switch {
	case verb == "":
	case verb == "clear" && rest == "":
		items = nil
	case verb == "add" && rest != "":
		items = append(items, Item{rest, Pending})
	case verb == "done":
		number, err := strconv.Atoi(rest)
		if err != nil || number < 1 || number > len(items) {
			return fmt.Errorf("there is no task %q; /todo shows their numbers", rest)
		}
		items[number-1].Status = Completed
	default:
		return errors.New("usage: /todo [add TEXT | done N | clear]")
	}
	l.Set(items)
	ui.Print(cmp.Or(l.String(), "the task list is empty"))
	return nil
}
