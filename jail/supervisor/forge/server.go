// Package forge is the supervisor's half of the networked vcs tools. It finds a remote's host and
// the user's credentials for it, and starts a cell that has both, lasts for one call, and is out
// of the agent's reach. jail/forge does the work there; its reply is passed on unread. It also has commits signed.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"nullray/elevate"
	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"
	"nullray/sandbox/safetext"
)

// Run is what a Server needs of the supervisor's run.
type Run struct {
	Workspace string
	Settings  func() *setting.Settings
	Writable  func() (elevate.Writable, error)
	NewCell   func(sandbox.Policy) *cell.Client
	// Approve and Passphrase ask the user, if there is one.
	Approve    func(ctx context.Context, subject, question string) bool
	Passphrase func(ctx context.Context, question string) ([]byte, error)
}

// Server answers the agent's requests.
type Server struct {
	Run
	asks    bool // about each remote, since NULLRAY_VCS_NETWORK has not allowed them
	remotes func() ([]discovery.Remote, []discovery.Header, error)
	tokens  sync.Map // by host, as gh has given them
	agreed  sync.Map // by subject

	signing    sync.Mutex
	passphrase []byte
}

// NewServer must be called before any command has run: remotes that nobody is asked about are those of that moment.
func NewServer(run Run) (*Server, error) {
	s := &Server{Run: run, asks: !setting.VCSNetwork.In(run.Settings())}
	s.remotes = func() ([]discovery.Remote, []discovery.Header, error) {
		return profiles.Remotes(s.Settings(), s.Workspace)
	}
	if s.asks {
		return s, nil
	}
	remotes, headers, err := s.remotes()
	s.remotes = func() ([]discovery.Remote, []discovery.Header, error) { return remotes, headers, nil }
	return s, err
}

// approved asks the user, unless they have agreed to the subject in this run.
func (s *Server) approved(ctx context.Context, subject, question string) bool {
	_, agreed := s.agreed.Load(subject)
	agreed = agreed || s.Approve(ctx, subject, safetext.Line(question))
	if agreed {
		s.agreed.Store(subject, true)
	}
	return agreed
}

// Names answers protocol.ListRemotes.
func (s *Server) Names(context.Context, wire.None) ([]string, error) {
	remotes, _, err := s.remotes()
	return names(remotes), err
}

// Push answers protocol.Push.
func (s *Server) Push(ctx context.Context, request protocol.PushRequest) (string, error) {
	j, err := s.gitJob(ctx, request.Remote, toPush)
	if err != nil {
		return "", err
	}
	return passOn(ctx, j, protocol.Push, request, nil)
}

// Fetch answers protocol.Fetch.
func (s *Server) Fetch(ctx context.Context, request protocol.FetchRequest, pipe wire.Files) (map[string]string, wire.Files, error) {
	defer pipe.Close()
	j, err := s.gitJob(ctx, request.Remote, toFetch)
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

func names(remotes []discovery.Remote) (names []string) {
	for _, remote := range remotes {
		names = append(names, remote.Name)
	}
	return names
}

// purpose is what a remote is wanted for, as the user is told.
type purpose string

const (
	toPush  purpose = "push to"
	toFetch purpose = "fetch from"
	toCall  purpose = "handle the pull requests of"
)

func (j *job) address(name string, wanted purpose) (address, error) {
	at := slices.Index(names(j.known), name)
	if at < 0 {
		return address{}, fmt.Errorf("the repository had no remote %q when nullray read its config; it had %s", name, cmp.Or(strings.Join(names(j.known), ", "), "none"))
	}
	text := j.known[at].FetchURL
	if wanted == toPush {
		text = j.known[at].PushURL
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
	writable elevate.Writable
	path     string // a value of PATH on which no command can have changed the programs
	known    []discovery.Remote
	headers  []discovery.Header
	to       address
	ssh      profiles.SSHHost

	host   setting.Host // the only one that it reaches
	grants profiles.Profile
	remote protocol.Remote
}

// newJob reads the remote's address once, so the one that the user is shown is the one that is used.
func (s *Server) newJob(ctx context.Context, remote string, wanted purpose) (j *job, err error) {
	j = &job{Server: s, settings: s.Settings()}
	if err := setting.CheckOnline(j.settings); err != nil {
		return nil, err
	}
	j.writable, err = s.Writable()
	if err != nil {
		return nil, err
	}
	j.path = j.writable.SafePath(j.settings.Var("PATH"), "git", "gh", "ssh", "bash", "cat", "tee", "mktemp", "rm")
	if j.path == "" {
		return nil, errors.New("every folder on PATH is one that commands can write to")
	}
	j.known, j.headers, err = s.remotes()
	if err != nil {
		return nil, err
	}
	j.to, err = j.address(remote, wanted)
	if err == nil && j.to.Scheme == "ssh" {
		err = j.findSSHHost(ctx)
	}
	if err != nil {
		return nil, err
	}
	where := j.to.forGit()
	if j.to.Scheme == "ssh" {
		where += " (ssh to " + j.ssh.User + "@" + j.ssh.HostPort + ")"
	}
	question := fmt.Sprintf("The model wants to %s %s, with your credentials. A yes lets it fetch, push and handle pull requests there.", wanted, where)
	agreed := !s.asks || s.approved(ctx, where, question)
	if !agreed {
		return nil, fmt.Errorf("the user has not agreed to the use of %s", where)
	}
	return j, nil
}

func (s *Server) gitJob(ctx context.Context, remote string, wanted purpose) (*job, error) {
	j, err := s.newJob(ctx, remote, wanted)
	if err != nil {
		return nil, err
	}
	objects, err := profiles.GitObjects(j.settings, j.Workspace)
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
	j, err := s.newJob(ctx, remote, toCall)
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
	head, err := j.address(headRemote, toPush)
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
	policy, err := profiles.RemotePolicy(j.settings, j.Workspace, j.path, j.grants)
	if err != nil {
		return reply, err
	}
	worker := j.NewCell(policy)
	defer worker.Close()
	j.remote.Confined = setting.Sandbox.In(j.settings) != sandbox.Off
	return protocol.InCell(method).CallWith(ctx, worker, protocol.VCSJob[Request]{Request: request, Remote: j.remote}, files)
}
