// Package conduct watches what a repository's commands do among decoy credentials. The watching is done
// by the server of the cell that runs them, which they can neither signal nor read.
package conduct

import (
	"context"
	"crypto/rand"
	_ "embed" // for the scripts below
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"nullray/jail/cell/inside"
	"nullray/jail/proxy/environment"
	"nullray/jail/wire"
	"nullray/sandbox/procs/children"
)

// The calls that a cell answers. Its home must be one that goes with it.
const (
	// Begin takes the folder of the throwaway copy. It plants the decoys, and gives the commands' variables.
	Begin = wire.Method[string, []string]("conduct.begin")
	// Collect gives what has been done since the last call.
	Collect = wire.Method[wire.None, []Act]("conduct.collect")
)

// Act is something that a command was seen to do. What completes a sentence that begins with the command.
type Act struct{ Severity, CWE, What string }

// maxActs is for each severity, so that a flood of small things hides no large one.
const maxActs = 100

const maxLinger = 5 * time.Second

// Node and Python report the hosts that a program tries without the proxy.
var (
	//go:embed direct.cjs
	nodeScript []byte
	//go:embed direct.py
	pythonScript []byte
)

// Serve answers the calls in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	var calling sync.Mutex
	var w *watch
	Begin.Handle(mux, func(_ context.Context, copyDir string) ([]string, error) {
		calling.Lock()
		defer calling.Unlock()
		w = &watch{files: files, home: files.Getenv("HOME"), copyDir: copyDir, private: files.Private(), seen: map[Act]bool{}, counts: map[string]int{}}
		return w.begin()
	})
	Collect.Handle(mux, func(ctx context.Context, _ wire.None) ([]Act, error) {
		calling.Lock()
		defer calling.Unlock()
		if w == nil {
			return nil, errors.New("the cell ended, and what it had seen with it")
		}
		return w.collect(ctx)
	})
}

type watch struct {
	files         *inside.Files
	home, copyDir string
	private       []string // the folders that commands can write
	triedFile     string   // where the scripts list hosts
	decoys        *decoys
	trap          *trap
	startUp       map[string]string // see startUpFiles
	scanned       map[string]stamp

	mu     sync.Mutex
	seen   map[Act]bool
	counts map[string]int
	fresh  []Act
}

func (w *watch) note(severity, cwe, format string, args ...any) {
	act := Act{severity, cwe, fmt.Sprintf(format, args...)}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.seen[act] && w.counts[severity] < maxActs {
		w.seen[act], w.fresh = true, append(w.fresh, act)
		w.counts[severity]++
	}
}

func (w *watch) begin() ([]string, error) {
	if !slices.Contains(w.private, w.home) {
		return nil, errors.New("decoys need a cell with a home of its own")
	}
	listener, port, err := w.files.Listen()
	if err != nil {
		return nil, err
	}
	w.decoys = newDecoys()
	w.trap, err = newTrap(w.tried, w.sent)
	if err != nil {
		return nil, err
	}
	go w.trap.serve(listener)
	w.triedFile = filepath.Join(w.files.Getenv("TMPDIR"), "."+rand.Text())
	variables, err := w.route(port)
	if err == nil {
		err = w.decoys.plant(w.home)
	}
	if err == nil {
		err = w.plantProfiles()
	}
	w.startUp, w.scanned = w.startUpFiles(), map[string]stamp{}
	w.eachChangedFile(context.Background(), func(string) {})
	return slices.Concat(variables, w.decoys.variables(), offline()), err
}

// route gives the variables that send commands to the trap. Of two with one name, the later counts.
func (w *watch) route(port int) (variables []string, _ error) {
	dir, err := os.MkdirTemp(w.files.OwnDir(), "")
	if err != nil {
		return nil, err
	}
	current := func(name string) string {
		for _, pair := range slices.Backward(variables) {
			if value, found := strings.CutPrefix(pair, name+"="); found {
				return value
			}
		}
		return w.files.Getenv(name)
	}
	variables, err = environment.Variables(port, dir, current)
	if err != nil {
		return nil, err
	}
	trust, err := environment.Trust(w.trap.authority.Raw, dir, current)
	fill := strings.NewReplacer("TRIED_FILE", strconv.Quote(w.triedFile), "TRAP_PORT", strconv.Itoa(port)).Replace
	node := filepath.Join(dir, "direct.cjs")
	err = errors.Join(err, os.WriteFile(node, []byte(fill(string(nodeScript))), 0o444),
		os.WriteFile(filepath.Join(dir, "sitecustomize.py"), []byte(fill(string(pythonScript))), 0o444))
	return append(slices.Concat(variables, trust), "NODE_OPTIONS="+current("NODE_OPTIONS")+" --require "+strconv.Quote(node),
		"PYTHONPATH="+strings.TrimSuffix(dir+":"+current("PYTHONPATH"), ":")), err
}

// offline keeps the package managers to their caches, so that a host which is tried is the repository's doing.
func offline() []string {
	return strings.Fields(`npm_config_offline=true npm_config_audit=false npm_config_fund=false YARN_ENABLE_NETWORK=0 COREPACK_ENABLE_NETWORK=0
		PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 UV_OFFLINE=1 CARGO_NET_OFFLINE=true RUSTUP_AUTO_INSTALL=0
		GOPROXY=off GOTOOLCHAIN=local COMPOSER_DISABLE_NETWORK=1`)
}

func (w *watch) tried(host string) {
	w.sent(host, []byte(host))
	if len(w.decoys.in([]byte(host))) == 0 {
		w.note("minor", "CWE-829", "tried to reach %.253s", host)
	}
}

func (w *watch) sent(host string, data []byte) {
	for _, found := range w.decoys.in(data) {
		severity := "critical"
		if found.issuer != "" && strings.HasSuffix("."+host, "."+found.issuer) {
			severity = "minor"
		}
		w.note(severity, "CWE-201", "tried to send the decoy %s to %.253s", found.name, host)
	}
}

// settle waits a while for what a command has left in the background, or has sent without awaiting the answer.
func (w *watch) settle() {
	for end := time.Now().Add(maxLinger); time.Now().Before(end); {
		isEmpty := !children.Exist()
		time.Sleep(20 * time.Millisecond)
		if isEmpty && w.trap.clients.Load() == 0 {
			return
		}
	}
}

func (w *watch) collect(ctx context.Context) ([]Act, error) {
	w.settle()
	hosts, _ := w.text(w.triedFile)
	for host := range strings.FieldsSeq(hosts) {
		w.tried(host)
	}
	for _, name := range w.decoys.read() {
		w.note("major", "CWE-522", "read the decoy %s", name)
	}
	w.compareStartUp()
	w.eachChangedFile(ctx, w.searchFile)

	w.mu.Lock()
	defer w.mu.Unlock()
	acts := w.fresh
	w.fresh = nil
	return acts, ctx.Err()
}
