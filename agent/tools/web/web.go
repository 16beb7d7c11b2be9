// Package web is web_search and fetch_url. The supervisor makes the requests and adds
// the keys. What comes back is read here, and a page in a cell.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/forward"
	"nullray/agent/internal/shorten"
	"nullray/agent/model"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/extensions"
	"nullray/profiles/setting"
)

const (
	maxBody     = 5 << 20
	defaultPark = time.Minute
	maxPark     = 24 * time.Hour
)

// Backends is what an App shares with its subagents.
type Backends struct {
	app        *app.App
	supervisor *wire.Conn

	mu        sync.Mutex
	ready     []extensions.Reading
	parked    map[string]time.Time
	templates map[string]openSearchURL
	turn      int // of the rotation
}

// New knows of no backend until Load.
func New(a *app.App) *Backends {
	return &Backends{app: a, supervisor: a.Supervisor, parked: map[string]time.Time{}, templates: map[string]openSearchURL{}}
}

// Load asks the supervisor which backends are ready.
func (b *Backends) Load(ctx context.Context) error {
	list, err := protocol.ListBackends.Call(ctx, b.supervisor, wire.None{})
	for _, note := range list.Notes {
		b.app.Notice("%s", note)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ready = list.Ready
	return err
}

// FetchTool is fetch_url, which runs in the cell of a.
func (b *Backends) FetchTool(a *app.App) agent.Tool { return fetcher{a, b}.tool() }

// SearchTools has web_search while a backend is ready.
func (b *Backends) SearchTools() []agent.Tool {
	if ready := b.ofKind(extensions.KindSearch); len(ready) > 0 {
		return []agent.Tool{searcher{b, setting.SearchBackend.In(b.app.Settings())}.tool(ready)}
	}
	return nil
}

func (b *Backends) ofKind(kind string) []extensions.Reading {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.ready), func(r extensions.Reading) bool { return r.Kind != kind })
}

func named(among []extensions.Reading, id string) (extensions.Reading, error) {
	var ids []string
	for _, r := range among {
		ids = append(ids, r.ID)
		if strings.EqualFold(r.ID, strings.TrimSpace(id)) {
			return r, nil
		}
	}
	return extensions.Reading{}, fmt.Errorf("%q is not among the backends that the user has configured: %v", id, ids)
}

// answer is a response, read whole.
type answer struct {
	status int
	header http.Header
	body   []byte
	cut    bool // at maxBody
}

func get(ctx context.Context, supervisor wire.Caller, method protocol.Forward, request protocol.HTTPRequest, limit time.Duration) (answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no whole answer came within %s", limit.Round(time.Second)))
	defer cancel()
	response, err := forward.Do(ctx, supervisor, method, request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	return answer{response.StatusCode, response.Header, body[:min(len(body), maxBody)], len(body) > maxBody}, err
}

// ask puts a query to a backend, unless that has asked to be left alone.
func (b *Backends) ask(ctx context.Context, id string, query extensions.Query, limit time.Duration) (answer, error) {
	b.mu.Lock()
	wait := time.Until(b.parked[id])
	b.mu.Unlock()
	if wait > 0 {
		return answer{}, rateLimited(wait)
	}
	body, err := msgpack.Marshal(query)
	if err != nil {
		return answer{}, err
	}
	got, err := get(ctx, b.supervisor, protocol.ForwardToBackend, protocol.HTTPRequest{To: id, Body: body}, limit)
	switch after := model.RetryAfter(got.header, time.Now()); {
	case err != nil:
	case got.status == http.StatusTooManyRequests, got.status >= http.StatusBadRequest && after != nil:
		wait = defaultPark
		if after != nil {
			wait = min(*after, maxPark)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.parked[id], err = time.Now().Add(wait), rateLimited(wait)
	case got.status/100 == 3:
		err = fmt.Errorf("it redirects to %s, and its key goes to one URL; the user can correct that", got.header.Get("Location"))
	case got.status/100 != 2:
		err = fmt.Errorf("HTTP %d: %s", got.status, shorten.Line(stripMarkup(string(got.body)), 200))
	case got.cut:
		err = errors.New("its answer is over 5 MiB")
	}
	return got, err
}

func rateLimited(wait time.Duration) error {
	return fmt.Errorf("it is rate-limited for another %s", wait.Round(time.Second))
}
