package inspector

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"nullray/profiles/extensions"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
)

// parseMCP reads both shapes of mcp.json, and gives the servers by name.
func parseMCP(source extensions.Source) ([]extensions.MCPServer, error) {
	name, text := source.Name, source.Text
	file, err := userfile.DecodeJSON[struct {
		MCPServers map[string]extensions.MCPServer
		Servers    []extensions.MCPServer
	}](name, text, false)
	// Letter case tells variables apart, as in http_proxy and HTTP_PROXY.
	err = cmp.Or(err, userfile.CheckKeys(name, text, strings.TrimSpace))
	if err != nil {
		return nil, err
	}
	if file.MCPServers == nil && file.Servers == nil {
		return nil, checkNoStrayServers(name, text)
	}
	tree, _ := hujson.Parse([]byte(text + "\n"))
	servers, entries := file.Servers, elementsOf(memberOf(tree, "servers"), len(file.Servers))
	named := map[string]hujson.Value{}
	for _, member := range userfile.Members(memberOf(tree, "mcpServers")) {
		named[userfile.KeyOf(member)] = member.Value
	}
	for _, key := range slices.Sorted(maps.Keys(file.MCPServers)) {
		server := file.MCPServers[key]
		server.ID = key
		servers = append(servers, server)
		entries = append(entries, named[key])
	}
	for i := range servers {
		server := &servers[i]
		given := cmp.Or(server.ID, server.Name)
		server.Name = extensions.ToolName(strings.TrimSpace(given))
		server.URL = strings.TrimSpace(server.URL)
		server.Type = strings.TrimSpace(server.Type)
		server.Disabled = server.Disabled || server.Enabled != nil && !*server.Enabled
		server.Unused, err = checkServerKeys(name, text, given, entries[i])
		if err != nil && !server.Disabled {
			return nil, err
		}
		err = checkServer(*server)
		if slices.ContainsFunc(servers[:i], func(other extensions.MCPServer) bool { return other.Name == server.Name }) {
			err = errors.New("another has the same name; rename one")
		}
		if err != nil && !server.Disabled {
			return nil, userfile.LineError(name, text, cmp.Or(given, "servers"), fmt.Errorf("server %q: %w", given, err))
		}
	}
	return servers, nil
}

// checkNoStrayServers finds servers under a misspelt key, or under none.
func checkNoStrayServers(name, text string) error {
	members, _ := userfile.DecodeJSON[map[string]json.RawMessage](name, text, false)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if value := strings.ToLower(string(members[key])); strings.Contains(value, `"command"`) || strings.Contains(value, `"url"`) {
			return userfile.LineError(name, text, key, fmt.Errorf(`%q is not read; put servers under "mcpServers"`, key))
		}
	}
	return nil
}

func checkServer(m extensions.MCPServer) error {
	_, err := setting.ParseHostGrants(m.Sandbox.Hosts, "")
	switch {
	case m.Name == "":
		return errors.New(`it needs an "id"`)
	case len(m.Name) > 40, strings.Contains(m.Name, "__"):
		return errors.New("use a name of at most 40 characters, with no two signs in a row")
	case (len(m.Words()) == 0) == (m.URL == ""):
		return errors.New(`it needs either a "command" or a "url", as text`)
	}
	return err
}
