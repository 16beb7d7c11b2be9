// Package extensions holds the MCP servers and search backends that the user or a trusted
// project has set up, and builds the requests that carry their keys.
package extensions

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/sandbox/inspect"
)

// MCPServer is an entry of mcp.json. It may hold keys, so it stays in the supervisor.
type MCPServer struct {
	ID, Name string
	Type     string
	Disabled bool
	Enabled  *bool
	// Required fails a turn that cannot have the server.
	Required bool
	// ReadOnlyTools are patterns of the tools that read-only modes may call.
	ReadOnlyTools []string

	Command json.RawMessage // a program, or a list of it and its arguments
	Args    []string
	Env     map[string]string
	Cwd     string
	Sandbox struct{ RO, RW, Hosts []string }

	URL     string
	Headers map[string]string
	OAuth   OAuth

	// Words is Command as the inspector has read it.
	Words []string `json:"-"`
	// Project is set for an entry of the project's file.
	Project bool `json:"-"`
	// Unused has a line for each key that only other programs know.
	Unused []string `json:"-"`
}

// OAuth is what a sign-in needs where a server does not register clients by itself.
type OAuth struct {
	ClientID, ClientSecret string
	CallbackPort           uint16
	Scopes                 json.RawMessage // a list, or one text with spaces
}

// Source is the user's file of servers or backends, or a project's.
type Source struct {
	Name, Text string
	Project    bool
	Workspace  string // for ${workspaceFolder}
}

// MCPFile is the inspector's job of parsing mcp.json.
const MCPFile inspect.Job[Source, []MCPServer] = "mcp.json"

// ParseMCP gives a file's servers by name.
func ParseMCP(source Source) ([]MCPServer, error) {
	servers, err := MCPFile.Parse(source)
	for i := range servers {
		servers[i].Project = source.Project // it keeps the providers' keys from them, so it is not the inspector's to say
	}
	return servers, err
}

// Fault says why a server cannot be used with these settings.
func (m MCPServer) Fault(s *setting.Settings) error {
	texts := slices.Concat(m.Words, m.Args, []string{m.Cwd, m.URL}, slices.Collect(maps.Values(m.Env)), slices.Collect(maps.Values(m.Headers)))
	if err := s.Bounds.PermitServer(cmp.Or(Fill(s, m.URL), Fill(s, strings.Join(slices.Concat(m.Words, m.Args), " ")))); err != nil {
		return err
	}
	if strings.EqualFold(m.Type, "sse") {
		return errors.New("the old sse transport is not supported; give the server's streamable HTTP URL, which often ends in /mcp")
	}
	// These go to a sign-in service that the server names.
	if err := checkNoKey(s, m.OAuth.ClientID, m.OAuth.ClientSecret); err != nil {
		return err
	}
	if m.URL != "" && !m.Project {
		return CheckSet(s, texts...)
	}
	return cmp.Or(CheckSet(s, texts...), checkNoKey(s, texts...))
}

// Request builds a request to an HTTP server, and lists the secrets that it put in.
func (m MCPServer) Request(s *setting.Settings, method string, body []byte) (*http.Request, []string, error) {
	request, err := newRequest(method, Fill(s, m.URL), string(body))
	if err != nil {
		return nil, nil, err
	}
	secrets := append(secretsIn(s, m.URL), URLSecrets(request.URL)...)
	for name, value := range m.Headers {
		request.Header.Set(name, Fill(s, value))
		secrets = append(secrets, headerSecrets(s, name, value)...)
	}
	return request, secrets, nil
}

// headerSecrets also finds a key that is written out in the file.
func headerSecrets(s *setting.Settings, name, value string) []string {
	words := strings.Fields(Fill(s, value))
	name = strings.ToLower(name)
	if len(words) > 0 && (strings.Contains(name, "auth") || strings.Contains(name, "key") || strings.Contains(name, "token")) {
		return append(secretsIn(s, value), words[len(words)-1])
	}
	return secretsIn(s, value)
}

// URLSecrets are the keys that a URL holds, which a server may echo, as in a redirect.
func URLSecrets(u *url.URL) (secrets []string) {
	for name, values := range u.Query() {
		name = strings.ToLower(name)
		if strings.HasSuffix(name, "key") || strings.HasSuffix(name, "token") {
			secrets = append(secrets, values...)
		}
	}
	if password, _ := u.User.Password(); u.User != nil {
		secrets = append(secrets, password, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	return secrets
}

// newRequest does not repeat the address in its error, since that may hold a key.
func newRequest(method, address, body string) (*http.Request, error) {
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil || !IsWebURL(request.URL) {
		return nil, errors.New("its url is not valid; it must start with http:// or https://")
	}
	request.Header.Set("User-Agent", "nullray")
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request, nil
}

// IsWebURL reports whether the URL is http or https, with a host.
func IsWebURL(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}
