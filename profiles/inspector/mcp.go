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
	"nullray/profiles/extensions/toolname"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/profiles/userfile/strictjson"
)

// parseMCP reads each shape of mcp.json, and gives the servers by name.
func parseMCP(source extensions.Source) ([]extensions.MCPServer, error) {
	name, text := source.Name, quoteEnvNumbers(source.Text)
	tree, _ := hujson.Parse([]byte(text + "\n")) // decodeServers says what is wrong
	servers, entries, err := decodeServers(name, text, tree)
	if err != nil {
		return nil, err
	}
	for i := range servers {
		server := &servers[i]
		given := cmp.Or(server.ID, server.Name)
		server.Name = toolname.Of(strings.TrimSpace(given))
		server.URL = strings.TrimSpace(server.URL)
		server.Type = strings.TrimSpace(server.Type)
		server.Disabled = server.Disabled || server.Enabled != nil && !*server.Enabled
		server.Unused, err = checkServerKeys(name, text, given, entries[i])
		if err != nil && !server.Disabled {
			return nil, err
		}
		err = cmp.Or(fillEditorVariables(server, source.Workspace), checkServer(*server))
		if slices.ContainsFunc(servers[:i], func(other extensions.MCPServer) bool { return other.Name == server.Name }) {
			err = errors.New("another has the same name; rename one")
		}
		if err != nil && !server.Disabled {
			return nil, strictjson.LineError(name, text, cmp.Or(given, "servers"), fmt.Errorf("server %q: %w", given, err))
		}
	}
	return servers, nil
}

// serverFile has "servers" as a list, or by name as VS Code writes them.
type serverFile[Servers any] struct {
	MCPServers map[string]extensions.MCPServer
	Servers    Servers
}

// decodeServers gives the servers, and each one's place in the file.
func decodeServers(name, text string, tree hujson.Value) (servers []extensions.MCPServer, entries []hujson.Value, err error) {
	addNamed := func(member string, named map[string]extensions.MCPServer) {
		places := map[string]hujson.Value{}
		for _, entry := range strictjson.Members(memberOf(tree, member)) {
			places[strictjson.KeyOf(entry)] = entry.Value
		}
		for _, key := range slices.Sorted(maps.Keys(named)) {
			server := named[key]
			server.ID = key
			servers, entries = append(servers, server), append(entries, places[key])
		}
	}
	var listed serverFile[[]extensions.MCPServer]
	var named serverFile[map[string]extensions.MCPServer]
	if _, isNamed := memberOf(tree, "servers").Value.(*hujson.Object); isNamed {
		named, err = userfile.DecodeJSON[serverFile[map[string]extensions.MCPServer]](name, text)
	} else {
		listed, err = userfile.DecodeJSON[serverFile[[]extensions.MCPServer]](name, text)
		named.MCPServers = listed.MCPServers
	}
	// Letter case tells variables apart, as in http_proxy and HTTP_PROXY.
	err = cmp.Or(err, strictjson.CheckKeys(name, text, strings.TrimSpace))
	if err == nil && named.MCPServers == nil && named.Servers == nil && listed.Servers == nil {
		err = checkNoStrayServers(name, text)
	}
	servers, entries = listed.Servers, elementsOf(memberOf(tree, "servers"), len(listed.Servers))
	addNamed("servers", named.Servers)
	addNamed("mcpServers", named.MCPServers)
	return servers, entries, err
}

// checkNoStrayServers finds servers under a misspelt key, or under none.
func checkNoStrayServers(name, text string) error {
	members, _ := userfile.DecodeJSON[map[string]json.RawMessage](name, text)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if value := strings.ToLower(string(members[key])); strings.Contains(value, `"command"`) || strings.Contains(value, `"url"`) {
			return strictjson.LineError(name, text, key, fmt.Errorf(`%q is not read; put servers under "mcpServers"`, key))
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
	case (len(m.Words) == 0) == (m.URL == ""):
		return errors.New(`it needs either a "command" or a "url", as text`)
	}
	return err
}
