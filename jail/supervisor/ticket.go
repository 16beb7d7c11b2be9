package supervisor

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"nullray/elevate"
	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/jail/supervisor/auditlog"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

const ticketUsage = `usage: nullray ticket issue [--ttl 10m] [--uses 1] [--cwd DIR] [--workspace DIR] -- COMMAND...
       nullray ticket list
       nullray ticket revoke ID`

// runTicket asks nothing: running it is the user's word, and no jail can write what it does.
func runTicket(args, environ []string) (int, error) {
	flags := pflag.NewFlagSet("ticket", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false)
	var order ticketOrder
	var verb string
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		verb, args = args[0], args[1:]
	}
	given := flags.StringP("workspace", "w", "", "")
	if verb == "issue" {
		flags.DurationVar(&order.ttl, "ttl", elevate.PromptTTL, "")
		flags.IntVar(&order.uses, "uses", 1, "")
		flags.StringVar(&order.Dir, "cwd", "", "")
	}
	if err := flags.Parse(args); errors.Is(err, pflag.ErrHelp) {
		fmt.Println(ticketUsage)
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("%w\n%s", err, ticketUsage)
	}
	settings, err := loadSettings(nil, environ)
	if err == nil && *given != "" {
		settings, err = settings.With(setting.Workspace.Entry, *given)
	}
	if err != nil {
		return 0, err
	}
	order.Argv = flags.Args()
	text, err := actOnTickets(settings, verb, order)
	if err == nil {
		fmt.Println(safetext.Escape(text))
	}
	return 0, err
}

type ticketOrder struct {
	elevate.Request
	ttl  time.Duration
	uses int
}

func actOnTickets(settings *setting.Settings, verb string, order ticketOrder) (string, error) {
	workspace, err := profiles.FindWorkspace(settings)
	if err != nil {
		return "", err
	}
	store, log := elevate.NewStore(settings.Dirs), openAudit(settings, workspace)
	defer func() { _ = log.Flush() }()
	switch {
	case verb == "list" && len(order.Argv) == 0:
		return listTickets(store, "")
	case verb == "revoke" && len(order.Argv) == 1:
		return revokeTicket(store, log, order.Argv[0])
	case verb != "issue" || len(order.Argv) == 0:
		return "", errors.New(ticketUsage)
	}
	ticket, err := issueTicket(settings, store, workspace, order)
	if err != nil {
		return "", err
	}
	log.Record(audit.Event{Kind: audit.Ticket, Outcome: audit.Allowed, Subject: ticket.String(), By: "nullray ticket"})
	notice("issued " + ticket.String())
	return ticket.ID, nil
}

func issueTicket(settings *setting.Settings, store elevate.Store, workspace string, order ticketOrder) (elevate.Ticket, error) {
	policy, err := editPolicy(settings, workspace)
	if err != nil {
		return elevate.Ticket{}, err
	}
	order.FromShell = true
	command, err := elevate.Resolve(order.Request, workspace)
	if err != nil {
		return elevate.Ticket{}, err
	}
	writable := elevate.WritableUnder(policy)
	exposure := writable.Exposure(command)
	if len(exposure.Code) == 0 && (exposure.Dir || slices.Contains(exposure.Args, true)) {
		notice("the jail can write this command's folder or a path that it names, so the agent chooses what root finds there")
	}
	return store.Issue(workspace, command, writable, order.ttl, order.uses)
}

// listTickets lists those of one workspace, or with "" of all.
func listTickets(store elevate.Store, workspace string) (string, error) {
	tickets, err := store.List()
	var lines []string
	for _, ticket := range tickets {
		switch workspace {
		case "":
			lines = append(lines, ticket.String()+"  for "+safetext.Line(ticket.Workspace))
		case ticket.Workspace:
			lines = append(lines, ticket.String())
		}
	}
	if len(lines) == 0 {
		return protocol.NoTickets, err
	}
	return strings.Join(lines, "\n"), err
}

func revokeTicket(store elevate.Store, log *auditlog.Log, id string) (string, error) {
	ticket, err := store.Revoke(id)
	if err != nil {
		return "", err
	}
	log.Record(audit.Event{Kind: audit.Ticket, Outcome: audit.Revoked, Subject: ticket.String(), By: audit.ByUser})
	return "revoked " + ticket.ID, nil
}
