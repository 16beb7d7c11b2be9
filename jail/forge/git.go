package forge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// startGit makes the cell's own repository, which reads the workspace's objects.
// commits are some of the workspace's, and show the hash that it uses.
func (j *job) startGit(ctx context.Context, commits, shallow []string) error {
	objects, err := profiles.GitObjects(j.settings, j.workspace)
	if err = errors.Join(err, checkCommits(slices.Concat(commits, shallow)...)); err != nil {
		return err
	}
	config := [][2]string{
		{"core.hooksPath", "/dev/null"}, {"credential.helper", ""}, {"core.alternateRefsCommand", "true"},
		{"gc.auto", "0"}, {"maintenance.auto", "false"},
	}
	var grants profiles.Profile
	if j.to.Scheme == "ssh" {
		j.env = j.sshAccess(&grants, setting.Sandbox.In(j.settings) != sandbox.Off)
	} else {
		config = append(config, j.httpConfig(ctx)...)
	}
	grants.Read = append(grants.Read, objects)
	if err := j.start(ctx, j.to.host, grants); err != nil {
		return err
	}
	j.env = append(j.env, "LC_ALL=C", "GIT_DIR="+j.dir, "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL="+j.to.Scheme,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES="+strconv.Quote(objects), fmt.Sprint("GIT_CONFIG_COUNT=", len(config)))
	for i, pair := range config {
		j.env = append(j.env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, pair[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, pair[1]))
	}
	if len(commits) > 0 && len(commits[0]) == 64 {
		j.env = append(j.env, "GIT_DEFAULT_HASH=sha256")
	}
	if _, err = j.output(ctx, "", "git", "init", "--quiet", "--bare", "--template="); err == nil && len(shallow) > 0 {
		_, err = j.output(ctx, strings.Join(shallow, "\n")+"\n", "tee", "shallow")
	}
	return err
}

// pushArgs are git's. No branch is ever deleted, and main and master are forced only by the user's setting.
func pushArgs(request PushRequest, url string, mayForceMain bool) ([]string, error) {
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

// Push answers the request of that name.
func (s *Server) Push(ctx context.Context, request PushRequest) (string, error) {
	j, err := s.newJob(request.Remote, true)
	if err != nil {
		return "", err
	}
	defer j.close()
	args, err := pushArgs(request, j.to.forGit(), setting.VCSForce.In(j.settings))
	if err == nil {
		err = j.startGit(ctx, []string{request.Commit}, request.Shallow)
	}
	if err != nil {
		return "", err
	}
	said, err := j.run(ctx, "", nil, args...)
	return said, explain(err)
}

func explain(err error) error {
	if err != nil && (strings.Contains(err.Error(), "could not read Username") || strings.Contains(err.Error(), "Permission denied (")) {
		return fmt.Errorf("%w\nthe remote took none of the user's credentials; they come from gh auth login, GH_TOKEN, ~/.git-credentials or an SSH agent or key", err)
	}
	return err
}

// Fetch answers the request of that name.
func (s *Server) Fetch(ctx context.Context, request FetchRequest, files wire.Files) (map[string]string, wire.Files, error) {
	files.Close()
	j, err := s.newJob(request.Remote, false)
	if err != nil {
		return nil, nil, err
	}
	branches, err := j.fetchBranches(ctx, request)
	var wanted []string
	for _, commit := range branches {
		if !slices.Contains(request.Have, commit) {
			wanted = append(wanted, commit)
		}
	}
	var pack, sink *os.File
	if err == nil && wanted != nil {
		pack, sink, err = os.Pipe()
	}
	if pack == nil {
		j.close()
		return branches, nil, explain(err)
	}
	go func() {
		defer j.close()
		defer sink.Close()
		// A pack that is cut short fails its checksum at the other end.
		revisions := strings.Join(slices.Concat(wanted, []string{"--not"}, request.Have), "\n") + "\n"
		_, _ = j.run(context.WithoutCancel(ctx), revisions, sink, "git", "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
	}()
	return branches, wire.Files{pack}, nil
}

func (j *job) fetchBranches(ctx context.Context, request FetchRequest) (map[string]string, error) {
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
	if _, err := j.output(ctx, "", "git", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", j.to.forGit(), "+refs/heads/"+pattern+":refs/fetched/"+pattern); err != nil {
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
