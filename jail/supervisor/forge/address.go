package forge

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"unicode"

	"nullray/profiles/setting"
)

// address is a remote's URL, over HTTP or SSH.
type address struct {
	url.URL // without a password; an SSH user stays
	user    *url.Userinfo
	host    setting.Host // the real one, once findSSHHost has run
	// relative marks the user@host:path form, whose path does not start at the root.
	relative bool
}

func parseAddress(text string) (a address, err error) {
	if host, path, found := strings.Cut(text, ":"); found && !strings.Contains(text, "://") && !strings.Contains(host, "/") && !strings.HasPrefix(path, ":") {
		text = "ssh://" + host + "/" + strings.TrimPrefix(path, "/")
		a.relative = !strings.HasPrefix(path, "/")
	}
	parsed, err := url.Parse(text)
	if err != nil || strings.ContainsAny(text, "#?") || strings.ContainsFunc(parsed.Path+parsed.User.Username(), unicode.IsControl) {
		return a, errors.New("its URL is not valid")
	}
	port := map[string]string{"https": "443", "http": "80", "ssh": "22"}[parsed.Scheme]
	if port == "" {
		return a, errors.New("it is not reached over https, http or ssh; for a folder, use git in run_shell and " + setting.ExtraRW.Name)
	}
	a.URL = url.URL{Scheme: parsed.Scheme, Host: strings.ToLower(parsed.Host), Path: parsed.Path, RawPath: parsed.RawPath}
	a.user = parsed.User
	if a.Scheme == "ssh" {
		a.Host = parsed.Host // ssh's config tells letter case apart
		if a.user != nil {
			a.User = url.User(a.user.Username())
		}
	}
	if a.User != nil && !isName(a.User.Username()) {
		return a, errors.New("its URL names no usable user")
	}
	a.host, err = usableHost(net.JoinHostPort(a.Hostname(), cmp.Or(a.Port(), port)))
	return a, err
}

func usableHost(hostPort string) (setting.Host, error) {
	host, err := setting.ParseHost(hostPort)
	ip, _ := netip.ParseAddr(host.Name)
	if err != nil || strings.ContainsAny(hostPort, "*/ ") || host.Name[0] == '-' || ip.IsLinkLocalUnicast() || ip.IsUnspecified() {
		return host, errors.New("its URL names no usable host")
	}
	return host, nil
}

// forGit is the URL on git's command line.
func (a address) forGit() string {
	if a.relative {
		return strings.TrimPrefix(a.User.Username()+"@", "@") + a.Host + ":" + strings.TrimPrefix(a.Path, "/")
	}
	return a.String()
}

// forge is the host's name to gh.
func (a address) forge() string {
	switch {
	case a.host.Name == "ssh.github.com", a.host.Name == "www.github.com":
		return "github.com"
	case a.Scheme == "ssh":
		return a.host.Name
	case a.host.Port == 443:
		return a.Hostname()
	}
	return a.Host
}

func (a address) isCloud() bool {
	return a.forge() == "github.com" || strings.HasSuffix(a.forge(), ".ghe.com")
}

func (a address) apiHost() setting.Host {
	host, _ := setting.ParseHost(a.forge())
	host.Port = cmp.Or(host.Port, 443)
	if a.isCloud() {
		host.Name = "api." + host.Name
	}
	return host
}

// repository is the OWNER and NAME in the path.
func (a address) repository() (owner, name string, err error) {
	owner, name, _ = strings.Cut(strings.TrimSuffix(strings.Trim(a.Path, "/"), ".git"), "/")
	if !isName(owner) || !isName(name) {
		return "", "", fmt.Errorf("%s%s is not a GitHub repository, so it has no pull requests", a.Host, a.Path)
	}
	return owner, name, nil
}

func isName(text string) bool {
	return strings.Trim(text, ".") != "" && text[0] != '-' && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}
