package errand

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"nullray/agent/store/audittrail"
	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/sandbox/safetext"
)

const logUsage = "usage: nullray log [--verify | --json | --grants]"

func readLog(args []string, stateDir string) (int, error) {
	flags := pflag.NewFlagSet("log", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	verify, asJSON, grants := flags.Bool("verify", false, ""), flags.Bool("json", false, ""), flags.Bool("grants", false, "")
	err := flags.Parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		fmt.Println(logUsage)
		return 0, nil
	}
	if err != nil || flags.NArg() > 0 || flags.NFlag() > 1 {
		return 0, errors.Join(err, errors.New(logUsage))
	}
	if stateDir == "" {
		return 0, errors.New("there is no state folder; set HOME or XDG_STATE_HOME")
	}
	if *verify {
		return verifyLog(stateDir)
	}
	out := bufio.NewWriter(os.Stdout)
	err = audittrail.Read(stateDir, func(line audittrail.Line) (err error) {
		switch {
		case line.Err != nil:
			fmt.Fprintln(os.Stderr, "nullray: "+safetext.Escape(line.Place+": "+line.Err.Error()))
		case *asJSON:
			_, err = fmt.Fprintln(out, safetext.Escape(string(line.Text)))
		default:
			if !*grants && line.Record.Kind == audit.Policy {
				line.Record.Grants = nil
			}
			_, err = fmt.Fprintln(out, audittrail.Describe(line.Record))
		}
		return err
	})
	return 0, errors.Join(err, out.Flush())
}

func verifyLog(stateDir string) (int, error) {
	verdict, err := audittrail.Verify(stateDir)
	switch {
	case err != nil:
		return 0, err
	case len(verdict.Faults) > 0:
		for _, fault := range verdict.Faults {
			fmt.Println(safetext.Line(fault))
		}
		return protocol.ExitRefused, errors.New("the audit log has been changed")
	case verdict.Records == 0:
		fmt.Println("the audit log is empty")
	default:
		fmt.Printf("%d records, intact; the last one's hash is %s\n", verdict.Records, verdict.Hash)
	}
	return 0, nil
}
