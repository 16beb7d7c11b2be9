package forge

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nullray/profiles"
	"nullray/profiles/userfile"
)

// token is the user's for a forge, or "". A repository can name any host, so a token
// goes only to the host that the user gave it for.
func (j *job) token(ctx context.Context) string {
	s, host := j.settings, j.to.forge()
	var given string
	if named := strings.EqualFold(s.Var("GH_HOST"), host); host == "github.com" || named && j.to.isCloud() {
		given = cmp.Or(s.Var("GH_TOKEN"), s.Var("GITHUB_TOKEN"))
	} else if named {
		given = cmp.Or(s.Var("GH_ENTERPRISE_TOKEN"), s.Var("GITHUB_ENTERPRISE_TOKEN"))
	}
	if given != "" {
		return given
	}
	if known, ok := j.tokens.Load(host); ok {
		return known.(string)
	}
	given = j.loggedIn(ctx, host)
	if given != "" {
		j.tokens.Store(host, given)
	}
	return given
}

// loggedIn asks the user's own gh, which may keep the token in the desktop's keyring,
// out of any cell's reach.
func (j *job) loggedIn(ctx context.Context, host string) string {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for _, folder := range filepath.SplitList(j.path) {
		program, err := exec.LookPath(filepath.Join(folder, "gh"))
		if err != nil {
			continue
		}
		cmd := exec.CommandContext(ctx, program, "auth", "token", "--hostname", host)
		cmd.Dir, cmd.WaitDelay = "/", time.Second
		cmd.Env = []string{"GH_NO_UPDATE_NOTIFIER=1", "GH_PROMPT_DISABLED=1", "DO_NOT_TRACK=1", "PATH=" + j.path}
		for _, name := range [...]string{"HOME", "XDG_CONFIG_HOME", "GH_CONFIG_DIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
			cmd.Env = append(cmd.Env, name+"="+j.settings.Var(name))
		}
		out, err := cmd.Output()
		if err != nil {
			break
		}
		return strings.TrimSpace(string(out))
	}
	return ""
}

// httpHeaders gives the credentials for an HTTP remote.
func (j *job) httpHeaders(ctx context.Context) (headers []string) {
	authorised := false
	for _, header := range j.headers {
		if scope, err := url.Parse(header.URL); err == nil && scope.Scheme == j.to.Scheme && strings.EqualFold(scope.Host, j.to.Host) &&
			strings.HasPrefix(j.to.Path+"/", strings.TrimSuffix(scope.Path, "/")+"/") {
			headers = append(headers, header.Value)
			authorised = authorised || strings.HasPrefix(strings.ToLower(header.Value), "authorization:")
		}
	}
	if authorised {
		return headers
	}
	j.remote.HelperAnswer, authorised = j.askHelpers(ctx)
	if authorised {
		return headers
	}
	if user := j.login(ctx); user != nil {
		password, _ := user.Password()
		headers = append(headers, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	return headers
}

// askHelpers gives the login that the user's credential helpers have, if any. git runs in no repository, so none has a say.
func (j *job) askHelpers(ctx context.Context) (answer []byte, found bool) {
	if _, complete := j.to.user.Password(); complete {
		return nil, false
	}
	id, err := j.identity(j.writable)
	if err != nil {
		return nil, false
	}
	wanted := j.to.URL
	wanted.User = j.to.user
	answer, err = j.writable.Run(ctx, id.HelperEnv, []byte("url="+wanted.String()+"\n"), "git", "credential", "fill")
	return answer, err == nil
}

func (j *job) login(ctx context.Context) *url.Userinfo {
	if _, complete := j.to.user.Password(); complete {
		return j.to.user
	}
	for _, path := range slices.Concat(j.settings.Expand("~/.git-credentials"), j.settings.Expand("$XDG_CONFIG_HOME/git/credentials"), j.settings.Expand("~/.config/git/credentials")) {
		text, _ := userfile.ReadText(path)
		for line := range strings.FieldsSeq(text) {
			// git writes the colon before a port as %3a.
			host := strings.LastIndexByte(line, '@') + 1
			stored, err := url.Parse(line[:host] + strings.Replace(line[host:], "%3a", ":", 1))
			if err == nil && stored.User != nil && stored.Scheme == j.to.Scheme && strings.EqualFold(stored.Host, j.to.Host) &&
				(j.to.user == nil || j.to.user.Username() == stored.User.Username()) {
				return stored.User
			}
		}
	}
	if j.to.Scheme == "https" {
		if token := j.token(ctx); token != "" {
			return url.UserPassword("x-access-token", token)
		}
	}
	return j.to.user
}

// findSSHHost has the user's ssh say what their config makes of the remote's host. It looks up no name, as the user has yet to agree.
func (j *job) findSSHHost(ctx context.Context) error {
	config := filepath.Join(j.settings.Dirs.Home, ".ssh/config")
	if _, err := os.Stat(config); err != nil || j.writable.Reaches(config) {
		config = os.DevNull
	}
	to := url.URL{Scheme: "ssh", User: j.to.User, Host: j.to.Host}
	printed, err := j.writable.Run(ctx, nil, nil, "ssh", "-G", "-F", config, "-o", "CanonicalizeHostname=no", "--", to.String())
	if err != nil {
		return err
	}
	j.ssh, err = profiles.SSHConfig.Parse(profiles.SSHQuestion{Alias: j.to.Hostname(), Home: j.settings.Dirs.Home, Printed: string(printed)})
	if err == nil {
		j.to.host, err = usableHost(j.ssh.HostPort)
	}
	return err
}

// grantSSH opens the agent, keys and known hosts of that host to the cell. ~/.ssh/config stays shut: it can name programs.
func (j *job) grantSSH() {
	j.grants.Sockets, j.grants.Read = j.settings.Expand(j.ssh.Agent), append(j.grants.Read, j.ssh.Files...)
	j.remote.SSHConfig, j.remote.SSHAgent, j.remote.SSHProxied = j.ssh.Config, cmp.Or(j.grants.Sockets...), j.ssh.Proxied
}
