// Package environment sends the tools in a cell to its proxy.
package environment

import (
	_ "embed" // for the script below
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

//go:embed fetch.cjs
var nodeScript []byte

// Variables gives those that send a cell's tools to the proxy on port.
// It writes a script for Node into dir, the cell's own temporary folder. Options
// for Node and Java that inherited holds are kept.
func Variables(port int, dir string, inherited func(name string) string) ([]string, error) {
	script := filepath.Join(dir, ".nullray-proxy.cjs")
	if err := os.WriteFile(script, nodeScript, 0o444); err != nil {
		return nil, err
	}
	proxy := fmt.Sprintf("http://127.0.0.1:%d", port)
	// Yarn 2 and later read only their own variables, and have none for exceptions. So plain HTTP, as to a command's own registry, goes directly.
	variables := []string{"YARN_HTTPS_PROXY=" + proxy}
	for _, name := range [...]string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"} {
		value := proxy
		if name == "no_proxy" {
			// A command's own servers are on the cell's loopback, which the proxy is not.
			value = "localhost,127.0.0.1,::1,0.0.0.0"
		}
		variables = append(variables, name+"="+value, strings.ToUpper(name)+"="+value)
	}
	extend := func(name, options string) string {
		return name + "=" + strings.TrimSpace(inherited(name)+" "+options)
	}
	java := fmt.Sprintf("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%[1]d -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d"+
		" -Daether.connector.http.useSystemProperties=true", port)
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(script)
	return append(variables, extend("JAVA_TOOL_OPTIONS", java), extend("NODE_OPTIONS", `--require "`+quoted+`"`)), nil
}
