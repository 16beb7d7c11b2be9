package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"nullray/agent/tools/web"
	"nullray/jail/egress"
	"nullray/jail/gateway"
	"nullray/jail/trust"
	"nullray/jail/wire"
	"nullray/profiles"
)

func (l *launch) serveWeb(mux wire.Mux) {
	web.List.Handle(mux, l.listBackends)
	web.Allow.Handle(mux, func(ctx context.Context, address string) (wire.None, error) {
		return wire.None{}, l.allowPage(ctx, address)
	})
	l.gateway.Add(web.BackendRoute, l.routeToBackend)
	l.gateway.AddVia(web.PageRoute, routeToPage, l.gate.Transport())
}

func (l *launch) backends() (profiles.Backends, []string, error) {
	all, err := profiles.BuiltinBackends()
	if err != nil {
		return nil, nil, err
	}
	return all, l.readPair(trust.Search, true, all.Add), nil
}

// keepFromCells covers the keys of a project's backends, which count from when it is trusted.
func (l *launch) keepFromCells(names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := *l.current
	changed.KeepFromCells(names...)
	l.current = &changed
}

func (l *launch) listBackends(context.Context, wire.None) (list web.Listing, err error) {
	all, notes, err := l.backends()
	ids := slices.Sorted(maps.Keys(all))
	for _, id := range ids {
		if all[id].Fault(l.settings()) == nil {
			list.Ready = append(list.Ready, all[id].Reading)
			l.keepFromCells(all[id].Keys())
		}
	}
	for _, id := range profiles.SearchBackend.In(l.settings()) {
		if backend, known := all[id]; !known && id != profiles.AutoBackend {
			notes = append(notes, fmt.Sprintf("%s: %q is not a backend%s", profiles.SearchBackend.Name, id, profiles.DidYouMean(id, ids)))
		} else if fault := backend.Fault(l.settings()); known && fault != nil && profiles.Search.In(l.settings()) {
			notes = append(notes, fmt.Sprintf("the search backend %s is not used: %v", id, fault))
		}
	}
	if profiles.CheckOnline(l.settings()) != nil {
		list.Ready = nil
	}
	list.Notes = notes
	return list, err
}

func (l *launch) routeToBackend(id string, request gateway.Request) (*http.Request, []string, error) {
	if err := profiles.CheckOnline(l.settings()); err != nil {
		return nil, nil, err
	}
	all, _, err := l.backends()
	backend, known := all[id]
	if err != nil || !known {
		return nil, nil, fmt.Errorf("there is no backend %q", id)
	}
	query, err := wire.Decode[profiles.Query](request.Body)
	if err = errors.Join(err, backend.Fault(l.settings())); err == nil && backend.Kind == profiles.KindFetch {
		// Another's browser is no way round the grants.
		err = l.allowPage(context.Background(), query.URL)
	}
	if err != nil {
		return nil, nil, err
	}
	return backend.Request(l.settings(), query)
}

// allowPage judges a URL as it would a command's connection, and may ask the user.
func (l *launch) allowPage(ctx context.Context, address string) error {
	page, err := url.Parse(address)
	// Browsers read a backslash as a slash, and so might see another host.
	if err != nil || !profiles.IsWebURL(page) || page.User != nil || strings.Contains(address, `\`) {
		return fmt.Errorf("%.200q is not a plain http or https URL", address)
	}
	to, err := egress.DestinationOf(page)
	if err != nil {
		return err
	}
	return l.gate.Check(ctx, to)
}

// routeToPage adds no key. Its transport reaches only the granted hosts.
func routeToPage(address string, _ gateway.Request) (*http.Request, []string, error) {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header = http.Header{
		"User-Agent": {"nullray/" + version}, "Accept-Encoding": {"gzip"},
		"Accept": {"text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5"},
	}
	return request, nil, nil
}
