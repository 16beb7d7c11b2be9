package supervisor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"nullray/jail/protocol"
	"nullray/jail/supervisor/egress"
	"nullray/jail/supervisor/gateway"
	"nullray/jail/wire"
	"nullray/profiles/extensions"
	"nullray/profiles/setting"
)

// A confined process speaks OAuth with an MCP server. The supervisor makes its requests, and keeps the tokens.

type logins = map[string]protocol.Login

func (r *run) logins() setting.StateFile[logins] {
	return setting.StateFile[logins]{Dirs: r.settings().Dirs, Name: "mcp-logins.json", Version: 1}
}

// loginKey binds a token to the URL that it was got for.
func (r *run) loginKey(server extensions.MCPServer) string {
	return fmt.Sprintf("%s %x", server.Name, sha256.Sum256([]byte(extensions.Fill(r.settings(), server.URL))))
}

func (r *run) signIn(ctx context.Context, name string, pipe wire.Files) (none wire.None, _ wire.Files, err error) {
	defer pipe.Close()
	settings := r.settings()
	server, err := r.server(name, true)
	if err != nil {
		return none, nil, err
	}
	own, _, err := server.Request(settings, http.MethodPost, nil)
	if err != nil {
		return none, nil, err
	}
	if own.Header.Get("Authorization") != "" {
		return none, nil, errors.New("its entry has a key of its own; remove that to sign in")
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(server.OAuth.CallbackPort)})
	if err != nil {
		return none, nil, err
	}
	defer listener.Close()
	process, err := r.startSignIn(listener, func(to *url.URL) error { return egress.CheckReferral(ctx, own.URL, to) })
	if err != nil {
		return none, nil, err
	}
	defer process.Close()
	// The URL's query may hold a key, and the sign-in service is told the URL.
	request := protocol.Authorization{Server: own.URL.Scheme + "://" + own.URL.Host + own.URL.EscapedPath(), Redirect: listener.Addr().String(), OAuth: server.OAuth}
	request.ClientID, request.ClientSecret = extensions.Fill(settings, request.ClientID), extensions.Fill(settings, request.ClientSecret)
	login, err := protocol.Authorize.CallWith(ctx, process, request, pipe)
	if err != nil {
		return none, nil, err
	}
	return none, nil, r.changeLogin(server, func(protocol.Login) (protocol.Login, error) { return login, nil })
}

func (r *run) signOut(_ context.Context, name string) (wire.None, error) {
	server, err := r.server(name, true)
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, r.changeLogin(server, func(protocol.Login) (protocol.Login, error) { return protocol.Login{}, nil })
}

// changeLogin holds the file's lock meanwhile: a refresh token may work only once, and other runs share it.
func (r *run) changeLogin(server extensions.MCPServer, change func(protocol.Login) (protocol.Login, error)) error {
	return r.logins().Update(func(all *logins) error {
		key := r.loginKey(server)
		login, err := change((*all)[key])
		if *all == nil {
			*all = logins{}
		}
		(*all)[key] = login
		if login.Token == "" {
			delete(*all, key)
		}
		return err
	})
}

// renewLogin is the gateway.Renew of MCP servers.
func (r *run) renewLogin(ctx context.Context, name string, refused []string) (bool, error) {
	const margin, patience = 10 * time.Second, 30 * time.Second
	isStale := func(l protocol.Login) bool {
		return l.Renewal != "" && (slices.Contains(refused, l.Token) || !l.Expiry.IsZero() && time.Until(l.Expiry) < margin)
	}
	server, err := r.server(name, true)
	if err != nil {
		return false, err
	}
	all, err := r.logins().Read()
	if login := all[r.loginKey(server)]; !isStale(login) {
		return login.Token != "" && !slices.Contains(refused, login.Token), err
	}
	// To give up in the middle would lose the new refresh token.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return true, r.changeLogin(server, func(login protocol.Login) (protocol.Login, error) {
		if !isStale(login) {
			return login, nil
		}
		process, err := r.startSignIn(nil, func(to *url.URL) error {
			own, _ := url.Parse(extensions.Fill(r.settings(), server.URL)) // it was good for the sign-in
			if to.String() != login.TokenURL {
				return errors.New("a refresh token goes only to the service that gave it")
			}
			return egress.CheckReferral(ctx, own, to)
		})
		if err != nil {
			return login, err
		}
		defer process.Close()
		return protocol.Refresh.Call(ctx, process, login)
	})
}

// startSignIn starts a process that reaches the URLs that admit allows, and the browser if there is a listener.
func (r *run) startSignIn(listener *net.TCPListener, admit func(*url.URL) error) (*wire.Conn, error) {
	route := func(request protocol.HTTPRequest) (*http.Request, []string, error) {
		outbound, err := http.NewRequest(request.Method, request.To, bytes.NewReader(request.Body))
		if err != nil {
			return nil, nil, err
		}
		outbound.Header = request.Header
		return outbound, nil, admit(outbound.URL)
	}
	requests := wire.Mux{}
	protocol.ForwardForSignIn.HandleFiles(requests, r.gateway.Along(route, gateway.Lasting))
	protocol.AcceptBrowser.HandleFiles(requests, func(_ context.Context, none wire.None, given wire.Files) (wire.None, wire.Files, error) {
		given.Close()
		browser, err := listener.AcceptTCP()
		if err != nil {
			return none, nil, err
		}
		defer browser.Close()
		file, err := browser.File()
		return none, wire.Files{file}, err
	})
	if err := setting.CheckOnline(r.settings()); err != nil {
		return nil, err
	}
	return r.jails.startNetworkRole(protocol.SignInRole, requests)
}
