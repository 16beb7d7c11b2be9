package supervisor

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"nullray/jail/cell"
	"nullray/jail/crash"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func checkGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || got != string(want) {
		t.Errorf("%s differs (%v); if that is meant, review the change that -update makes. Got:\n%s", path, err, got)
	}
}

func (kinds runKinds) String() string {
	var names []string
	for _, known := range []struct {
		kind runKinds
		name string
	}{
		{errand, "errand"}, {diagnosing, "diagnosing"}, {listing, "listing"}, {selfTest, "selfTest"}, {execution, "execution"}, {ownProject, "ownProject"},
		{hunt, "hunt"}, {repl, "repl"}, {writing, "writing"}, {pushing, "pushing"}, {delegating, "delegating"},
	} {
		if kinds&known.kind != 0 {
			names, kinds = append(names, known.name), kinds&^known.kind
		}
	}
	if kinds != 0 {
		panic("a kind of run has no name in this test")
	}
	return strings.Join(names, " ")
}

func TestTheTableOfRequests(t *testing.T) {
	var table strings.Builder
	answered := map[string]runKinds{}
	for _, request := range new(run).requests() {
		fmt.Fprintf(&table, "%-22s %s\n", request.Name, request.runs)
		if answered[request.Name]&request.runs != 0 {
			t.Errorf("%s has two handlers in one kind of run", request.Name)
		}
		answered[request.Name] |= request.runs
	}
	checkGolden(t, "requests.golden", table.String())
}

func TestTheTableOfCells(t *testing.T) {
	var table strings.Builder
	for _, row := range cellKinds() {
		policy := runtime.FuncForPC(reflect.ValueOf(row.policy).Pointer()).Name()
		fmt.Fprintf(&table, "%-14s %-16s %s\n", row.kind, policy[strings.LastIndexByte(policy, '.')+1:], row.runs)
	}
	checkGolden(t, "cells.golden", table.String())
}

// conversationOf takes flags, and variables as NAME=value.
func conversationOf(t *testing.T, line string) *run {
	t.Helper()
	var args []string
	environ := []string{"HOME=" + t.TempDir()}
	for word := range strings.FieldsSeq(line) {
		if strings.HasPrefix(word, "NULLRAY_") {
			environ = append(environ, word)
		} else {
			args = append(args, word)
		}
	}
	resolved, err := resolve(args, environ, false)
	if err != nil {
		t.Fatal(err)
	}
	return &run{kinds: conversationKinds(resolved), workspace: t.TempDir(), current: resolved.Settings}
}

func TestTheKindsOfAConversation(t *testing.T) {
	var table strings.Builder
	for _, line := range []string{
		"", "--mode ask", "NULLRAY_SUBAGENTS=0", "NULLRAY_VCS_NETWORK=0", "--print --mode ask NULLRAY_VCS_NETWORK=1", "--print --mode plan",
		"--print --mode edit", "--review", "NULLRAY_HUNT=auto NULLRAY_VCS_NETWORK=1", "--print NULLRAY_HUNT=auto",
	} {
		fmt.Fprintf(&table, "%-42s %s\n", line, conversationOf(t, line).kinds)
	}
	checkGolden(t, "kinds.golden", table.String())
}

func TestAPanicInAHandlerLeavesADump(t *testing.T) {
	r := conversationOf(t, "") // it has no gateway, so describing a provider panics
	defer func() {
		if recover() == nil || crash.Latest(r.settings().Dirs) == "" {
			t.Error("no panic, or no dump")
		}
	}()
	const emptyString = "\xa0"
	_, _, _ = r.allowedRequests()[string(protocol.DescribeProvider)](t.Context(), []byte(emptyString), nil)
}

func TestMalformedGrantsAreRefused(t *testing.T) {
	r := conversationOf(t, "")
	for _, host := range []setting.Host{{}, {Name: "a.test,b.test"}, {Name: "a.test\n"}, {Name: "a.test:80"}} {
		if checkRule(setting.Rule{Host: host}) == nil {
			t.Errorf("%q passes as a host", host)
		}
	}
	for _, widening := range []protocol.Widening{{List: -1}, {List: protocol.WritePaths, Items: []string{"/a,/b"}}} {
		if _, err := r.widen(t.Context(), widening); err == nil {
			t.Errorf("%v passes", widening)
		}
	}
}

// An agent that a repository has taken over can ask for anything, so the refusals are the supervisor's.
func TestSupervisorRefusesInAHunt(t *testing.T) {
	r := conversationOf(t, "--perms yolo NULLRAY_HUNT=auto NULLRAY_TOOLCHAIN=1 NULLRAY_SANDBOX_NET=full")
	allowed := r.allowedRequests()
	for request, want := range map[string]bool{string(protocol.Elevate): false, string(protocol.Widen): false, string(protocol.StartCell): true} {
		if _, served := allowed[request]; served != want {
			t.Errorf("%s is served: %v", request, served)
		}
	}
	for _, spec := range []cell.Spec{{Kind: cell.Edit}, {Kind: cell.MCP}, {Kind: cell.Fossil, Name: t.TempDir()}} {
		if _, err := r.policy(spec); err == nil {
			t.Errorf("%v was granted", spec)
		}
	}
	for _, kind := range []cell.Kind{cell.ReadOnly, cell.Review} {
		policy, err := r.policy(cell.Spec{Kind: kind})
		if err != nil || policy.KeepHome || len(policy.Hosts) > 0 {
			t.Errorf("%s: keeps a home: %v, hosts %v, %v", kind, policy.KeepHome, policy.Hosts, err)
		}
		for _, grant := range policy.Grants {
			if grant.Access == sandbox.Write || grant.Access == sandbox.Socket {
				t.Errorf("%s: %+v", kind, grant)
			}
		}
	}
	if r.is(writing) || setting.Net.In(r.settings()) != setting.NetOff {
		t.Error("the agent can write, or the network is on")
	}
}
