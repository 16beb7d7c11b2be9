package inspector

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"

	"nullray/profiles/extensions"
	"nullray/profiles/extensions/toolname"
	"nullray/profiles/userfile/strictjson"
)

// quoteEnvNumbers makes text of the numbers that VS Code allows in a server's env. Lines keep their places.
func quoteEnvNumbers(text string) string {
	tree, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return text
	}
	for entry := range tree.All() {
		variables := strictjson.Members(memberOf(*entry, "env"))
		for i := range variables {
			if number, ok := variables[i].Value.Value.(hujson.Literal); ok && number.Kind() == '0' {
				variables[i].Value.Value = hujson.String(string(number))
			}
		}
	}
	return strings.TrimSuffix(string(tree.Pack()), "\n")
}

// fillEditorVariables replaces VS Code's own variables. What that editor would
// ask for as ${input:api-key} comes from the variable INPUT_API_KEY.
func fillEditorVariables(m *extensions.MCPServer, workspace string) (err error) {
	input := regexp.MustCompile(`\$\{input:([^}]*)\}`)
	places := strings.NewReplacer("${workspaceFolder}", workspace, "${workspaceFolderBasename}", filepath.Base(workspace),
		"${userHome}", "${HOME}", "${pathSeparator}", "/", "${/}", "/")
	fill := func(text string) string {
		if strings.Contains(text, "${workspaceFolder") && strings.Contains(workspace, "$") {
			err = errors.New("the workspace's path has a $, which would be read as a variable")
		}
		return places.Replace(input.ReplaceAllStringFunc(text, func(reference string) string {
			id := toolname.Of(input.FindStringSubmatch(reference)[1])
			return "${INPUT_" + strings.ToUpper(strings.ReplaceAll(id, "-", "_")) + "}"
		}))
	}
	words := wordsOf(m.Command)
	if len(words) == 1 && len(m.Args) == 0 && strings.Contains(words[0], "${workspaceFolder") {
		// Alone it could be taken for a shell's line, and the folder's name for a part of that.
		words = append([]string{"env", "--"}, strings.Fields(words[0])...)
	}
	for _, list := range [][]string{words, m.Args, m.Sandbox.RO, m.Sandbox.RW} {
		for i := range list {
			list[i] = fill(list[i])
		}
	}
	for _, table := range []map[string]string{m.Env, m.Headers} {
		for name, value := range table {
			table[name] = fill(value)
		}
	}
	m.Cwd, m.URL, m.OAuth.ClientID, m.OAuth.ClientSecret = fill(m.Cwd), fill(m.URL), fill(m.OAuth.ClientID), fill(m.OAuth.ClientSecret)
	m.Words = words
	return err
}

// wordsOf gives the program, with the arguments that "command" itself lists.
func wordsOf(command json.RawMessage) (words []string) {
	var program string
	if err := json.Unmarshal(command, &program); err == nil && strings.TrimSpace(program) != "" {
		return []string{strings.TrimSpace(program)}
	}
	if err := json.Unmarshal(command, &words); err != nil {
		return nil
	}
	return words
}
