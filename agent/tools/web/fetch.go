package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/shorten"
	"nullray/jail/protocol"
	"nullray/profiles/extensions"
)

const (
	fetchTimeout   = 30 * time.Second
	backendTimeout = time.Minute
	maxRedirects   = 10
)

type fetcher struct {
	app      *app.App
	backends *Backends
}

type fetchArgs struct{ URL, Via string }

func (f fetcher) tool() agent.Tool {
	return agent.Tool{
		Name: "fetch_url", Rare: true, Run: agent.Typed(f.run),
		Description: "Read a web page as Markdown, from a host that the user grants. via names a fetch backend to use in place of a direct request.",
		Schema:      `{"type":"object","properties":{"url":{"type":"string"},"via":{"type":"string"}},"required":["url"]}`,
	}
}

func (f fetcher) run(ctx context.Context, args fetchArgs, _ agent.Call) (string, error) {
	address := strings.TrimSpace(args.URL)
	if address == "" {
		return "", errors.New("the argument url is missing")
	} else if first, _, _ := strings.Cut(address, "/"); !strings.HasSuffix(first, ":") {
		address = "https://" + address
	}
	if err := f.checkRules(address); err != nil {
		return "", err
	}
	defer f.app.EndCommand(ctx)
	if args.Via != "" && args.Via != "direct" {
		via, err := named(f.backends.ofKind(extensions.KindFetch), args.Via)
		if err != nil {
			return "", err
		}
		return f.through(ctx, via, address)
	}
	got, address, err := f.follow(ctx, address)
	if err != nil {
		return "", err
	}
	text, err := f.render(ctx, address, got)
	if got.status/100 == 2 {
		return text, err
	}
	failures := []string{fmt.Sprintf("%s answered HTTP %d: %s", address, got.status, shorten.Line(strings.TrimPrefix(text, address), 300))}
	if args.Via == "" && (got.status == http.StatusForbidden || got.status == http.StatusServiceUnavailable) {
		for _, via := range f.backends.ofKind(extensions.KindFetch) {
			text, err = f.through(ctx, via, address)
			if err == nil {
				return text, nil
			}
			failures = append(failures, err.Error())
		}
	}
	return "", errors.New(strings.Join(failures, "; "))
}

// follow asks about each host before the clock runs, since the user may take their time.
func (f fetcher) follow(ctx context.Context, address string) (got answer, final string, err error) {
	left := fetchTimeout
	for range maxRedirects + 1 {
		if err := f.checkRules(address); err != nil {
			return got, address, err
		}
		if _, err := protocol.AllowPage.Call(ctx, f.app.Supervisor, address); err != nil {
			return got, address, err
		}
		began := time.Now()
		got, err = get(ctx, f.app.Supervisor, protocol.FetchPage, protocol.HTTPRequest{To: address}, left)
		if err != nil {
			return got, address, fmt.Errorf("%s: %w", address, err)
		}
		location := got.header.Get("Location")
		left -= time.Since(began)
		if got.status/100 != 3 || location == "" {
			return got, address, nil
		}
		next, err := url.Parse(address)
		if err == nil {
			next, err = next.Parse(location)
		}
		if err != nil {
			return got, address, fmt.Errorf("%s redirects to %.200q, which is no URL", address, location)
		}
		address = next.String()
	}
	return got, address, fmt.Errorf("%s redirects more than %d times", address, maxRedirects)
}

// through has a backend get the page. If that ends on a host with no grant, the page is not shown.
func (f fetcher) through(ctx context.Context, via extensions.Reading, address string) (string, error) {
	if _, err := protocol.AllowPage.Call(ctx, f.app.Supervisor, address); err != nil {
		return "", err
	}
	got, err := f.backends.ask(ctx, via.ID, extensions.Query{URL: address}, backendTimeout)
	if path := cmp.Or(via.Map.Content, via.ResultsPath); err == nil && path != "" {
		content := gjson.GetBytes(got.body, path)
		address = cmp.Or(gjson.GetBytes(got.body, via.Map.URL).Str, address)
		_, err = protocol.AllowPage.Call(ctx, f.app.Supervisor, address)
		if err == nil && content.Type != gjson.String {
			err = fmt.Errorf("its answer has no text at %q: %s", path, shorten.Line(string(got.body), 200))
		}
		kind, _, _ := strings.Cut(http.DetectContentType([]byte(content.Str)), ";")
		got = answer{body: []byte(content.Str), header: http.Header{"Content-Type": {kind + "; charset=utf-8"}}}
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", via.ID, err)
	}
	text, err := f.render(ctx, address, got)
	return text + "\n\n[via " + via.ID + "]", err
}

func (f fetcher) render(ctx context.Context, address string, got answer) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	text, err := convert.Call(ctx, f.app.Cell(), page{address, got.header.Get("Content-Type"), got.body, got.cut})
	if err != nil {
		return "", fmt.Errorf("%s: %w", address, err)
	}
	return address + "\n\n" + text, nil
}

func (f fetcher) checkRules(address string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil //nolint:nilerr // the supervisor refuses it, and says why
	}
	if err := f.app.Policy().CheckFetch(parsed.Hostname()); err != nil {
		f.app.Refused("fetch_url", address, err.Error())
		return fmt.Errorf("denied: %w", err)
	}
	return nil
}
