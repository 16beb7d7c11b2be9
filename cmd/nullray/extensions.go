package main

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
	"syscall"

	"nullray/agent/tools/mcp"
	"nullray/jail/cell"
	"nullray/jail/gateway"
	"nullray/jail/trust"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
)

// serveExtensions follows the models and the doors. The files that it goes by hold
// keys, and are read at each use, so a project's counts only while it is trusted.
func (l *launch) serveExtensions(mux wire.Mux) error {
	mcp.List.Handle(mux, l.listServers)
	l.policies[mcp.Cell], l.policies[mcp.ReadOnlyCell] = l.serverPolicy, l.serverPolicy
	l.gateway.Add(mcp.Route, l.routeToServer)
	l.serveWeb(mux)
	return l.locateSkills()
}

// readPair parses the user's file, if wanted, and then the project's if it is trusted.
// The notes say what the user should know of them.
func (l *launch) readPair(project string, users bool, parse func(name, text string, project bool) error) (notes []string) {
	note := func(err error) {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			notes = append(notes, err.Error())
		}
	}
	if config := l.settings().Dirs.Config; users && config != "" {
		name := filepath.Join(config, path.Base(project))
		text, err := profiles.ReadText(name)
		if err == nil {
			err = parse(name, text, false)
		}
		note(err)
	}
	file, err := trustStore(l.settings(), l.workspace).Read(project)
	if err == nil && file.State == trust.Trusted {
		err = parse(file.Name, file.Text, true)
	} else if file.Inert() != "" {
		notes = append(notes, file.Inert())
	}
	note(err)
	return notes
}

// servers gives the user's, and those of the project's that have other names.
func (l *launch) servers() (all []profiles.MCPServer, notes []string) {
	notes = l.readPair(trust.MCP, !profiles.Bare.In(l.settings()), func(name, text string, project bool) error {
		servers, err := profiles.ParseMCP(name, text, project)
		for _, server := range servers {
			if !slices.ContainsFunc(all, func(other profiles.MCPServer) bool { return other.Name == server.Name }) {
				all = append(all, server)
			}
		}
		return err
	})
	return slices.DeleteFunc(all, func(server profiles.MCPServer) bool { return server.Disabled }), notes
}

func (l *launch) listServers(context.Context, wire.None) (list mcp.Listing, _ error) {
	servers, notes := l.servers()
	for _, server := range servers {
		list.Servers = append(list.Servers, mcp.Entry{Name: server.Name, HTTP: server.URL != "", Project: server.Project})
		notes = append(notes, server.Unused...)
	}
	list.Notes = notes
	return list, nil
}

func (l *launch) server(name string, overHTTP bool) (profiles.MCPServer, error) {
	servers, notes := l.servers()
	for _, server := range servers {
		if server.Name == name && overHTTP == (server.URL != "") {
			return server, server.Fault(l.settings())
		}
	}
	return profiles.MCPServer{}, errors.New(strings.Join(append([]string{"it is no longer in mcp.json"}, notes...), "; "))
}

func (l *launch) serverPolicy(settings *profiles.Settings, spec cell.Spec) (sandbox.Policy, error) {
	server, err := l.server(spec.Name, false)
	if err != nil {
		return sandbox.Policy{}, err
	}
	return server.Policy(settings, l.workspace, spec.Kind == mcp.Cell && agentWrites(settings))
}

func (l *launch) routeToServer(name string, request gateway.Request) (*http.Request, []string, error) {
	if err := profiles.CheckOnline(l.settings()); err != nil {
		return nil, nil, err
	}
	server, err := l.server(name, true)
	if err != nil {
		return nil, nil, err
	}
	if !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodDelete}, request.Method) {
		return nil, nil, fmt.Errorf("%q is not a method of MCP", request.Method)
	}
	outbound, secrets, err := server.Request(l.settings(), request.Method, request.Body)
	if err != nil {
		return nil, nil, err
	}
	for key, values := range request.Header {
		if key == "Accept" || key == "Content-Type" || key == "Last-Event-Id" || strings.HasPrefix(key, "Mcp-") {
			outbound.Header[key] = values
		}
	}
	return outbound, secrets, nil
}

// locateSkills makes the folders of --skills absolute, for the agent's policy.
func (l *launch) locateSkills() error {
	folders := profiles.Skills.In(l.settings())
	for i, given := range folders {
		folder, err := openNamed(l.workspace, given, syscall.O_DIRECTORY)
		if err == nil {
			_ = folder.Close()
			folders[i], err = filepath.Abs(given)
		}
		if err != nil {
			return fmt.Errorf("--skills %s: %w; give a folder", given, err)
		}
	}
	if len(folders) > 0 {
		l.settings().Offer(profiles.Skills.Key(), strings.Join(folders, "\x00"), profiles.Flag)
	}
	return nil
}

// listSkills has the agent role read them, since a repository's are among them.
func listSkills(settings *profiles.Settings) (int, error) {
	return runErrand(settings, (*launch).locateSkills, func(s *profiles.Settings, workspace string) (sandbox.Policy, error) {
		return profiles.AgentPolicy(s, workspace, false)
	})
}
