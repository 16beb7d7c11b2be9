package conversation

import (
	"context"
	"slices"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/context/artifact"
	"nullray/agent/context/compact"
	"nullray/agent/context/instructions"
	"nullray/agent/context/media"
	"nullray/agent/context/memory"
	"nullray/agent/context/prompt"
	"nullray/agent/context/skills"
	"nullray/agent/store/checkpoint/rewind"
	"nullray/agent/store/runlog"
	"nullray/agent/store/session"
	"nullray/agent/tools/access"
	"nullray/agent/tools/files"
	"nullray/agent/tools/mcp"
	"nullray/agent/tools/question"
	"nullray/agent/tools/rag"
	"nullray/agent/tools/repomap"
	"nullray/agent/tools/shell"
	"nullray/agent/tools/todo"
	"nullray/agent/tools/vcs"
	"nullray/agent/tools/web"
	"nullray/agent/ui/controls"
	"nullray/agent/ui/providers"
	"nullray/agent/workflow/auto"
	"nullray/agent/workflow/hooks"
	"nullray/agent/workflow/plan"
	"nullray/agent/workflow/repetition"
	"nullray/agent/workflow/review"
	"nullray/agent/workflow/subagents"
	"nullray/agent/workflow/verify"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// conversation is an App with its features. Each kind below makes those that its turn uses.
type conversation struct {
	*app.App
	request agent.Requester

	// Every kind has these.
	files       *files.Kit
	shell       *shell.Shell
	repetition  *repetition.Watch
	attachments *media.Attachments

	// The user's conversation shares these with its subagents.
	artifacts *artifact.Store
	logs      *runlog.Logs
	servers   *mcp.Hub
	web       *web.Backends
	skills    *skills.Library

	compactor    *compact.Compactor
	hooks        *hooks.Hooks
	denials      *access.Denials
	plainOffer   *access.PlainOffer
	portOffer    *access.PortOffer
	prompt       *prompt.Sections
	instructions *instructions.Library
	repository   *vcs.Repository
	memory       *memory.Memory
	todo         *todo.List
	verifier     *verify.Verifier
	planner      *plan.Planner

	// Only a conversation with the user has these.
	session     *session.Live
	checkpoints *rewind.Checkpoints
	subagents   *subagents.Coordinator
	pilot       *auto.Pilot
	reviewer    *review.Reviewer

	edited  func(path string) // in a subagent
	judging *review.Brief     // in a judge
}

func newConversation(a *app.App, openLog shell.TaskLog) *conversation {
	return &conversation{App: a, files: files.New(a), shell: shell.New(a.Cell, openLog), repetition: repetition.New(a), attachments: &media.Attachments{}}
}

// forUser makes the conversation of the REPL and of print mode.
func forUser(a *app.App) (c *conversation, err error) {
	logs := runlog.New(a)
	c = newConversation(a, logs.OpenTask)
	c.artifacts, c.logs, c.servers, c.web, c.skills = artifact.NewStore(a), logs, mcp.New(a), web.New(a), skills.New(a)
	c.hooks, err = hooks.New(a)
	if err != nil {
		return nil, err
	}
	c.addWorkFeatures(nil)
	c.instructions = instructions.New(a)
	c.session = session.NewLive(a)
	c.checkpoints, err = rewind.New(a, c.session, func(ctx context.Context) bool { return access.HasProcesses(ctx, a.EditCell) })
	if err != nil {
		return nil, err
	}
	c.subagents = subagents.New(c.forCoordinator(""), c.equipSubagent)
	c.pilot = auto.New(a, c.todo, c.repository.Pulls)
	c.reviewer = review.New(a, equipJudge)
	switcher, custom := providers.NewSwitcher(a), skills.ReadCustom(a)

	a.Parts = app.Parts{
		Turn: c.userTurn, Call: c.workCall, Checkpoints: c.checkpoints, Settle: c.hooks.Settle,
		Tools:     c.workTools(),
		LateTools: []func() []agent.Tool{c.subagents.Tools, c.servers.Tools, c.web.SearchTools, c.skills.Tools},
		Modes:     review.AddMode(slices.Concat(app.BuiltinModes(), []app.Mode{plan.Mode()}, c.subagents.Modes()), a.Settings()),
		Commands: slices.Concat(
			controls.Commands(a, access.GivenAway(a)), access.Commands(a, c.shell), switcher.Commands(), c.session.Commands(), c.checkpoints.Commands(),
			c.compactor.Commands(), c.planner.Commands(), c.subagents.Commands(), c.reviewer.Commands(),
			[]app.Command{c.artifacts.Command(), c.hooks.Command(), c.todo.Command(a), c.pilot.Command(), c.verifier.Command(), c.servers.Command(), c.skills.Command(), c.shell.Command(a)},
			custom.Commands),
		Prompt:    []func() string{c.prompt.Role, c.instructions.Section, c.skillsSection},
		Situation: []func() string{c.prompt.Jail, c.prompt.RareTools, c.serversSection, c.hooks.Prompt, c.prompt.Place, c.repository.Prompt, c.prompt.Outset, c.planner.Section, c.pilot.Section},
		Observers: append(c.workObservers(), logs.Trace.Observe, c.session.Observe, c.checkpoints.Observe, c.planner.Observe),
		// The session is resumed before a plan is approved, since a new history ends a build.
		OnStart: []func(context.Context) error{c.hooks.Start, c.session.Start, switcher.Welcome, c.instructions.Start, c.planner.Start,
			c.subagents.Start, c.servers.Start, c.web.Load, custom.Start},
		Loaded:  []func() []string{c.instructions.Loaded, c.skills.Loaded, custom.Loaded, a.LoadedRules},
		OnTrust: []func(context.Context) error{c.hooks.Load, c.servers.Reload, c.web.Load},
		// The last checkpoint goes into the session, and the SessionEnd hooks into the audit log.
		OnClose: []func() error{c.servers.Close, c.subagents.Close, c.checkpoints.Close, c.session.Close, c.hooks.Close,
			logs.Trace.Close, c.artifacts.Close, c.shell.Close, a.Audit.Flush},
	}
	return c, nil
}

// equipSubagent is called on the user's conversation.
func (c *conversation) equipSubagent(a *app.App, role string, edited func(path string)) subagents.Conversation {
	s := newConversation(a, c.logs.OpenTask)
	s.artifacts, s.servers, s.web, s.skills, s.hooks, s.edited = c.artifacts, c.servers, c.web, c.skills, c.hooks.For(a), edited
	s.addWorkFeatures(c.verifier)
	s.instructions = c.instructions.For(a)
	log := c.logs.Subagent(a)

	a.Parts = app.Parts{
		Turn: s.subagentTurn, Call: s.workCall, Settle: s.hooks.Settle,
		Tools:     s.workTools(),
		LateTools: []func() []agent.Tool{c.servers.Tools, c.web.SearchTools, c.skills.Tools},
		Modes:     review.AddMode(append(app.BuiltinModes(), plan.Mode()), a.Settings()),
		Prompt:    []func() string{s.prompt.Role, s.instructions.Section, s.skillsSection, func() string { return role }},
		Situation: []func() string{s.prompt.Jail, s.prompt.RareTools, s.serversSection, s.prompt.Place, s.repository.Prompt, s.planner.Section},
		Observers: append(s.workObservers(), log.Observe),
		OnClose:   []func() error{s.hooks.Close, log.Close, s.shell.Close},
	}
	return s.forCoordinator(log.Path())
}

// addWorkFeatures makes what the user's conversation and a subagent each have for themselves.
func (c *conversation) addWorkFeatures(parent *verify.Verifier) {
	c.request = c.workRequest
	c.compactor = compact.New(c.App, c.artifacts)
	c.denials = access.NewDenials(c.App)
	c.plainOffer = &access.PlainOffer{App: c.App}
	c.portOffer = &access.PortOffer{App: c.App}
	c.prompt = prompt.New(c.App)
	c.repository = vcs.New(c.App)
	c.memory = memory.New(c.App)
	c.todo = &todo.List{}
	c.verifier = verify.New(c.App, c.artifacts, parent)
	c.planner = plan.New(c.App, c.todo, c.verifier)
}

func (c *conversation) workTools() []agent.Tool {
	a := c.App
	return slices.Concat(c.files.Tools(), []agent.Tool{c.shell.Tool()}, c.artifacts.Tools(), access.Tools(a), prompt.CatalogTools(a), c.repository.Tools(),
		[]agent.Tool{repomap.Tool(a)}, rag.Tools(a), c.memory.Tools(), []agent.Tool{question.Tool(a), c.todo.Tool(a), c.web.FetchTool(a)})
}

func (c *conversation) workObservers() []func(agent.Event) {
	return []func(agent.Event){c.files.Observe, c.compactor.Observe, c.hooks.Observe, c.memory.Observe, c.todo.Observe, c.repetition.Observe}
}

func (c *conversation) skillsSection() string { return c.skills.Section(c.App) }

func (c *conversation) serversSection() string { return c.servers.Instructions(c.App) }

func (c *conversation) forCoordinator(log string) subagents.Conversation {
	return subagents.Conversation{App: c.App, Todo: c.todo, Planner: c.planner, Verifier: c.verifier, Attachments: c.attachments, Log: log}
}

// amend completes print mode's report. Where two give a reason, the later knows more.
func (c *conversation) amend(report *app.Report) {
	c.planner.Amend(report)
	c.pilot.Amend(report)
	c.verifier.Amend(report)
	c.reviewer.Amend(report)
	c.subagents.Amend(report)
	c.checkpoints.Amend(report)
}

// forReview makes the conversation of --review and --hunt. It takes no instructions, skills,
// hooks or servers from the workspace.
func forReview(a *app.App) *conversation {
	c := newConversation(a, nil)
	c.request = c.reviewRequest
	c.compactor = compact.New(a, nil)
	c.session = session.NewLive(a)
	c.reviewer = review.New(a, equipJudge)
	switcher := providers.NewSwitcher(a)

	givenAway := func(context.Context) ([]string, error) {
		return sandbox.DescribeGaps(sandbox.GivenAway, a.Sandbox.Given), nil
	}
	a.Parts = app.Parts{
		Turn: c.reviewTurn, Call: a.RunPermitted,
		Tools:     append(c.files.Tools(), c.shell.Tool()),
		Modes:     review.AddMode(app.BuiltinModes(), a.Settings()),
		Commands:  slices.Concat(controls.Commands(a, givenAway), switcher.Commands(), c.session.Commands(), c.compactor.Commands(), c.reviewer.Commands()),
		Observers: []func(agent.Event){c.files.Observe, c.compactor.Observe, c.session.Observe, c.repetition.Observe},
		OnStart:   []func(context.Context) error{c.session.Start, switcher.Welcome},
		OnClose:   []func() error{c.session.Close, c.shell.Close, a.Audit.Flush},
	}
	return c
}

// equipJudge gives the tools that read, and the shell of a reviewer or of a hunt's oracle.
func equipJudge(a *app.App, brief review.Brief) {
	c := newConversation(a, nil)
	c.request, c.judging = c.ask, &brief

	a.Parts = app.Parts{
		Turn: c.judgeTurn, Call: a.RunPermitted,
		Tools:     c.files.Readers(),
		OnClose:   []func() error{c.shell.Close},
		Modes:     []app.Mode{{Name: setting.ModeReview, ReadOnly: !brief.Runs, Commands: brief.Commands, Prompt: brief.System}},
		Observers: []func(agent.Event){c.files.Observe, c.repetition.Observe},
	}
	for i, tool := range a.Tools {
		if tool.Name == "read_file" && brief.ReadFile != nil {
			a.Tools[i] = brief.ReadFile(tool)
		}
	}
	a.Tools = append(a.Tools, brief.Tools...)
	if brief.Commands {
		a.Tools = append(a.Tools, c.shell.Tool())
	}
}
