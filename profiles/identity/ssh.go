package identity

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"nullray/profiles"
)

// SSH answers profiles.SSHConfig. Of the user's settings it keeps where the host is, and which keys are used.
func SSH(q profiles.SSHQuestion) profiles.SSHHost {
	values := map[string][]string{}
	for line := range strings.Lines(q.Printed) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		values[name] = append(values[name], value)
	}
	value := func(name string) string { return strings.Join(values[name], "") }
	host := profiles.SSHHost{
		User: value("user"), HostPort: net.JoinHostPort(value("hostname"), value("port")),
		Agent: value("identityagent"), Proxied: value("proxyjump")+value("proxycommand") != "",
	}
	if host.Agent == "" || host.Agent == "SSH_AUTH_SOCK" {
		host.Agent = "$SSH_AUTH_SOCK"
	}

	var config strings.Builder
	config.WriteString("BatchMode yes\nStrictHostKeyChecking yes\nUpdateHostKeys no\n")
	for _, name := range [...]string{"hostname", "port", "user", "hostkeyalias", "identitiesonly"} {
		if value(name) != "" {
			fmt.Fprintf(&config, "%s %s\n", name, quote(value(name)))
		}
	}
	// ssh prints these paths as the user wrote them.
	tokens := strings.NewReplacer("%%", "%", "%d", q.Home, "${HOME}", q.Home, "%h", value("hostname"), "%n", q.Alias, "%p", value("port"), "%r", host.User)
	for _, name := range [...]string{"identityfile", "certificatefile"} {
		for _, written := range values[name] {
			if path := expandTilde(tokens.Replace(written), q.Home); filepath.IsAbs(path) {
				host.Files = append(host.Files, path, path+".pub", path+"-cert.pub")
				fmt.Fprintf(&config, "%s %s\n", name, quotePath(path))
			}
		}
	}
	config.WriteString("userknownhostsfile")
	for _, path := range knownHosts(value("userknownhostsfile"), q.Home) {
		host.Files = append(host.Files, path)
		config.WriteString(" " + quotePath(path))
	}
	host.Config = config.String() + "\n"
	return host
}

// knownHosts splits ssh's list. Its default goes by the account's home, where all else here goes by $HOME.
func knownHosts(list, home string) (paths []string) {
	if !strings.HasPrefix(list, "/") || strings.HasSuffix(list, "/.ssh/known_hosts2") {
		return []string{home + "/.ssh/known_hosts", home + "/.ssh/known_hosts2"}
	}
	for path := range strings.SplitSeq(list[1:], " /") {
		paths = append(paths, "/"+path)
	}
	return paths
}

func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

func quotePath(path string) string { return quote(strings.ReplaceAll(path, "%", "%%")) }
