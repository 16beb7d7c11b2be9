package repl

import (
	"fmt"
	"slices"
	"strings"

	"nullray/agent/app"
	"nullray/agent/ui/repl/render"
	"nullray/profiles/setting"
)

// helpGroups order /help. The last takes the commands that no other names, such as the user's own.
var helpGroups = [...]struct{ title, names string }{
	{"Working", "mode ask plan approve auto verify review hunt init todo tasks retry continue"},
	{"Subagents", "agents parallel peak pick smartshift"},
	{"Changes", "diff undo rewind"},
	{"Permissions and the jail", "perms gate allow deny trust sandbox grant secrets ops tickets"},
	{"Sessions and context", "clear new resume sessions search name fork delete tab context compact usage"},
	{"Model", "model models provider reasoning temp top_p setup"},
	{"Input and output", "attach improve view expand artifact copy"},
	{"Set-up", "status settings doctor tools skills mcp hooks theme keys hide help quit"},
	{"Your own", ""},
}

// helpPlace gives a command's group, and its place in that.
func helpPlace(command app.Command) (group, place int) {
	for i, g := range helpGroups {
		if at := slices.Index(strings.Fields(g.names), command.Name); at >= 0 && !command.FromFile {
			return i, at
		}
	}
	return len(helpGroups) - 1, 0
}

func (r *repl) help(args string) error {
	if args != "" {
		return r.helpOn(strings.TrimPrefix(strings.ToLower(args), "/"))
	}
	var grouped [len(helpGroups)][]app.Command
	for _, command := range r.app.Commands {
		group, _ := helpPlace(command)
		grouped[group] = append(grouped[group], command)
	}
	for i, commands := range grouped {
		slices.SortStableFunc(commands, func(a, b app.Command) int {
			_, first := helpPlace(a)
			_, second := helpPlace(b)
			return first - second
		})
		var names, helps []string
		for _, command := range commands {
			names, helps = append(names, "/"+command.Name), append(helps, command.Help)
		}
		r.helpGroup(helpGroups[i].title, names, helps)
	}
	r.helpGroup("In a message", []string{"@PATH", "@PATH:10-20", "!CMD"},
		[]string{"attach a file to the message", "attach those lines of it", "run a command in the jail; the model sees its output"})
	r.out.Hint("/help COMMAND shows its arguments, and /keys the keys, such as the one for your editor")
	return nil
}

func (r *repl) helpGroup(title string, names, helps []string) {
	if len(names) > 0 {
		r.out.Apart(append([]render.Line{render.Text(r.out.Theme.Bold, title)}, r.tableRows(names, helps)...)...)
	}
}

func (r *repl) helpOn(name string) error {
	var names []string
	for _, command := range r.app.Commands {
		if name == command.Name || slices.Contains(command.Aliases, name) {
			r.table([]string{strings.TrimSpace("/" + command.Name + " " + command.Usage)}, []string{command.Help})
			return nil
		}
		names = append(names, "/"+command.Name)
	}
	return fmt.Errorf("/%s is not a command%s", name, setting.DidYouMean("/"+name, names))
}
