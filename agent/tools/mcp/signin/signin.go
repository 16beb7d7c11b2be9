// Package signin is the role that speaks OAuth with an MCP server and its sign-in service, for one
// sign-in or renewal. It has no file and no socket of its own: the supervisor judges and makes
// each request, and keeps the tokens. The agent never sees them.
package signin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"nullray/agent/internal/forward"
	"nullray/agent/internal/shorten"
	"nullray/jail/protocol"
	"nullray/jail/role"
	"nullray/jail/wire"
	"nullray/sandbox/confine"
)

// Run is the role. It returns when the supervisor closes its socket.
func Run(socket *os.File) error {
	if err := confine.Proxy(); err != nil {
		return err
	}
	var s service
	calls := wire.Mux{}
	protocol.Authorize.HandleFiles(calls, s.authorize)
	protocol.Refresh.Handle(calls, s.refresh)
	if err := role.Connect("sign-in", socket, calls, func(conn *wire.Conn) { s.supervisor = conn }); err != nil {
		return err
	}
	<-s.supervisor.Done()
	return nil
}

// service is the way to the server and to its sign-in service.
type service struct {
	supervisor *wire.Conn
	// addToForm goes at the end of each request's body.
	addToForm string
}

// renewal is a login's Renewal. It is stored, so its tags are a format.
type renewal struct {
	RefreshToken string           `json:"refresh_token"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	Resource     string           `json:"resource"`
}

func (s *service) RoundTrip(r *http.Request) (*http.Response, error) {
	const patience, mostBytes = 30 * time.Second, 1 << 20
	request := protocol.HTTPRequest{To: r.URL.String(), Method: r.Method, Header: r.Header.Clone()}
	request.Header.Set("User-Agent", "nullray")
	if r.Body != nil {
		defer r.Body.Close()
		body, _ := io.ReadAll(r.Body) // it is in memory
		request.Body = slices.Concat(body, []byte(s.addToForm))
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	response, err := forward.Do(ctx, s.supervisor, protocol.ForwardForSignIn, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, mostBytes))
	if err != nil {
		return nil, err
	}
	response.Request, response.Body = r, io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (s *service) authorize(ctx context.Context, a protocol.Authorization, files wire.Files) (login protocol.Login, _ wire.Files, err error) {
	defer files.Close()
	if len(files) != 1 {
		return login, nil, errors.New("no pipe came with the request")
	}
	var resource string
	config := clientOf(a)
	config.Client = &http.Client{Transport: s}
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		page, err := url.Parse(args.URL)
		if err != nil {
			return nil, err
		}
		resource = page.Query().Get("resource")
		fmt.Fprintln(files[0], args.URL)
		return s.awaitBrowser(ctx, page.Query().Get("state"))
	}
	config.NewTokenSource = func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		login = newLogin(client, token, resource)
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return login, nil, err
	}
	challenge, err := s.challenge(ctx, a.Server) //nolint:bodyclose // Authorize closes it
	if err == nil {
		err = handler.Authorize(ctx, challenge.Request, challenge)
	}
	return login, nil, explain(err)
}

// clientOf says who nullray is to the service: the client that the user has registered, or else a new one.
func clientOf(a protocol.Authorization) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{RedirectURL: "http://" + a.Redirect + callbackPath, RequestRefreshToken: true, AcceptUnadvertisedIss: true}
	if a.CallbackPort != 0 {
		config.RedirectURL = fmt.Sprintf("http://localhost:%d%s", a.CallbackPort, callbackPath) // as other agents have it registered
	}
	var scopes []string
	for _, text := range gjson.ParseBytes(a.Scopes).Array() {
		scopes = append(scopes, strings.Fields(text.Str)...)
	}
	if len(scopes) > 0 {
		config.ScopeFilter = func([]string) []string { return scopes }
	}
	if a.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "nullray", RedirectURIs: []string{config.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: a.ClientID}
	if a.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: a.ClientSecret}
	}
	return config
}

// challenge asks the server with no token, since its refusal says where to get one. A server
// that refuses only some calls gives none, and the SDK then looks in the well-known places.
func (s *service) challenge(ctx context.Context, server string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server, strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"ping"}`))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := s.RoundTrip(request)
	if err == nil {
		response.StatusCode = http.StatusUnauthorized
	}
	return response, err
}

func (s *service) refresh(ctx context.Context, old protocol.Login) (protocol.Login, error) {
	var r renewal
	if err := json.Unmarshal([]byte(old.Renewal), &r); err != nil {
		return old, errors.New("its stored sign-in is damaged; sign in again")
	}
	// MCP wants the resource in every request for a token, and the library has no place for it here.
	s.addToForm = "&resource=" + url.QueryEscape(r.Resource)
	client := &oauth2.Config{ClientID: r.ClientID, ClientSecret: r.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: old.TokenURL, AuthStyle: r.AuthStyle}}
	token, err := client.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: s}), &oauth2.Token{RefreshToken: r.RefreshToken}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && (refusal.ErrorCode == "invalid_grant" || refusal.ErrorCode == "invalid_client") {
		return protocol.Login{}, nil
	} else if err != nil {
		return old, fmt.Errorf("its sign-in could not be renewed: %w; if that lasts, use /mcp login", explain(err))
	}
	return newLogin(client, token, r.Resource), nil
}

func newLogin(client *oauth2.Config, token *oauth2.Token, resource string) protocol.Login {
	login := protocol.Login{Token: token.AccessToken, Expiry: token.Expiry}
	if token.RefreshToken != "" {
		encoded, _ := json.Marshal(renewal{token.RefreshToken, client.ClientID, client.ClientSecret, client.Endpoint.AuthStyle, resource})
		login.Renewal, login.TokenURL = string(encoded), client.Endpoint.TokenURL
	}
	return login
}

// explain leaves out the words of a token's refusal, which may echo a secret.
func explain(err error) error {
	refusal, isRefusal := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		return nil
	case isRefusal && slices.Contains(strings.Fields(standardErrors), refusal.ErrorCode):
		return fmt.Errorf("the service gave no token: %s", refusal.ErrorCode)
	case isRefusal:
		return fmt.Errorf("the service gave no token: it answered %d", refusal.Response.StatusCode)
	case strings.Contains(err.Error(), "regist"):
		err = fmt.Errorf(`%s; if it takes only known clients, give yours as "oauth": {"clientId": ..., "callbackPort": ...}`, shorten.Line(err.Error(), 300))
	}
	return errors.New(shorten.Line(err.Error(), 600))
}

// standardErrors are those of RFC 6749 and RFC 8707.
const standardErrors = "invalid_request invalid_client invalid_grant unauthorized_client unsupported_grant_type invalid_scope invalid_target"
