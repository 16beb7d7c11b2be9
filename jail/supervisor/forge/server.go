// Package forge is the supervisor's half of the networked vcs tools. It finds a remote's host and
// the user's credentials for it, and starts a cell that has both, lasts for one call, and is out
// of the agent's reach. jail/forge does the work there; its reply is passed on unread.
package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"
)

// Server answers the agent's requests.
type Server struct {
	workspace string
	current   func() *setting.Settings
	newCell   func(sandbox.Policy) *cell.Client
	safePath  SafePath
	remotes   []discovery.Remote
	headers   []discovery.Header
	tokens    sync.Map // by host, as gh has given them
}

// SafePath gives a value of PATH on which no command can have changed the programs.
type SafePath func(programs ...string) (string, error)

// NewServer reads the remotes. Call it before any command has run, so that none can add one.
func NewServer(settings func() *setting.Settings, workspace string, newCell func(sandbox.Policy) *cell.Client, safePath SafePath) (s *Server, err error) {
	s = &Server{workspace: workspace, current: settings, newCell: newCell, safePath: safePath}
	s.remotes, s.headers, err = profiles.Remotes(settings(), workspace)
	return s, err
}

// Names answers protocol.ListRemotes.
func (s *Server) Names(context.Context, wire.None) ([]string, error) { return s.names(), nil }

// Push answers protocol.Push.
func (s *Server) Push(ctx context.Context, request protocol.PushRequest) (string, error) {
	j, err := s.gitJob(ctx, request.Remote, true)
	if err != nil {
		return "", err
	}
	return passOn(ctx, j, protocol.Push, request, nil)
}

// Fetch answers protocol.Fetch.
func (s *Server) Fetch(ctx context.Context, request protocol.FetchRequest, pipe wire.Files) (map[string]string, wire.Files, error) {
	defer pipe.Close()
	j, err := s.gitJob(ctx, request.Remote, false)
	if err != nil {
		return nil, nil, err
	}
	branches, err := passOn(ctx, j, protocol.Fetch, request, pipe)
	return branches, nil, err
}

// OpenPull answers protocol.OpenPull.
func (s *Server) OpenPull(ctx context.Context, request protocol.PullRequest) ([]byte, error) {
	j, err := s.apiJob(ctx, request.Remote, request.HeadRemote)
	if err != nil {
		return nil, err
	}
	return passOn(ctx, j, protocol.OpenPull, request, nil)
}

// Read answers protocol.ReadForge.
func (s *Server) Read(ctx context.Context, request protocol.ReadRequest) ([]byte, error) {
	j, err := s.apiJob(ctx, request.Remote, request.HeadRemote)
	if err != nil {
		return nil, err
	}
	return passOn(ctx, j, protocol.ReadForge, request, nil)
}

func (s *Server) names() (names []string) {
	for _, remote := range s.remotes {
		names = append(names, remote.Name)
	}
	return names
}

func (s *Server) address(name string, pushing bool) (address, error) {
	at := slices.Index(s.names(), name)
	if at < 0 {
		return address{}, fmt.Errorf("the repository had no remote %q when nullray started; it had %s", name, cmp.Or(strings.Join(s.names(), ", "), "none"))
	}
	text := s.remotes[at].FetchURL
	if pushing {
		text = s.remotes[at].PushURL
	}
	to, err := parseAddress(text)
	if err != nil {
		return to, fmt.Errorf("remote %s: %w", name, err)
	}
	return to, nil
}

// job is what one request's cell is granted and told.
type job struct {
	*Server
	settings *setting.Settings
	to       address
	path     string

	host   setting.Host // the only one that it reaches
	grants profiles.Profile
	remote protocol.Remote
}

func (s *Server) newJob(remote string, pushing bool) (*job, error) {
	to, err := s.address(remote, pushing)
	if err != nil {
		return nil, err
	}
	j := &job{Server: s, settings: s.current(), to: to}
	if err := setting.CheckOnline(j.settings); err != nil {
		return nil, err
	}
	j.path, err = s.safePath("git", "gh", "ssh", "bash", "cat", "tee", "mktemp", "rm")
	return j, err
}

func (s *Server) gitJob(ctx context.Context, remote string, pushing bool) (*job, error) {
	j, err := s.newJob(remote, pushing)
	if err != nil {
		return nil, err
	}
	objects, err := profiles.GitObjects(j.settings, j.workspace)
	if err != nil {
		return nil, err
	}
	j.host, j.grants.Read = j.to.host, []string{objects}
	j.remote = protocol.Remote{
		URL: j.to.forGit(), Scheme: j.to.Scheme, HostPort: j.host.String(), Objects: objects, MayForceMain: setting.VCSForce.In(j.settings),
	}
	if j.to.Scheme == "ssh" {
		j.grantSSH()
	} else {
		j.remote.Headers = j.httpHeaders(ctx)
	}
	return j, nil
}

// apiJob is for a call to GitHub about a remote's repository. headRemote may be empty.
func (s *Server) apiJob(ctx context.Context, remote, headRemote string) (*job, error) {
	j, err := s.newJob(remote, false)
	if err != nil {
		return nil, err
	}
	owner, name, err := j.to.repository()
	if err != nil {
		return nil, err
	}
	j.host = j.to.apiHost()
	j.remote = protocol.Remote{Forge: j.to.forge(), Repository: owner + "/" + name, Token: j.token(ctx)}
	if j.remote.Token == "" {
		return nil, fmt.Errorf("the user has no token for %s; they can run gh auth login, or set GH_TOKEN, or GH_HOST and GH_ENTERPRISE_TOKEN", j.to.forge())
	}
	if headRemote == "" {
		return j, nil
	}
	head, err := s.address(headRemote, true)
	if err == nil {
		j.remote.HeadOwner, _, err = head.repository()
	}
	return j, err
}

// passOn makes the agent's request of a new cell, and ends that.
func passOn[Request, Reply any](ctx context.Context, j *job, method wire.Method[Request, Reply], request Request, files wire.Files) (reply Reply, err error) {
	j.grants.Name, j.grants.Hosts = string(cell.VCS), []string{j.host.String()}
	// A name reaches a private address only if the user has granted that address.
	for _, rule := range setting.Hosts.In(j.settings) {
		granted := rule.Host
		address, _, _ := strings.Cut(granted.Name, "/")
		if _, err := netip.ParseAddr(address); err == nil && rule.Whole() && (granted.Port == 0 || granted.Port == j.host.Port) {
			j.grants.Hosts = append(j.grants.Hosts, setting.Host{Name: granted.Name, Port: j.host.Port}.String())
		}
	}
	policy, err := profiles.RemotePolicy(j.settings, j.workspace, j.path, j.grants)
	if err != nil {
		return reply, err
	}
	worker := j.newCell(policy)
	defer worker.Close()
	j.remote.Confined = setting.Sandbox.In(j.settings) != sandbox.Off
	reply, unasked, err := protocol.InCell(method).CallFiles(ctx, worker, protocol.VCSJob[Request]{Request: request, Remote: j.remote}, files)
	unasked.Close()
	return reply, err
}
