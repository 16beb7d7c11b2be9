package repl

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"nullray/sandbox/procs"
	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

// job is nullray as the one job of an interactive shell.
type job struct {
	*user
	term *terminal.Terminal
}

func (j job) supervisor() int {
	var children []int
	j.term.Until("the job", func() bool { children = procs.Children(j.term.Cmd.Process.Pid); return len(children) > 0 })
	return children[0]
}

// isStopped holds when no thread of the job could still take what is typed for the shell.
func (j job) isStopped() bool {
	leader := j.supervisor()
	for _, pid := range append(procs.Children(leader), leader) {
		for _, id := range procs.Numbered(pid, "task") {
			if thread, _ := procs.Stat(id); thread.Group == leader && thread.State != 'T' && thread.State != 't' {
				return false
			}
		}
	}
	return j.term.Termios().Lflag&syscall.ICANON != 0
}

func (j job) awaitStop() {
	j.term.Until("the job to stop", j.isStopped)
	// The shell sends SIGCONT with a kill only to a job that it has seen stop.
	seen := strings.Count(j.term.Text(), "seen0")
	j.term.Line("until jobs -s | grep -q .; do :; done; echo seen$?")
	j.term.Until("the shell to see it", func() bool { return strings.Count(j.term.Text(), "seen0") > seen })
}

func (j job) ctrlZ()       { j.term.Send(terminal.CtrlZ); j.awaitStop() }
func (j job) stopOutside() { _ = syscall.Kill(-j.supervisor(), syscall.SIGTSTP); j.awaitStop() }

func (j job) awaitCommand() {
	j.term.Until("the command", func() bool { return j.exists("started") })
}

func TestAStoppedJobCanBeKilled(t *testing.T) {
	const command, edit = "touch started; exec sleep 600", "--mode edit --perms allow "
	t.Parallel()
	for name, c := range map[string]struct {
		before, args string
		stop         func(job)
	}{
		"at the prompt": {stop: func(j job) { j.term.Idle(); j.ctrlZ() }},
		"after bg": {stop: func(j job) {
			j.term.Idle()
			j.ctrlZ()
			j.term.Line("bg; echo went$?")
			j.term.Expect("went0")
			j.awaitStop()
		}},
		"from outside":         {before: "NULLRAY_ALT_SCREEN=1", stop: func(j job) { j.term.Idle(); j.stopOutside() }},
		"started behind":       {args: "&", stop: job.awaitStop},
		"in a turn":            {args: edit + "go", stop: func(j job) { j.awaitCommand(); j.ctrlZ() }},
		"on a dumb terminal":   {before: "TERM=dumb", args: edit + "go", stop: func(j job) { j.awaitCommand(); j.ctrlZ() }},
		"in print mode":        {args: edit + "--print go", stop: func(j job) { j.awaitCommand(); j.ctrlZ() }},
		"in exec":              {args: "exec -- sh -c '" + command + "'", stop: func(j job) { j.awaitCommand(); j.stopOutside() }},
		"in exec without keys": {args: "exec -- sh -c '" + command + "' </dev/null", stop: func(j job) { j.awaitCommand(); j.ctrlZ() }},
		"at the supervisor's prompt": {stop: func(j job) {
			j.Write(j.Dir+"/notes/a.txt", "")
			j.term.Idle()
			j.term.Line("/grant ro " + j.Dir + "/notes")
			j.term.Expect("[n] no")
			j.stopOutside()
		}},
	} {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
			t.Run(name+"/"+signal.String(), func(t *testing.T) {
				u := newUser(t, scripted.Reply{Calls: []scripted.Call{{Name: "run_shell", Arguments: `{"command":"` + command + `"}`}}})
				shell := exec.Command("bash", "--norc", "--noediting", "-i")
				u.Env = append(u.Env, "PS1=shell$ ")
				shell.Dir, shell.Env = u.Workspace, u.Env
				j := job{u, terminal.Start(t, shell)}
				j.term.Line(c.before + " " + harness.Binary(t) + " " + c.args)
				c.stop(j)
				pid := j.supervisor()
				j.term.Line(fmt.Sprintf("kill -%d %%1", signal))
				j.term.Until("the job to end", func() bool { return syscall.Kill(pid, 0) != nil })
				j.term.Line(fmt.Sprintf("wait %d; echo status $?.", pid))
				status := 128 + signal
				if strings.Contains(c.args, "--print") {
					status = 130 // whatever interrupts it
				}
				// A job that ends before the next prompt is reported there, and wait no longer knows it.
				reported := regexp.MustCompile(fmt.Sprintf(`(status|Exit) %d\b`, status))
				j.term.Until(reported.String(), func() bool { return reported.MatchString(j.term.Text()) })
				equal(t, j.term.Restored(), true)
			})
		}
	}
}
