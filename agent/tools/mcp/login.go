package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"nullray/jail/protocol"
	"nullray/jail/wire"
)

var errNoLogin = errors.New("only an HTTP server has a sign-in")

// login shows the address for the user to open, and waits until they have signed in there.
func (s *server) login(ctx context.Context) (string, error) {
	if !s.HTTP {
		return "", errNoLogin
	}
	source, sink, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer source.Close()
	defer sink.Close()
	go func() {
		if address, err := bufio.NewReader(source).ReadString('\n'); err == nil {
			s.notice("to sign in, open this in a browser on this machine:\n%s", strings.TrimSpace(address))
		}
	}()
	if _, err := protocol.SignIn.CallWith(ctx, s.app.Supervisor, s.Name, wire.Files{sink}); err != nil {
		return "", fmt.Errorf("MCP server %s: not signed in: %w", s.Name, err)
	}
	return "signed in; " + s.restart(ctx), nil
}

func (s *server) logout(ctx context.Context) (string, error) {
	if !s.HTTP {
		return "", errNoLogin
	}
	s.stop() // while its token can still end the session
	_, err := protocol.SignOut.Call(ctx, s.app.Supervisor, s.Name)
	return "the sign-in to " + s.Name + " is forgotten", err
}

// loginError names the fix for an answer that asks for a sign-in, and is nil for any other.
func loginError(name string, response *http.Response) error {
	challenge := response.Header.Get("Www-Authenticate")
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("it answered 401 Unauthorized; sign in with /mcp login %s, or check the key in its entry", name)
	case response.StatusCode == http.StatusForbidden && strings.Contains(challenge, "insufficient_scope"):
		return fmt.Errorf(`the sign-in does not cover this (%.300s); list the scopes under "oauth" in its entry, then /mcp login %s`, challenge, name)
	}
	return nil
}
