// Package inspector is the confined process that reads and parses files for the supervisor,
// which asks through sandbox/inspect. The supervisor imports none of this.
package inspector

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"nullray/profiles"
	"nullray/profiles/adopt"
	"nullray/profiles/extensions"
	"nullray/profiles/identity"
	"nullray/profiles/setup"
	"nullray/profiles/toolchain"
	"nullray/sandbox"
	"nullray/sandbox/confine"
	"nullray/sandbox/gitrepo"
	"nullray/sandbox/gitrepo/discovery"
	"nullray/sandbox/inspect"
	"nullray/sandbox/restrict"
)

// RuleParser finds the Read deny rules. It is the agent's, so that both understand a rule alike.
type RuleParser func(profiles.RuleSources) ([]sandbox.Unreadable, error)

// jobs is all that an inspector can be asked.
func jobs(parseRules RuleParser) []job {
	return []job{
		answer(profiles.Surroundings, parseRules.survey),
		answer(profiles.ClaudeRules, setup.ClaudeRules),
		answer(discovery.Git, infallible(gitrepo.Discover)),
		answer(discovery.WorkTree, infallible(gitrepo.WorkTreeOf)),
		answer(discovery.Fossil, gitrepo.ListsCheckout),
		answer(profiles.UserGit, infallible(identity.Git)),
		answer(profiles.SSHConfig, infallible(identity.SSH)),
		answer(profiles.Signable, identity.Signable),
		answer(profiles.OtherAgents, infallible(adopt.Scan)),
		answer(profiles.UserSetup, setup.Read),
		answer(profiles.KeyHolders, infallible(findKeyHolders)),
		answer(profiles.DotenvValues, findDotenvValues),
		answer(profiles.RegistryLogins, infallible(findLogins)),
		answer(profiles.AdministratorsPolicy, parseBounds),
		answer(profiles.OwnProfile, parseOwnProfile),
		answer(profiles.KubeServer, findKubeServer),
		answer(extensions.MCPFile, parseMCP),
		answer(extensions.BackendsFile, parseBackends),
	}
}

func (parseRules RuleParser) survey(q profiles.Survey) (found profiles.Findings, err error) {
	var git sync.WaitGroup
	if q.Git != nil {
		git.Go(func() { found.Git = gitrepo.Discover(*q.Git) })
	}
	found.Tools = toolchain.Find(q.Tools)
	if q.Rules != nil {
		found.Unreadable, err = parseRules(*q.Rules)
	}
	git.Wait()
	return found, err
}

// Serve answers the one question on stdin.
func Serve(parseRules RuleParser) error {
	in := msgpack.NewDecoder(os.Stdin)
	var header inspect.Header
	if err := in.Decode(&header); err != nil {
		return fmt.Errorf("the inspector role is for nullray's own use: %w", err)
	}
	// Without seccomp nothing is confined, and the run says so.
	if host := restrict.ProbeHost(); host.Seccomp && !header.Unconfined {
		if err := confine.Agent(header.Policy, host); err != nil {
			return reply(struct{}{}, err)
		}
	}
	for _, j := range jobs(parseRules) {
		if j.name == header.Job {
			return j.serve(in)
		}
	}
	return fmt.Errorf("there is no job %q", header.Job)
}

type job struct {
	name  string
	serve func(*msgpack.Decoder) error
}

func answer[Q, A any](name inspect.Job[Q, A], work func(Q) (A, error)) job {
	return job{string(name), func(in *msgpack.Decoder) error {
		var question Q
		if err := in.Decode(&question); err != nil {
			return err
		}
		go endWithSupervisor()
		return reply(work(question))
	}}
}

func infallible[Q, A any](work func(Q) A) func(Q) (A, error) {
	return func(question Q) (A, error) { return work(question), nil }
}

func endWithSupervisor() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func reply[A any](answer A, failure error) error {
	r := inspect.Reply[A]{Answer: answer}
	if failure != nil {
		r.Error = failure.Error()
	}
	body, err := msgpack.Marshal(r)
	if err != nil {
		return err
	}
	if _, err := os.Stdout.Write(body); err != nil {
		return err
	}
	return os.Stdout.Close()
}
