package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/extensions"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
)

// readPair parses the user's file, if wanted, and then the project's if it is trusted.
// They hold keys, and are read at each use, so the project's counts only while it is trusted.
// The notes say what the user should know of them.
func (r *run) readPair(project string, users bool, parse func(name, text string, project bool) error) (notes []string) {
	note := func(err error) {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			notes = append(notes, err.Error())
		}
	}
	if config := r.settings().Dirs.Config; users && config != "" {
		name := filepath.Join(config, path.Base(project))
		text, err := userfile.ReadText(name)
		if err == nil {
			err = parse(name, text, false)
		}
		note(err)
	}
	file, err := trustStore(r.settings(), r.workspace).Read(project)
	if err == nil && file.State == protocol.Trusted {
		err = parse(file.Name, file.Text, true)
	} else if file.Inert() != "" {
		notes = append(notes, file.Inert())
	}
	note(err)
	return notes
}

// servers gives the user's, and those of the project's that have other names.
// unmet is the fault of a broken file that has a required server, as far as its text shows.
func (r *run) servers() (all []extensions.MCPServer, notes []string, unmet string) {
	notes = r.readPair(protocol.ProjectMCP, !setting.Bare.In(r.settings()), func(name, text string, project bool) error {
		servers, err := extensions.ParseMCP(extensions.Source{Name: name, Text: text, Project: project, Workspace: r.workspace})
		for _, server := range servers {
			if !slices.ContainsFunc(all, func(other extensions.MCPServer) bool { return other.Name == server.Name }) {
				all = append(all, server)
			}
		}
		dense := strings.ToLower(strings.Join(strings.Fields(text), ""))
		if err != nil && strings.Count(dense, `"required":`) > strings.Count(dense, `"required":false`) {
			unmet = err.Error()
		}
		return err
	})
	return slices.DeleteFunc(all, func(server extensions.MCPServer) bool { return server.Disabled }), notes, unmet
}

func (r *run) listServers(context.Context, wire.None) (list protocol.Servers, _ error) {
	servers, notes, unmet := r.servers()
	for _, server := range servers {
		list.Servers = append(list.Servers, protocol.Server{
			Name: server.Name, HTTP: server.URL != "", Project: server.Project, Required: server.Required, ReadOnlyTools: server.ReadOnlyTools,
		})
		notes = append(notes, server.Unused...)
	}
	list.Notes, list.Unmet = notes, unmet
	return list, nil
}

func (r *run) server(name string, overHTTP bool) (extensions.MCPServer, error) {
	settings := r.settings()
	if !overHTTP {
		settings = r.stdioSettings()
	}
	servers, notes, _ := r.servers()
	for _, server := range servers {
		if server.Name == name && overHTTP == (server.URL != "") {
			return server, server.Fault(settings)
		}
	}
	return extensions.MCPServer{}, errors.New(strings.Join(append([]string{"it is no longer in mcp.json"}, notes...), "; "))
}

func (r *run) routeToServer(request protocol.HTTPRequest) (*http.Request, []string, error) {
	if err := setting.CheckOnline(r.settings()); err != nil {
		return nil, nil, err
	}
	server, err := r.server(request.To, true)
	if err != nil {
		return nil, nil, err
	}
	if !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodDelete}, request.Method) {
		return nil, nil, fmt.Errorf("%q is not a method of MCP", request.Method)
	}
	if err := r.reconfirm(context.Background(), "the MCP server "+server.Name); err != nil {
		return nil, nil, err
	}
	outbound, secrets, err := server.Request(r.settings(), request.Method, request.Body)
	if err != nil {
		return nil, nil, err
	}
	for key, values := range request.Header {
		if key == "Accept" || key == "Content-Type" || key == "Last-Event-Id" || strings.HasPrefix(key, "Mcp-") {
			outbound.Header[key] = values
		}
	}
	if outbound.Header.Get("Authorization") != "" {
		return outbound, secrets, nil
	}
	logins, err := r.logins().Read()
	token := logins[r.loginKey(server)].Token
	if token != "" {
		outbound.Header.Set("Authorization", "Bearer "+token)
	}
	return outbound, append(secrets, token), err
}
