package sandbox

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var testLandmarks = []Landmark{
	{Path: "/h/dotfiles/bashrc", What: "a start-up file", Unexpected: true},
	{Path: "/h/.local/bin", What: "a folder on PATH"},
	{Path: "/h/p/.venv/bin", What: "a folder on PATH"},
}

func planUnder(grants ...Grant) Plan {
	policy := Policy{Grants: grants, Denials: []Denial{{Path: "/h/.local/bin"}}}
	return MakePlan(Warn, Host{Seccomp: true, LandlockABI: 9}, Needs{}).Under(Reach{Policies: []Policy{policy}, Landmarks: testLandmarks})
}

func TestWhatAGrantDoesToThePromises(t *testing.T) {
	for _, c := range []struct {
		grant       Grant
		given, lost string
	}{
		{Grant{Path: "/h/q", Access: Write, Origin: WorkspaceOrigin}, "", ""},
		{Grant{Path: "/h/p", Access: Write, Origin: WorkspaceOrigin}, "S16", ""},
		{Grant{Path: "/h/p/.venv/bin/project", Access: Write, Origin: WorkspaceOrigin}, "", ""},
		{Grant{Path: "/h/dotfiles", Access: Write, Origin: WorkspaceOrigin}, "", "S16"},
		{Grant{Path: "/h/dotfiles", Access: Read, Origin: WorkspaceOrigin}, "", ""},
		{Grant{Path: "/h/dotfiles", Access: Write, Origin: "mine"}, "S16", ""},
		{Grant{Path: "/h/.local/bin/tool", Access: Write, Origin: "mine"}, "S16", ""},
		{Grant{Path: "/h/.local", Access: Write, Origin: "mine"}, "", ""}, // its bin is denied
		{Grant{Path: "/run/db.sock", Access: Socket, Origin: "mine"}, "S8", ""},
		{Grant{Path: "/run/docker.sock", Access: Socket, Origin: "mine"}, WholeMachine, ""},
		{Grant{Path: "/run/user/1/bus", Access: Socket, Origin: "mine"}, WholeMachine, ""},
		{Grant{Path: "/dev/nvme0n1", Access: Device, Origin: "mine"}, WholeMachine, ""},
		{Grant{Path: "/dev/pts/3", Access: Device, Origin: "mine"}, "S10", ""},
		{Grant{Path: "/dev/tty", Access: Device, Origin: "system"}, "", ""},
	} {
		plan := planUnder(c.grant)
		given, lost := strings.Join(plan.InState(GivenAway), " "), strings.Join(plan.InState(NotKept), " ")
		if given != c.given || lost != c.lost {
			t.Errorf("%+v: gives away %q and loses %q", c.grant, given, lost)
		}
	}
}

func TestAFurtherGrantNeverRestoresAPromise(t *testing.T) {
	grant := rapid.Custom(func(t *rapid.T) Grant {
		return Grant{
			Path:   rapid.SampledFrom([]string{"/h", "/h/p", "/h/dotfiles", "/h/.local", "/run/docker.sock", "/dev/sda", "/x"}).Draw(t, "path"),
			Access: rapid.SampledFrom([]Access{Read, Write, Socket, Device}).Draw(t, "access"),
			Origin: rapid.SampledFrom([]string{WorkspaceOrigin, "mine"}).Draw(t, "origin"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		grants := rapid.SliceOfN(grant, 1, 5).Draw(t, "grants")
		fewer, all := planUnder(grants[1:]...), planUnder(grants...)
		for _, id := range all.InState(Kept) {
			if !slices.Contains(fewer.InState(Kept), id) {
				t.Errorf("%s is kept only with %+v", id, grants[0])
			}
		}
		if again := planUnder(grants...); !reflect.DeepEqual(all, again) {
			t.Errorf("%+v, then %+v", all, again)
		}
	})
}
