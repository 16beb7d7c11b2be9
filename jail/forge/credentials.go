package forge

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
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
	if given = j.loggedIn(ctx, host); given != "" {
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
		cmd.Dir, cmd.Env, cmd.WaitDelay = "/", append(quietGH(), "PATH="+j.path), time.Second
		for _, name := range [...]string{"HOME", "XDG_CONFIG_HOME", "GH_CONFIG_DIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
			cmd.Env = append(cmd.Env, name+"="+j.settings.Var(name))
		}
		if out, err := cmd.Output(); err == nil {
			return strings.TrimSpace(string(out))
		}
		break
	}
	return ""
}

func quietGH() []string {
	return []string{"GH_NO_UPDATE_NOTIFIER=1", "GH_PROMPT_DISABLED=1", "DO_NOT_TRACK=1", "NO_COLOR=1"}
}

// httpConfig gives git the credentials for an HTTP remote, as key and value.
func (j *job) httpConfig(ctx context.Context) (config [][2]string) {
	authorised := false
	for _, header := range j.headers {
		if scope, err := url.Parse(header.Subsection); err == nil && scope.Scheme == j.to.Scheme && strings.EqualFold(scope.Host, j.to.Host) &&
			strings.HasPrefix(j.to.Path+"/", strings.TrimSuffix(scope.Path, "/")+"/") {
			config = append(config, [2]string{"http.extraHeader", header.Value})
			authorised = authorised || strings.HasPrefix(strings.ToLower(header.Value), "authorization:")
		}
	}
	if authorised {
		return config
	}
	if user := j.login(ctx); user != nil {
		password, _ := user.Password()
		config = append(config, [2]string{"http.extraHeader", "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))})
	}
	return config
}

func (j *job) login(ctx context.Context) *url.Userinfo {
	if _, complete := j.to.user.Password(); complete {
		return j.to.user
	}
	for _, path := range slices.Concat(j.settings.Expand("~/.git-credentials"), j.settings.Expand("$XDG_CONFIG_HOME/git/credentials"), j.settings.Expand("~/.config/git/credentials")) {
		text, _ := userfile.ReadText(path)
		for line := range strings.FieldsSeq(text) {
			// git writes the colon before a port as %3a.
			stored, err := url.Parse(line[:strings.LastIndexByte(line, '@')+1] + strings.Replace(line[strings.LastIndexByte(line, '@')+1:], "%3a", ":", 1))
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

// tunnel takes ssh through the cell's proxy. It is bash, since that is always there and nc is not.
const tunnel = `exec 3<>/dev/tcp/127.0.0.1/"${https_proxy##*:}"; printf 'CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n' "$REMOTE" "$REMOTE" >&3
read -r _ status why <&3; [ "$status" = 200 ] || { echo "$why" >&2; exit 1; }
read -r _ <&3; exec 4<&0; cat <&4 >&3 & exec cat <&3`

// sshAccess grants the user's agent, default keys and known hosts, and gives git's
// variables. ~/.ssh/config is not read: it can name programs and other hosts.
func (j *job) sshAccess(grants *profiles.Profile, proxied bool) []string {
	grants.Sockets, grants.Env = []string{"$SSH_AUTH_SOCK"}, []string{"SSH_AUTH_SOCK"}
	command := []string{`ssh -F /dev/null -o BatchMode=yes -o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o "UserKnownHostsFile=\"$KEYS/known_hosts\""`}
	for _, name := range [...]string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		grants.Read = append(grants.Read, "~/.ssh/"+name, "~/.ssh/"+name+".pub")
		command = append(command, fmt.Sprintf(`-o "IdentityFile=\"$KEYS/%s\""`, name))
	}
	grants.Read = append(grants.Read, "~/.ssh/known_hosts")
	if proxied {
		command = append(command, `-o 'ProxyCommand=bash -c "$TUNNEL"'`)
	}
	return []string{"GIT_SSH_COMMAND=" + strings.Join(command, " "), "GIT_SSH_VARIANT=ssh", "SHELL=/bin/sh", "TUNNEL=" + tunnel,
		"REMOTE=" + j.to.host.String(), "KEYS=" + filepath.Join(j.settings.Dirs.Home, ".ssh")}
}
