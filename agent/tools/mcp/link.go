package mcp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"nullray/agent/app"
	"nullray/agent/internal/forward"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/jail/protocol"
	"nullray/profiles"
	"nullray/sandbox/excerpt"
)

// grace is how long a server has to end by itself, once it is told to.
const grace = 500 * time.Millisecond

var errStopped = errors.New("it was stopped")

// link is one run of a server. Its context ends with the reason why the server did.
type link struct {
	ctx   context.Context
	end   context.CancelCauseFunc
	began time.Time
	// readOnly is set if it began in a read-only mode.
	readOnly bool
	// ready is closed once the server has listed its tools, or failed to.
	ready   chan struct{}
	session *sdk.ClientSession
	// changes counts how often the server has said that its tools changed, and listed those that are known.
	changes, listed atomic.Int64
	stopping        atomic.Bool
	// A stdio server has a cell. exited is closed when its process has gone.
	cell   *capture.Client
	exited chan struct{}
	log    excerpt.Writer
}

func newLink(readOnly bool) *link {
	l := &link{began: time.Now(), readOnly: readOnly, ready: make(chan struct{})}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	return l
}

func (l *link) isReady() bool {
	select {
	case <-l.ready:
		return true
	default:
		return false
	}
}

func (l *link) transport(a *app.App, entry protocol.Server) sdk.Transport {
	if entry.HTTP {
		return &sdk.StreamableClientTransport{Endpoint: "http://" + entry.Name, MaxRetries: 2, HTTPClient: &http.Client{
			Transport: bounded{forward.Transport{Supervisor: a.Supervisor, Server: entry.Name}, entry.Name, l.end},
			CheckRedirect: func(next *http.Request, _ []*http.Request) error {
				return fmt.Errorf("it redirects to %s; give that URL in mcp.json", next.Response.Header.Get("Location"))
			},
		}}
	}
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	spec := cell.Spec{Kind: cell.MCP, Name: entry.Name}
	if l.readOnly {
		spec.Kind = cell.ReadOnlyMCP
	}
	l.cell, l.exited = capture.NewCell(a.Supervisor, spec), make(chan struct{})
	context.AfterFunc(l.ctx, func() { _, _ = stdin.Close(), replies.Close() })
	go func() {
		defer close(l.exited)
		defer l.cell.Close()
		command := cell.Command{Argv: []string{"sh", "-c", `eval "unset ` + profiles.MCPCommand + `; $` + profiles.MCPCommand + `"`}, Background: true}
		result, err := l.cell.Capture(l.ctx, command, stdin, stdout, &l.log)
		l.end(cmp.Or(err, l.describeExit(result)))
	}()
	return &sdk.IOTransport{Reader: &messages{lines: bufio.NewReader(replies), Closer: replies, others: &l.log, fail: l.end}, Writer: requests}
}

// bounded holds a body to the limit that the SDK sets only for lines and events, and names a missing sign-in.
type bounded struct {
	next http.RoundTripper
	name string
	fail func(error)
}

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if err := loginError(b.name, response); err != nil && request.Method == http.MethodPost {
		b.fail(err)
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != "text/event-stream" || response.StatusCode != http.StatusOK {
		response.Body = boundedBody{http.MaxBytesReader(nil, response.Body, maxMessage), b.fail}
	}
	return response, nil
}

type boundedBody struct {
	io.ReadCloser
	fail func(error)
}

func (b boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		b.fail(errTooLarge())
	}
	return n, err
}

// hasCell reports whether a stdio server is running.
func (l *link) hasCell() bool { return l != nil && l.isReady() && l.ctx.Err() == nil && l.cell != nil }

// guard has the cell do what it does around each command, since a server is one command
// for all its life: hide secrets that were saved anew, and undo changes to git's control files.
func (l *link) guard() (notes []string, err error) {
	if !l.hasCell() {
		return nil, nil
	}
	result, err := l.cell.Run(l.ctx, cell.Command{Argv: []string{"/bin/sh", "-c", ":"}}, cell.Stdio{})
	return result.Notes, err
}

func (l *link) describeExit(result cell.Result) error {
	const most = 600
	said := strings.TrimSpace(l.log.Take())
	said = strings.ToValidUTF8(said[max(0, len(said)-most):], "")
	if result.Cap != "" {
		said += " " + strings.Join(result.Notes, "; ")
	}
	return fmt.Errorf("it ended with status %d: %s (its cell has only the paths and hosts under \"sandbox\" in its entry)",
		result.Status, cmp.Or(strings.Join(strings.Fields(said), " "), "it said nothing"))
}

// explain gives the cause of a failure. When a process dies, its pipes break before its status comes.
func (l *link) explain(err error) error {
	if l.exited != nil && (errors.Is(err, sdk.ErrConnectionClosed) || errors.Is(err, io.ErrClosedPipe)) {
		select {
		case <-l.ctx.Done():
		case <-time.After(grace):
		}
	}
	if errors.Is(err, sdk.ErrSessionMissing) {
		l.end(errors.New("it has ended the session, as on a restart; the next call opens a new one"))
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // without the URL, which is a stand-in
	}
	return cmp.Or(context.Cause(l.ctx), err)
}

// stop ends the session, which closes a process's stdin, and then the cell.
func (l *link) stop() {
	l.stopping.Store(true)
	if l.isReady() && l.ctx.Err() == nil {
		closed := make(chan struct{})
		go func() {
			defer close(closed)
			_ = l.session.Close()
			if l.exited != nil {
				<-l.exited
			}
		}()
		select {
		case <-closed:
		case <-time.After(grace):
		}
	}
	l.end(errStopped)
}
