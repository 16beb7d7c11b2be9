package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/match"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

// server is an entry of mcp.json. The model is only ever told of its pinned tools.
type server struct {
	protocol.Server
	app *app.App
	// checking is held while the pin is compared, and the user asked.
	checking sync.Mutex

	mu       sync.Mutex
	link     *link // nil until it is started
	pinRead  bool
	pinned   *toolList // nil before its first use
	live     *toolList
	declined *toolList
	tools    []agent.Tool // of pinned
	waited   bool
}

func newServer(a *app.App, entry protocol.Server) *server { return &server{Server: entry, app: a} }

func (s *server) notice(format string, args ...any) {
	s.app.Notice("MCP server %s: %s", s.Name, fmt.Sprintf(format, args...))
}

// begin starts the server in the background unless it has been. With again, one that has ended is replaced.
func (s *server) begin(again bool) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil || again && s.link.ctx.Err() != nil {
		s.link, s.live = newLink(s.app.ReadOnly()), nil
		if err := s.readPin(); err != nil {
			s.link.end(err)
		}
		go s.run(s.link)
	}
	return s.link
}

func (s *server) run(l *link) {
	if err := s.connect(l); err != nil {
		l.end(l.explain(err))
	}
	if l.ctx.Err() != nil {
		s.reportEnd(l)
		close(l.ready)
		return
	}
	close(l.ready)
	// A process tells its own end, with its status.
	if err := l.session.Wait(); !l.stopping.Load() {
		l.end(l.explain(fmt.Errorf("%w: %w", sdk.ErrConnectionClosed, cmp.Or(err, io.EOF))))
	}
	s.reportEnd(l)
}

func (s *server) reportEnd(l *link) {
	if !l.stopping.Load() {
		s.notice("%v", context.Cause(l.ctx))
	}
}

func (s *server) connect(l *link) (err error) {
	if l.ctx.Err() != nil {
		return l.ctx.Err()
	}
	if limit := setting.MCPTimeout.In(s.app.Settings()); limit > 0 {
		timer := time.AfterFunc(limit, func() { l.end(fmt.Errorf("it did not start within %s (%s)", limit, setting.MCPTimeout.Name)) })
		defer timer.Stop()
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "nullray", Version: "1"}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { l.changes.Add(1) },
	})
	l.session, err = client.Connect(l.ctx, l.transport(s.app, s.Server), nil)
	if err != nil {
		return err
	}
	context.AfterFunc(l.ctx, func() { _ = l.session.Close() })
	return s.refresh(l.ctx, l)
}

// relist is refresh for a server that runs, if it has said that its tools have changed.
func (s *server) relist(ctx context.Context) error {
	l := s.current()
	if l == nil || !l.isReady() || l.ctx.Err() != nil || l.changes.Load() == l.listed.Load() {
		return nil
	}
	ctx, finish := s.limit(ctx, l)
	defer finish()
	return s.refresh(ctx, l)
}

// refresh lists the tools. The first list ever is pinned.
func (s *server) refresh(ctx context.Context, l *link) error {
	changes := l.changes.Load()
	live, err := listTools(ctx, l.session)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != l {
		return errStopped
	} else if changes < l.listed.Load() {
		return nil
	}
	if s.pinned == nil || s.pinned.Instructions == nil && live.equal(s.pinned) {
		if err := s.pin(live); err != nil {
			return err
		}
	}
	l.listed.Store(changes)
	s.live = live
	return nil
}

func (s *server) current() *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.link
}

// fitsMode is false for a server that runs with the grants of an earlier mode.
func (s *server) fitsMode() bool {
	l := s.current()
	return l == nil || l.readOnly == s.app.ReadOnly()
}

func (s *server) stop() {
	s.mu.Lock()
	l := s.link
	s.link, s.live, s.waited = nil, nil, false
	s.mu.Unlock()
	if l != nil {
		l.stop()
	}
}

// awaitTools waits once for a server with no pin, until patience after its start.
func (s *server) awaitTools(ctx context.Context, patience time.Duration) {
	s.mu.Lock()
	l, known := s.link, s.pinned != nil || s.waited
	s.waited = l != nil
	s.mu.Unlock()
	if l == nil || known || l.isReady() {
		return
	}
	select {
	case <-l.ready:
	case <-ctx.Done():
	case <-time.After(time.Until(l.began.Add(patience))):
		s.notice("it is still starting after %s (%s), so the turn goes on without it", patience, setting.MCPWait.Name)
	}
}

func (s *server) offered() []agent.Tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil || s.live != nil && s.live == s.declined {
		return nil
	}
	if !s.link.readOnly {
		return s.tools
	}
	// Only now, when its cell can change nothing, does the user's word make a tool one that reads.
	tools := slices.Clone(s.tools)
	for i := range tools {
		name := resourcesTool
		if i < len(s.pinned.Tools) {
			name = s.pinned.Tools[i].Name
		}
		if slices.ContainsFunc(s.ReadOnlyTools, func(pattern string) bool { return match.Match(name, pattern) }) {
			tools[i].Gate = agent.GateRead
		}
	}
	return tools
}

// instructions are the pinned ones.
func (s *server) instructions() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pinned.instructions()
}

// usable reports whether its tools could be called. Otherwise it does not run unasked.
func (s *server) usable() bool {
	if s.app.ReadOnly() {
		return len(s.ReadOnlyTools) > 0
	}
	return !s.app.Headless || s.app.Gate() >= agent.GateShell
}

// require fails unless the server runs, with its pinned tools.
func (s *server) require(ctx context.Context) error {
	_, err := s.await(ctx)
	if err == nil {
		err = cmp.Or(s.relist(ctx), s.checkPin(ctx))
	}
	if err != nil {
		return fmt.Errorf("the MCP server %s is required, and cannot be used: %w", s.Name, err)
	}
	return nil
}

// await gives a server that runs, starting it again if it has ended.
func (s *server) await(ctx context.Context) (*link, error) {
	if s.current() == nil && s.app.Sandbox.NeedsConsent() {
		return nil, errors.New(s.state())
	}
	if !s.fitsMode() {
		s.stop()
	}
	l := s.begin(true)
	select {
	case <-l.ready:
		return l, context.Cause(l.ctx)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// use puts one request to the server, within the time limit.
func (s *server) use(ctx context.Context, request func(context.Context, *sdk.ClientSession) (string, error)) (text string, err error) {
	l, err := s.await(ctx)
	if err == nil {
		err = cmp.Or(s.relist(ctx), s.checkPin(ctx), s.guard(l))
	}
	if err == nil {
		defer func() { _ = s.guard(l) }() // the next call fails if this did
		ctx, cancel := s.limit(ctx, l)
		defer cancel()
		text, err = request(ctx, l.session)
		if ctx.Err() != nil && err != nil {
			err = context.Cause(ctx)
		} else if err != nil {
			err = l.explain(err)
		}
	}
	if err != nil {
		return "", fmt.Errorf("MCP server %s: %w", s.Name, err)
	}
	return text, nil
}

func (s *server) guard(l *link) error {
	notes, err := l.guard()
	for _, note := range notes {
		s.notice("%s", note)
	}
	return err
}

// limit ends a request with the server, and the server with a request that is past the
// time limit or cannot be called off: it may not even be reading. The next call starts it again.
func (s *server) limit(ctx context.Context, l *link) (_ context.Context, finish func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	finished := make(chan struct{})
	var expired <-chan time.Time
	limit := setting.MCPTimeout.In(s.app.Settings())
	if limit > 0 {
		expired = time.After(limit)
	}
	go func() {
		select {
		case <-expired:
			l.end(fmt.Errorf("it gave no answer within %s (%s)", limit, setting.MCPTimeout.Name))
		case <-l.ctx.Done():
		case <-ctx.Done():
		}
		cancel(context.Cause(l.ctx))
		select {
		case <-finished:
		case <-time.After(2 * grace):
			l.end(errors.New("it does not read its requests"))
		}
	}()
	return ctx, func() { close(finished); cancel(nil) }
}
