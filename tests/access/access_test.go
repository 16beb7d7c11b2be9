// Package access tests the ways out of the jail through the built binary.
package access

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
	"nullray/tests/terminal"
)

func TestScripts(t *testing.T) { scripted.RunScripts(t) }

// site is a user's home, and how nullray is started there.
type site struct {
	*harness.Home
	t *testing.T
	// wrapper is put before nullray's argv.
	wrapper []string
	binary  string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{Home: harness.NewHome(t), t: t, binary: harness.Binary(t)}
}

func inBothSetUps(t *testing.T, test func(*testing.T, *site)) {
	harness.InBothSetUps(t, func(t *testing.T, setUp string) {
		s := newSite(t)
		s.set(setUp)
		test(t, s)
	})
}

func (s *site) set(variables ...string) { s.Env = append(s.Env, variables...) }

func (s *site) program(argv ...string) *exec.Cmd {
	cmd := s.Command()
	cmd.Args = slices.Concat(s.wrapper, argv)
	cmd.Path, cmd.Err = exec.LookPath(cmd.Args[0])
	cmd.Env = slices.Clone(cmd.Env)
	return cmd
}

func (s *site) nullray(args ...string) *exec.Cmd {
	return s.program(append([]string{s.binary}, args...)...)
}

// output runs a command that must succeed, and gives stdout and stderr.
func (s *site) output(cmd *exec.Cmd) string {
	s.t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func (s *site) run(args ...string) string {
	s.t.Helper()
	return s.output(s.nullray(args...))
}

// shell runs a line in a cell. It may fail.
func (s *site) shell(line string) string {
	s.t.Helper()
	return s.run("exec", "--", "bash", "-c", line+"\ntrue")
}

var printArgs = []string{"--print", "--mode", "edit", "--perms", "yolo", "go"}

// withModel points a command at a model that gives the replies and then says "done".
func (s *site) withModel(cmd *exec.Cmd, replies ...scripted.Reply) *scripted.Server {
	model := scripted.New(s.t, append(replies, scripted.Say("done"))...)
	cmd.Env = append(cmd.Env, model.Env(scripted.Chat)...)
	return model
}

// headless gives what the model was told after each of its replies.
func (s *site) headless(replies ...scripted.Reply) []string {
	s.t.Helper()
	cmd := s.nullray(printArgs...)
	model := s.withModel(cmd, replies...)
	s.output(cmd)
	return told(model)
}

func told(model *scripted.Server) (news []string) {
	for _, request := range model.Requests()[1:] {
		news = append(news, request.News())
	}
	return news
}

// session is a REPL on a terminal, in yolo mode, which no prompt here may depend on.
type session struct {
	*terminal.Terminal
	t      *testing.T
	model  *scripted.Server
	ending string // the model's last words in this turn
	read   int    // how much of the output has been matched
}

func (s *site) repl() *session {
	return s.replOf(s.nullray("--perms", "yolo", "--no-splash"), scripted.New(s.t))
}

func (s *site) replOf(cmd *exec.Cmd, model *scripted.Server) *session {
	cmd.Env = append(cmd.Env, model.Env(scripted.Chat)...)
	term := &session{Terminal: terminal.Start(s.t, cmd), t: s.t, model: model}
	term.Idle()
	return term
}

// await waits for text after all that was awaited before, and gives what came in between.
func (s *session) await(text string) (between string) {
	s.t.Helper()
	s.Until(text, func() (found bool) {
		between, _, found = strings.Cut(s.Raw()[s.read:], text)
		return found
	})
	s.read += len(between) + len(text)
	return between
}

// reply answers one of the supervisor's questions, and gives what led up to it.
func (s *session) reply(answer string) string {
	s.t.Helper()
	question := s.await("[n] no: ")
	s.Line(answer)
	return question
}

func (s *session) begin(reply scripted.Reply) {
	s.ending = fmt.Sprintf("turn-%d-over", len(s.model.Requests())) // the REPL may draw an earlier one again
	s.model.Queue(reply, scripted.Say(s.ending))
	s.Line("go")
}

// finish waits for the end of a turn, and gives the tool's result.
func (s *session) finish() string {
	s.t.Helper()
	s.await(s.ending)
	s.Idle()
	requests := s.model.Requests()
	return requests[len(requests)-1].News()
}

func (s *session) shell(line string) string {
	s.t.Helper()
	s.begin(scripted.Shell(line))
	return s.finish()
}

// confirm types a slash command, says yes and waits for its output. It gives the question.
func (s *session) confirm(command, output string) string {
	s.t.Helper()
	s.Line(command)
	question := s.reply("y")
	s.await(output)
	s.Idle()
	return question
}

func (s *session) quit() {
	s.t.Helper()
	if s.Line("/quit"); s.Wait() != 0 || !s.Restored() {
		s.t.Errorf("the REPL did not end cleanly:\n%s", s.Text())
	}
}

var expect = setups.Contains

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
