package vcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/internal/git"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
	"nullray/sandbox/inertgit"
)

// No key is in the jail, so git makes each commit unsigned. It is then made again, with a signature from the supervisor.

// SignCommits follows a call in which git may have made some.
func (r *Repository) SignCommits(ctx context.Context, call agent.Call, result agent.Result) agent.Result {
	if !r.present || result.Failed || r.Mode().ReadOnly || !mayHaveCommitted(call) {
		return result
	}
	repo, err := git.Open(ctx, r.Cell(), "")
	if err != nil {
		return result
	}
	// Off a branch a rebase may be under way, which goes by its commits' names.
	if branch, err := currentBranch(ctx, repo); err == nil {
		result.Text += r.sign(ctx, repo, branch, r.sinceStart())
	}
	return result
}

func mayHaveCommitted(call agent.Call) bool {
	switch call.Tool.Name {
	case "vcs_pull":
		args, _ := agent.Decode[remoteArgs](call.Args)
		return args.Rebase
	case "run_shell":
		_, rest, _ := strings.Cut(call.Subject(), "git ")
		return slices.ContainsFunc(strings.Fields(rest), func(word string) bool {
			return slices.Contains([]string{"commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull"}, strings.TrimRight(word, ";)"))
		})
	}
	return false
}

func (k kit) sinceStart() string { return fmt.Sprint("--max-age=", k.started.Unix()) }

// sign signs what this run has committed to a branch, or with none to HEAD, if the user signs commits. It gives lines for
// the model. The user hears of the unpushed commits that stay unsigned, among those that rev-list's limit lets through.
// A subagent's commits are not brought back.
func (k kit) sign(ctx context.Context, repo git.Repo, branch, limit string) (said string) {
	files := repo.With("GIT_CONFIG_COUNT=0") // past the override that our own git has
	// The user's global setting reaches a cell as nullray.gpgsign.
	wanted, _ := files.Line(ctx, "config", "--type=bool", "--get-regexp", `^(commit|nullray)\.gpgsign$`)
	if k.Parent != nil || !strings.HasSuffix(wanted, " true") {
		return ""
	}
	ref := "HEAD"
	if branch != "" {
		ref = "refs/heads/" + branch
	}
	var err error
	if own, _ := files.Line(ctx, "config", "--get-regexp", `^(user\.signingkey|gpg\.format)$`); own != "" {
		err = errors.New("the repository's config chooses the key, and nullray takes that only from the user's own")
	} else {
		said, err = k.replaceWithSigned(ctx, repo, ref, branch)
	}
	listed, _ := repo.Output(ctx, "rev-list", "--pretty=raw", limit, ref, "--not", "--remotes", "--")
	unsigned := strings.Count(listed, "\ncommitter ") - strings.Count(listed, "\ngpgsig")
	if unsigned <= 0 {
		return said
	}
	why := cmp.Or(err, errors.New("nullray signs only the user's commits of this run that no other branch or tag holds"))
	note := fmt.Sprintf("commit.gpgsign is set, but commits on %s stay unsigned: %v", cmp.Or(branch, ref), why)
	if _, repeated := k.noticed.LoadOrStore(note, true); !repeated {
		k.Notice("%s", readable(note))
	}
	return fmt.Sprintf("%s\n[%s (%d in all)]", said, note, unsigned)
}

// replaceWithSigned moves ref once, or not at all. It leaves alone what is older than the run, or on any other ref.
func (k kit) replaceWithSigned(ctx context.Context, repo git.Repo, ref, branch string) (string, error) {
	tip := commitOf(ctx, repo, ref)
	listed, err := repo.Output(ctx, "rev-list", "--topo-order", "--reverse", k.sinceStart(), tip, "--not", "--remotes", "--tags", "--exclude="+branch, "--branches", "--")
	if err != nil {
		return "", err
	}
	user, err := repo.Line(ctx, "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return "", err
	}
	user, _, _ = strings.Cut(user, ">")
	signed := map[string]string{} // by the name that each had
	var pairs strings.Builder
	for name := range strings.FieldsSeq(listed) {
		text, err := repo.Output(ctx, "cat-file", "commit", name)
		if err != nil {
			return "", err
		}
		old := parseCommit(text)
		renewed, moved := old.unsignedOn(signed)
		isUsers := old.has("committer " + user + ">")
		if !moved && (old.has("gpgsig") || !isUsers) {
			continue
		}
		if !isUsers {
			return "", fmt.Errorf("that would change %.12s, which somebody else has committed", name)
		}
		signed[name], err = k.storeSigned(ctx, repo, renewed, len(name))
		if err != nil {
			return "", err
		}
		fmt.Fprintln(&pairs, name, signed[name])
	}
	if signed[tip] == "" {
		return "", nil
	}
	if err := repo.Run(ctx, nil, nil, "update-ref", "-m", inertgit.SignedInReflog, ref, signed[tip], tip); err != nil {
		return "", err
	}
	if setting.Provenance.In(k.Settings()) {
		err = repo.Run(ctx, strings.NewReader(pairs.String()), nil, "notes", "--ref=ai-provenance", "copy", "--force", "--stdin")
	}
	return fmt.Sprintf("\n[signed with the user's key, so %s is now at %.12s]", cmp.Or(branch, ref), signed[tip]), err
}

func (k kit) storeSigned(ctx context.Context, repo git.Repo, c commitText, nameLength int) (string, error) {
	signature, err := protocol.Sign.Call(ctx, k.Supervisor, []byte(c.String()))
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(string(signature), "-----BEGIN ") {
		return "", errors.New("the user's signing program gave no signature")
	}
	field := "gpgsig "
	if nameLength == 64 {
		field = "gpgsig-sha256 "
	}
	c.fields = append(c.fields, field+strings.ReplaceAll(strings.TrimSpace(string(signature)), "\n", "\n "))
	var name strings.Builder
	err = repo.Run(ctx, strings.NewReader(c.String()), &name, "hash-object", "-t", "commit", "-w", "--stdin")
	return strings.TrimSpace(name.String()), err
}

// commitText is a commit object. A field holds the lines that continue it.
type commitText struct {
	fields  []string
	message string
}

func parseCommit(text string) (c commitText) {
	header, message, _ := strings.Cut(text, "\n\n")
	c.message = message
	for line := range strings.SplitSeq(header, "\n") {
		if strings.HasPrefix(line, " ") && len(c.fields) > 0 {
			c.fields[len(c.fields)-1] += "\n" + line
		} else {
			c.fields = append(c.fields, line)
		}
	}
	return c
}

func (c commitText) String() string { return strings.Join(c.fields, "\n") + "\n\n" + c.message }

func (c commitText) has(start string) bool {
	return slices.ContainsFunc(c.fields, func(field string) bool { return strings.HasPrefix(field, start) })
}

// unsignedOn gives the commit without a signature, on the replacements of its parents. moved says that there was one.
func (c commitText) unsignedOn(replacements map[string]string) (renewed commitText, moved bool) {
	renewed.message = c.message
	for _, field := range c.fields {
		if parent, isParent := strings.CutPrefix(field, "parent "); isParent && replacements[parent] != "" {
			field, moved = "parent "+replacements[parent], true
		}
		if !strings.HasPrefix(field, "gpgsig") {
			renewed.fields = append(renewed.fields, field)
		}
	}
	return renewed, moved
}
