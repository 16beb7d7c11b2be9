package forge

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
)

const (
	commandTimeout = 30 * time.Minute
	maxOutput      = 8 << 20
)

// Server answers the agent's requests.
type Server struct {
	workspace string
	current   func() *setting.Settings
	newCell   func(cell.Spec) *cell.Client
	safePath  SafePath
	remotes   []profiles.Remote
	headers   gitconfig.File

	// policies holds that of each cell about to start, under a name that the agent never learns.
	policies sync.Map
	tokens   sync.Map
}

// SafePath gives a value of PATH on which no command can have changed the programs.
type SafePath func(programs ...string) (string, error)

// NewServer reads the remotes. Call it before any command has run, so that none can add one.
func NewServer(settings func() *setting.Settings, workspace string, newCell func(cell.Spec) *cell.Client, safePath SafePath) *Server {
	s := &Server{workspace: workspace, current: settings, newCell: newCell, safePath: safePath}
	s.remotes, s.headers = profiles.Remotes(settings(), workspace)
	return s
}

// Names answers the request of that name.
func (s *Server) Names(context.Context, wire.None) ([]string, error) { return s.names(), nil }

// Policy gives, once, the policy of a cell that the Server itself has asked for.
func (s *Server) Policy(_ *setting.Settings, spec cell.Spec) (sandbox.Policy, error) {
	if policy, ok := s.policies.LoadAndDelete(spec.Name); ok {
		return policy.(sandbox.Policy), nil
	}
	return sandbox.Policy{}, errors.New("only the supervisor starts the cell that holds credentials")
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

// job is one request's cell.
type job struct {
	*Server
	settings *setting.Settings
	to       address
	path     string

	cell *cell.Client
	dir  string // new and empty; also the home
	env  []string
}

func (s *Server) newJob(remote string, pushing bool) (j *job, err error) {
	j = &job{Server: s, settings: s.current()}
	if j.to, err = s.address(remote, pushing); err != nil {
		return nil, err
	}
	if err := setting.CheckOnline(j.settings); err != nil {
		return nil, err
	}
	j.path, err = s.safePath("git", "gh", "ssh", "bash", "cat", "tee", "mktemp", "rm")
	return j, err
}

// start builds the cell, which reaches host alone. End it with close, also after an error.
func (j *job) start(ctx context.Context, host setting.Host, grants profiles.Profile) error {
	grants.Name, grants.Hosts = string(cell.VCS), []string{host.String()}
	// A name reaches a private address only if the user has granted that address.
	for _, granted := range setting.Hosts.In(j.settings) {
		if address, _, _ := strings.Cut(granted.Name, "/"); isAddress(address) && (granted.Port == 0 || granted.Port == host.Port) {
			grants.Hosts = append(grants.Hosts, setting.Host{Name: granted.Name, Port: host.Port}.String())
		}
	}
	policy, err := profiles.RemotePolicy(j.settings, j.workspace, j.path, grants)
	if err != nil {
		return err
	}
	name := rand.Text()
	j.policies.Store(name, policy)
	defer j.policies.Delete(name)
	j.cell = j.newCell(cell.Spec{Kind: cell.VCS, Name: name})
	dir, err := j.output(ctx, "", "mktemp", "-d")
	if err == nil {
		j.dir = strings.TrimSpace(string(dir))
		j.env = append(j.env, "HOME="+j.dir, "GIT_CONFIG_GLOBAL=/dev/null")
	}
	return err
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func (j *job) close() {
	if j.dir != "" && setting.Sandbox.In(j.settings) == sandbox.Off { // otherwise it goes with the cell
		_, _ = j.output(context.Background(), "", "rm", "-rf", "--", j.dir)
	}
	if j.cell != nil {
		j.cell.Close()
	}
}

// run gives what the command said on stderr, which with an error is part of that.
func (j *job) run(ctx context.Context, stdin string, stdout io.Writer, argv ...string) (string, error) {
	stderr := cell.Buffer{Limit: maxOutput}
	command := cell.Command{Argv: argv, Dir: j.dir, Env: j.env, Timeout: commandTimeout}
	result, err := j.cell.Capture(ctx, command, strings.NewReader(stdin), stdout, &stderr)
	said := strings.TrimSpace(string(stderr.Kept))
	switch {
	case err != nil:
	case result.Status == 127:
		err = fmt.Errorf("%s is not installed, or only in a folder that commands can write to", argv[0])
	case result.Status != 0 || result.Cap != "":
		err = fmt.Errorf("%s %s failed: %s", argv[0], argv[1], cmp.Or(said, strings.Join(result.Notes, "; ")))
	}
	return said, err
}

func (j *job) output(ctx context.Context, stdin string, argv ...string) ([]byte, error) {
	stdout := cell.Buffer{Limit: maxOutput}
	_, err := j.run(ctx, stdin, &stdout, argv...)
	if stdout.Cut {
		return nil, fmt.Errorf("%s gave over %d MiB", argv[0], maxOutput>>20)
	}
	return stdout.Kept, err
}
