package setting

// Kind is what a command line has nullray do.
type Kind int

// The kinds of run. The last two are conversations, which reviews and hunts are too.
const (
	KindSubcommand Kind = iota // exec, ticket, log, trust or undo
	KindDocument               // --help, --version, --man or --completions
	KindDoctor
	KindSelfTest
	KindSessions
	KindListSkills
	KindListModels
	KindREPL
	KindPrint
)

// Invocation is what decides a run besides its settings.
type Invocation struct {
	Subcommand bool
	PipedInput bool // stdin is no terminal
}

// Run is what the settings come to.
type Run struct {
	// Settings have all that the given ones imply.
	Settings *Settings
	Kind     Kind
	Mode     string
	// Writable says that the workspace is writable, or that the user can make it so in the REPL.
	Writable bool
	// Notices are lines for stderr.
	Notices []string
}

// Resolve turns settings into a run, or refuses those that do not go together. It reads
// nothing but its arguments, and leaves them as they are.
func Resolve(given *Settings, how Invocation) (Run, error) {
	s := given.clone()
	s.takePermittedDefaults()
	if err := s.implyPlans(); err != nil {
		return Run{}, err
	}
	s.implyAuto()
	if VerifyRequired.In(s) && !Verify.In(s).On {
		s.offer(Verify.Key(), "1", Flag)
	}
	// After the two above, since the mode that they imply decides what sampling means.
	if err := s.implySubagents(); err != nil {
		return Run{}, err
	}
	if kind, isTask := taskOf(s, how); isTask {
		return Run{Settings: s, Kind: kind, Mode: ModeIn(s), Writable: !StartsReadOnly(s)}, s.checkBounds()
	}
	return s.resolveConversation(how)
}

// taskOf gives the kind of a run in which no model is asked anything.
func taskOf(s *Settings, how Invocation) (_ Kind, isTask bool) {
	switch {
	case Help.In(s), Version.In(s), Manual.In(s), s.Has(Completions.Entry):
		return KindDocument, true
	case how.Subcommand:
		return KindSubcommand, true
	case Doctor.In(s):
		return KindDoctor, true
	case SelfTest.In(s):
		return KindSelfTest, true
	case ManagesSessions(s):
		return KindSessions, true
	case ListSkills.In(s):
		return KindListSkills, true
	case ListModels.In(s):
		return KindListModels, true
	}
	return 0, false
}

func (s *Settings) resolveConversation(how Invocation) (Run, error) {
	run := Run{Settings: s, Kind: KindREPL}
	if err := s.implyReview(); err != nil {
		return Run{}, err
	}
	// Before a hunt shuts things, which no policy need permit.
	if err := s.checkBounds(); err != nil {
		return Run{}, err
	}
	if Hunting(s) {
		run.Notices = s.withdrawGrants()
	}
	if len(s.Args) > 0 && how.PipedInput {
		// What is piped to a prompt is more of that prompt, and must not be read as commands.
		s.offer(Print.Key(), "1", Flag)
	}
	if Print.In(s) {
		run.Kind = KindPrint
	}
	run.Mode = ModeIn(s)
	// In the REPL the user can change the mode; under --print and in a hunt nobody can.
	run.Writable = !Hunting(s) && (run.Kind == KindREPL || !StartsReadOnly(s))
	return run, s.needs(Print.In(s), "--print",
		OutputFormat.Entry, PrintTimeout.Entry, PrintStrict.Entry, PrintStream.Entry, Trace.Entry, PrintUsage.Entry, VerifyRequired.Entry)
}

// ModeIn is the mode that the user chose, or else the default for this kind of run.
func ModeIn(s *Settings) string {
	switch {
	case s.Has(Mode.Entry):
		return Mode.In(s)
	case Print.In(s):
		return ModeAsk
	}
	return ModeEdit
}

// IsReadOnlyMode reports whether the mode of that name changes nothing.
func IsReadOnlyMode(name string) bool {
	return name == ModeAsk || name == ModePlan || name == ModeReview
}

// StartsReadOnly reports whether the mode or the gate rules out every change.
func StartsReadOnly(s *Settings) bool {
	return IsReadOnlyMode(ModeIn(s)) || s.Has(Gate.Entry) && Gate.In(s) == 0
}
