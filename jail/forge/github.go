package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"nullray/jail/protocol"
)

// All that can be read.
const (
	Repository     protocol.Resource = ""
	PullsOf        protocol.Resource = "/pulls?state=open&head={}"
	Pull           protocol.Resource = "/pulls/{}"
	Reviews        protocol.Resource = "/pulls/{}/reviews"
	ReviewComments protocol.Resource = "/pulls/{}/comments"
	Comments       protocol.Resource = "/issues/{}/comments"
	CheckRuns      protocol.Resource = "/commits/{}/check-runs"
	Statuses       protocol.Resource = "/commits/{}/status"
	Annotations    protocol.Resource = "/check-runs/{}/annotations"
)

// api calls gh on a path below the remote's repository.
func (j *job) api(ctx context.Context, path, stdin string, flags ...string) ([]byte, error) {
	j.env = append(j.env, "GH_NO_UPDATE_NOTIFIER=1", "GH_PROMPT_DISABLED=1", "DO_NOT_TRACK=1", "NO_COLOR=1",
		"GH_HOST="+j.remote.Forge, "GH_TOKEN="+j.remote.Token, "GH_ENTERPRISE_TOKEN="+j.remote.Token)
	reply, err := j.output(ctx, stdin, append([]string{"gh", "api", "repos/" + j.remote.Repository + path}, flags...)...)
	if err != nil {
		err = fmt.Errorf("%w %.1000s", err, reply) // the reply has the details
	}
	return reply, err
}

// head names a branch as GitHub does: OWNER:BRANCH.
func (j *job) head(branch string) string { return j.remote.HeadOwner + ":" + branch }

func (j *job) openPull(ctx context.Context, request protocol.PullRequest) ([]byte, error) {
	if err := errors.Join(checkBranch(request.Head), checkBranch(request.Base)); err != nil {
		return nil, err
	}
	body, err := json.Marshal(struct {
		Title string `json:"title"`
		Body  string `json:"body"`
		Head  string `json:"head"`
		Base  string `json:"base"`
		Draft bool   `json:"draft"`
	}{request.Title, request.Body, j.head(request.Head), request.Base, request.Draft})
	if err != nil {
		return nil, err
	}
	return j.api(ctx, "/pulls", string(body), "--method", "POST", "--input", "-")
}

func (j *job) read(ctx context.Context, request protocol.ReadRequest) ([]byte, error) {
	id := request.ID
	switch request.Resource {
	case Repository:
	case PullsOf:
		if err := checkBranch(id); err != nil {
			return nil, err
		}
		id = url.QueryEscape(j.head(id))
	case Pull, Reviews, ReviewComments, Comments, CheckRuns, Statuses, Annotations:
		if !isHex(id) {
			return nil, fmt.Errorf("%q is neither a number nor a commit", id)
		}
	default:
		return nil, fmt.Errorf("%q cannot be read", request.Resource)
	}
	return j.api(ctx, strings.Replace(string(request.Resource), "{}", id, 1), "", "--paginate")
}
