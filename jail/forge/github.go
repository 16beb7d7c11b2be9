package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"nullray/profiles"
)

// api calls gh on a path below the remote's repository.
func (s *Server) api(ctx context.Context, remote, path, stdin string, flags ...string) ([]byte, error) {
	j, err := s.newJob(remote, false)
	if err != nil {
		return nil, err
	}
	defer j.close()
	owner, name, err := j.to.repository()
	if err != nil {
		return nil, err
	}
	token := j.token(ctx)
	if token == "" {
		return nil, fmt.Errorf("the user has no token for %s; they can run gh auth login, or set GH_TOKEN, or GH_HOST and GH_ENTERPRISE_TOKEN", j.to.forge())
	}
	if err := j.start(ctx, j.to.apiHost(), profiles.Profile{}); err != nil {
		return nil, err
	}
	j.env = append(append(j.env, quietGH()...), "GH_HOST="+j.to.forge(), "GH_TOKEN="+token, "GH_ENTERPRISE_TOKEN="+token)
	reply, err := j.output(ctx, stdin, append([]string{"gh", "api", "repos/" + owner + "/" + name + path}, flags...)...)
	if err != nil {
		err = fmt.Errorf("%w %.1000s", err, reply) // the reply has the details
	}
	return reply, err
}

// head names a branch of a remote as GitHub does: OWNER:BRANCH.
func (s *Server) head(remote, branch string) (string, error) {
	from, err := s.address(remote, true)
	if err != nil {
		return "", err
	}
	owner, _, err := from.repository()
	return owner + ":" + branch, errors.Join(err, checkBranch(branch))
}

// OpenPull answers the request of that name.
func (s *Server) OpenPull(ctx context.Context, request PullRequest) ([]byte, error) {
	head, err := s.head(request.HeadRemote, request.Head)
	if err = errors.Join(err, checkBranch(request.Base)); err != nil {
		return nil, err
	}
	body, err := json.Marshal(struct {
		Title string `json:"title"`
		Body  string `json:"body"`
		Head  string `json:"head"`
		Base  string `json:"base"`
		Draft bool   `json:"draft"`
	}{request.Title, request.Body, head, request.Base, request.Draft})
	if err != nil {
		return nil, err
	}
	return s.api(ctx, request.Remote, "/pulls", string(body), "--method", "POST", "--input", "-")
}

// Read answers the request of that name.
func (s *Server) Read(ctx context.Context, request ReadRequest) ([]byte, error) {
	id := request.ID
	switch request.Resource {
	case Repository:
	case PullsOf:
		head, err := s.head(request.HeadRemote, id)
		if err != nil {
			return nil, err
		}
		id = url.QueryEscape(head)
	case Pull, Reviews, ReviewComments, Comments, CheckRuns, Statuses, Annotations:
		if !isHex(id) {
			return nil, fmt.Errorf("%q is neither a number nor a commit", id)
		}
	default:
		return nil, fmt.Errorf("%q cannot be read", request.Resource)
	}
	return s.api(ctx, request.Remote, strings.Replace(string(request.Resource), "{}", id, 1), "", "--paginate")
}
