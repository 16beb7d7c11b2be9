package forge

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nullray/jail/protocol"
	"nullray/profiles/setting"
	"nullray/sandbox/inertgit"
)

// tunnel takes ssh through the cell's proxy. It is bash, since that is always there and nc is not.
const tunnel = `exec 3<>/dev/tcp/127.0.0.1/"${https_proxy##*:}"; printf 'CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n' "$REMOTE" "$REMOTE" >&3
read -r _ status why <&3; [ "$status" = 200 ] || { echo "$why" >&2; exit 1; }
read -r _ <&3; exec 4<&0; cat <&4 >&3 & exec cat <&3`

func (j *job) startSSH(ctx context.Context) error {
	command := `ssh -F "$HOME/ssh_config"`
	if j.remote.Confined {
		command += ` -o 'ProxyCommand=bash -c "$TUNNEL"'`
	}
	j.env = append(j.env, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND="+command, "SSH_AUTH_SOCK="+j.remote.SSHAgent,
		"SHELL=/bin/sh", "TUNNEL="+tunnel, "REMOTE="+j.remote.HostPort)
	_, err := j.output(ctx, j.remote.SSHConfig, "tee", "ssh_config")
	return err
}

// loginHeader gives the header for a credential helper's answer.
func loginHeader(answer []byte) string {
	fields := map[string]string{}
	for line := range strings.Lines(string(answer)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		fields[name] = value
	}
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(fields["username"]+":"+fields["password"]))
}

// startGit makes the cell's own repository, which reads the workspace's objects.
// commits are some of the workspace's, and show the hash that it uses.
func (j *job) startGit(ctx context.Context, commits, shallow []string) error {
	if err := checkCommits(slices.Concat(commits, shallow)...); err != nil {
		return err
	}
	if len(j.remote.HelperAnswer) > 0 {
		j.remote.Headers = append(j.remote.Headers, loginHeader(j.remote.HelperAnswer))
	}
	var credentials []inertgit.Setting
	for _, header := range j.remote.Headers {
		credentials = append(credentials, inertgit.Setting{"http.extraHeader", header})
	}
	j.env = append(j.env, inertgit.Environment(nil, credentials...)...)
	j.env = append(j.env, "GIT_DIR="+j.dir, "GIT_ALLOW_PROTOCOL="+j.remote.Scheme, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strconv.Quote(j.remote.Objects))
	if j.remote.Scheme == "ssh" {
		if err := j.startSSH(ctx); err != nil {
			return err
		}
	}
	if len(commits) > 0 && len(commits[0]) == 64 {
		j.env = append(j.env, "GIT_DEFAULT_HASH=sha256")
	}
	_, err := j.output(ctx, "", "git", "init", "--quiet", "--bare", "--template=")
	if err == nil && len(shallow) > 0 {
		_, err = j.output(ctx, strings.Join(shallow, "\n")+"\n", "tee", "shallow")
	}
	return err
}

// pushArgs are git's. No branch is ever deleted, and main and master are forced only by the user's setting.
func pushArgs(request protocol.PushRequest, url string, mayForceMain bool) ([]string, error) {
	if err := errors.Join(checkBranch(request.Branch), checkCommits(request.Commit)); err != nil {
		return nil, err
	}
	args, ref := []string{"git", "push", "--no-verify"}, "refs/heads/"+request.Branch
	if request.Force {
		if !mayForceMain && (strings.EqualFold(request.Branch, "main") || strings.EqualFold(request.Branch, "master")) {
			return nil, fmt.Errorf("%s is not force-pushed unless the user sets %s=1", request.Branch, setting.VCSForce.Name)
		}
		if err := checkCommits(request.Expected); err != nil && request.Expected != "" {
			return nil, err
		}
		args = append(args, "--force-with-lease="+ref+":"+request.Expected)
	}
	return append(args, "--", url, request.Commit+":"+ref), nil
}

func (j *job) push(ctx context.Context, request protocol.PushRequest) (string, error) {
	args, err := pushArgs(request, j.remote.URL, j.remote.MayForceMain)
	if err == nil {
		err = j.startGit(ctx, []string{request.Commit}, request.Shallow)
	}
	if err != nil {
		return "", err
	}
	said, err := j.run(ctx, "", nil, args...)
	return said, j.explain(err)
}

func (j *job) explain(err error) error {
	switch said := fmt.Sprint(err); {
	case strings.Contains(said, "could not read Username"), strings.Contains(said, "Permission denied ("):
		return fmt.Errorf("%w\nthe remote took none of the user's credentials; they come from a credential helper in the user's own git config, "+
			"gh auth login, GH_TOKEN, ~/.git-credentials, or an SSH agent or a key that has no passphrase", err)
	case strings.Contains(said, "Host key verification failed"):
		return fmt.Errorf("%w\nthe user must first check the host's key, as by a git fetch of their own", err)
	case strings.Contains(said, "Could not read from remote") && j.remote.SSHProxied:
		return fmt.Errorf("%w\nthe user's ssh config has a ProxyJump or ProxyCommand for this host, which nullray does not follow", err)
	}
	return err
}

func (j *job) fetch(ctx context.Context, request protocol.FetchRequest) (map[string]string, error) {
	if len(j.files) != 1 {
		return nil, errors.New("no pipe came with the request")
	}
	branches, err := j.fetchBranches(ctx, request)
	var wanted []string
	for _, commit := range branches {
		if !slices.Contains(request.Have, commit) {
			wanted = append(wanted, commit)
		}
	}
	if err == nil && wanted != nil {
		revisions := strings.Join(slices.Concat(wanted, []string{"--not"}, request.Have), "\n") + "\n"
		_, err = j.run(ctx, revisions, j.files[0], "git", "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
	}
	return branches, j.explain(err)
}

func (j *job) fetchBranches(ctx context.Context, request protocol.FetchRequest) (map[string]string, error) {
	pattern := "*"
	if request.Branch != "" {
		if err := checkBranch(request.Branch); err != nil {
			return nil, err
		}
		pattern = request.Branch
	}
	if err := j.startGit(ctx, request.Have, request.Shallow); err != nil {
		return nil, err
	}
	// With refs to them, git tells the remote which commits it need not send.
	var have strings.Builder
	for i, commit := range request.Have {
		fmt.Fprintf(&have, "%s refs/have/%d\n", commit, i)
	}
	if _, err := j.output(ctx, have.String(), "tee", "packed-refs"); err != nil {
		return nil, err
	}
	if _, err := j.output(ctx, "", "git", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", j.remote.URL, "+refs/heads/"+pattern+":refs/fetched/"+pattern); err != nil {
		return nil, err
	}
	listed, err := j.output(ctx, "", "git", "for-each-ref", "--format=%(objectname) %(refname:strip=2)", "refs/fetched")
	branches := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		commit, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		branches[name] = commit
	}
	return branches, err
}
