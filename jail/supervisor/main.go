// Package supervisor is all of nullray that runs unconfined. It holds the keys, starts the
// agent and the cells, and answers a short table of requests.
//
// Read it in this order: main.go (what a command line starts), conversation.go (a run from
// start to end), requests.go (what the agent may ask), cells.go (what each cell may do) and
// prompt.go (how the user is asked).
package supervisor

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"nullray/jail/protocol"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

// Main runs a command line, and gives its exit status. An error with status 0 is protocol.ExitError.
func Main(args, environ []string) (int, error) {
	status, err := runSubcommand(args, environ)
	if errors.Is(err, errStrict) && status == 0 {
		status = protocol.ExitRefused
	}
	return status, err
}

func runSubcommand(args, environ []string) (int, error) {
	if len(args) == 0 {
		return runFlags(args, environ)
	}
	switch name, rest := args[0], args[1:]; name {
	case "exec":
		return runExec(rest, environ)
	case "ticket":
		return runTicket(rest, environ)
	case "log":
		return runLog(rest, environ)
	case "trust":
		return 0, runTrust(rest, environ)
	case "inspect":
		if len(rest) > 0 && sandbox.IsFolder(rest[0]) && (len(rest) == 1 || strings.HasPrefix(rest[1], "-")) {
			rest = append([]string{"--workspace"}, rest...)
		}
		if len(rest) == 0 || strings.HasPrefix(rest[0], "-") { // "nullray inspect the parser" is a prompt
			return runFlags(append([]string{"--inspect"}, rest...), environ)
		}
	case "undo":
		if len(rest) == 0 || strings.HasPrefix(rest[0], "-") { // "nullray undo the renaming" is a prompt
			return runUndo(rest, environ)
		}
	}
	return runFlags(args, environ)
}

func runFlags(args, environ []string) (int, error) {
	resolved, err := resolve(args, environ, false)
	if err != nil {
		return 0, err
	}
	switch resolved.Kind {
	case setting.KindDocument:
		return printDocument(resolved.Settings)
	case setting.KindDoctor:
		return runDoctor(resolved)
	case setting.KindSelfTest:
		return runSelfTest(resolved.Settings)
	case setting.KindSessions:
		return manageSessions(resolved.Settings)
	case setting.KindListSkills:
		return listSkills(resolved.Settings)
	case setting.KindListModels:
		return listModels(resolved.Settings)
	default:
		return runConversation(resolved)
	}
}

// notice writes a line of nullray's own to stderr.
func notice(line string) { fmt.Fprintln(os.Stderr, "nullray: "+safetext.Escape(line)) }
