package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/extensions"
	"nullray/profiles/setting"
)

func (r *run) backends() (extensions.Backends, []string, error) {
	all, err := extensions.BuiltinBackends()
	if err != nil {
		return nil, nil, err
	}
	return all, r.readPair(protocol.ProjectSearch, true, all.Add), nil
}

func (r *run) listBackends(context.Context, wire.None) (list protocol.Backends, err error) {
	all, notes, err := r.backends()
	ids := slices.Sorted(maps.Keys(all))
	for _, id := range ids {
		if all[id].Fault(r.settings()) == nil {
			list.Ready = append(list.Ready, all[id].Reading)
			r.keepFromCells(all[id].Keys())
		}
	}
	for _, id := range setting.SearchBackend.In(r.settings()) {
		if backend, known := all[id]; !known && id != setting.AutoBackend {
			notes = append(notes, fmt.Sprintf("%s: %q is not a backend%s", setting.SearchBackend.Name, id, setting.DidYouMean(id, ids)))
		} else if fault := backend.Fault(r.settings()); known && fault != nil && setting.Search.In(r.settings()) {
			notes = append(notes, fmt.Sprintf("the search backend %s is not used: %v", id, fault))
		}
	}
	if setting.CheckOnline(r.settings()) != nil {
		list.Ready = nil
	}
	list.Notes = notes
	return list, err
}

func (r *run) routeToBackend(request protocol.HTTPRequest) (*http.Request, []string, error) {
	if err := setting.CheckOnline(r.settings()); err != nil {
		return nil, nil, err
	}
	all, _, err := r.backends()
	backend, known := all[request.To]
	if err != nil || !known {
		return nil, nil, fmt.Errorf("there is no backend %q", request.To)
	}
	query, err := wire.Decode[extensions.Query](request.Body)
	err = errors.Join(err, backend.Fault(r.settings()))
	if err == nil {
		err = r.reconfirm(context.Background(), "the search backend "+request.To)
	}
	if err == nil && backend.Kind == extensions.KindFetch {
		// Another's browser is no way round the grants.
		err = r.allowDownloads(query.URL)
	}
	if err != nil {
		return nil, nil, err
	}
	r.log.Record(audit.Event{Kind: audit.Search, Outcome: audit.Allowed, Subject: cmp.Or(query.Text, query.URL), By: request.To})
	return backend.Request(r.settings(), query)
}

// allowPage judges a URL's host as it would a command's connection, and may ask the user.
// The proxy has the request itself judged.
func (r *run) allowPage(ctx context.Context, address string) (wire.None, error) {
	_, err := r.rulesForPage(ctx, address)
	return wire.None{}, err
}

// allowDownloads is for a page that a backend fetches, which may go on to any path.
func (r *run) allowDownloads(address string) error {
	rules, err := r.rulesForPage(context.Background(), address)
	anyPath := setting.Request{Method: setting.Download}
	if len(rules) > 0 && !slices.ContainsFunc(rules, func(rule setting.HostGrant) bool { return rule.Admits(anyPath) }) {
		return fmt.Errorf("a backend cannot be held to the grant %s", rules[0].Rule)
	}
	return err
}

func (r *run) rulesForPage(ctx context.Context, address string) ([]setting.HostGrant, error) {
	page, err := url.Parse(address)
	// Browsers read a backslash as a slash, and so might see another host.
	if err != nil || !extensions.IsWebURL(page) || page.User != nil || strings.Contains(address, `\`) {
		return nil, fmt.Errorf("%.200q is not a plain http or https URL", address)
	}
	to, err := protocol.DestinationOf(page)
	if err != nil {
		return nil, err
	}
	return r.firewall.Check(ctx, to)
}

// fetchPage passes the call on to a proxy, which reaches only the granted hosts and reads what they send.
func (r *run) fetchPage(ctx context.Context, page protocol.HTTPRequest, pipe wire.Files) (protocol.Failure, wire.Files, error) {
	defer pipe.Close()
	failure, err := protocol.FetchPage.CallWith(ctx, r.pages, page, pipe)
	return failure, nil, err
}
