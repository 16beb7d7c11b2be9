package standing

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"nullray/sandbox"

	"pgregory.net/rapid"
)

var testLandmarks = []sandbox.Landmark{
	{Path: "/h/dotfiles/bashrc", What: "a start-up file", Unexpected: true},
	{Path: "/h/.local/bin", What: "a folder on PATH"},
	{Path: "/h/p/.venv/bin", What: "a folder on PATH"},
}

func planUnder(grants ...sandbox.Grant) sandbox.Plan {
	policy := sandbox.Policy{Grants: grants, Denials: []sandbox.Denial{{Path: "/h/.local/bin"}}}
	return sandbox.MakePlan(sandbox.Warn, sandbox.Host{Seccomp: true, LandlockABI: 9}, sandbox.Needs{}).Under(sandbox.Reach{Policies: []sandbox.Policy{policy}, Landmarks: testLandmarks})
}

func TestWhatAGrantDoesToThePromises(t *testing.T) {
	for _, c := range []struct {
		grant       sandbox.Grant
		given, lost string
	}{
		{sandbox.Grant{Path: "/h/q", Access: sandbox.Write, Origin: sandbox.WorkspaceOrigin}, "", ""},
		{sandbox.Grant{Path: "/h/p", Access: sandbox.Write, Origin: sandbox.WorkspaceOrigin}, "S16", ""},
		{sandbox.Grant{Path: "/h/p/.venv/bin/project", Access: sandbox.Write, Origin: sandbox.WorkspaceOrigin}, "", ""},
		{sandbox.Grant{Path: "/h/dotfiles", Access: sandbox.Write, Origin: sandbox.WorkspaceOrigin}, "", "S16"},
		{sandbox.Grant{Path: "/h/dotfiles", Access: sandbox.Read, Origin: sandbox.WorkspaceOrigin}, "", ""},
		{sandbox.Grant{Path: "/h/dotfiles", Access: sandbox.Write, Origin: "mine"}, "S16", ""},
		{sandbox.Grant{Path: "/h/.local/bin/tool", Access: sandbox.Write, Origin: "mine"}, "S16", ""},
		{sandbox.Grant{Path: "/h/.local", Access: sandbox.Write, Origin: "mine"}, "", ""}, // its bin is denied
		{sandbox.Grant{Path: "/run/db.sock", Access: sandbox.Socket, Origin: "mine"}, "S8", ""},
		{sandbox.Grant{Path: "/run/docker.sock", Access: sandbox.Socket, Origin: "mine"}, sandbox.WholeMachine, ""},
		{sandbox.Grant{Path: "/run/user/1/bus", Access: sandbox.Socket, Origin: "mine"}, sandbox.WholeMachine, ""},
		{sandbox.Grant{Path: "/dev/nvme0n1", Access: sandbox.Device, Origin: "mine"}, sandbox.WholeMachine, ""},
		{sandbox.Grant{Path: "/dev/pts/3", Access: sandbox.Device, Origin: "mine"}, "S10", ""},
		{sandbox.Grant{Path: "/dev/tty", Access: sandbox.Device, Origin: "system"}, "", ""},
	} {
		plan := planUnder(c.grant)
		given, lost := strings.Join(All(plan, sandbox.GivenAway), " "), strings.Join(All(plan, sandbox.NotKept), " ")
		if given != c.given || lost != c.lost {
			t.Errorf("%+v: gives away %q and loses %q", c.grant, given, lost)
		}
	}
}

func TestAFurtherGrantNeverRestoresAPromise(t *testing.T) {
	grant := rapid.Custom(func(t *rapid.T) sandbox.Grant {
		return sandbox.Grant{
			Path:   rapid.SampledFrom([]string{"/h", "/h/p", "/h/dotfiles", "/h/.local", "/run/docker.sock", "/dev/sda", "/x"}).Draw(t, "path"),
			Access: rapid.SampledFrom([]sandbox.Access{sandbox.Read, sandbox.Write, sandbox.Socket, sandbox.Device}).Draw(t, "access"),
			Origin: rapid.SampledFrom([]string{sandbox.WorkspaceOrigin, "mine"}).Draw(t, "origin"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		grants := rapid.SliceOfN(grant, 1, 5).Draw(t, "grants")
		fewer, all := planUnder(grants[1:]...), planUnder(grants...)
		for _, id := range All(all, sandbox.Kept) {
			if !slices.Contains(All(fewer, sandbox.Kept), id) {
				t.Errorf("%s is kept only with %+v", id, grants[0])
			}
		}
		if again := planUnder(grants...); !reflect.DeepEqual(all, again) {
			t.Errorf("%+v, then %+v", all, again)
		}
	})
}
