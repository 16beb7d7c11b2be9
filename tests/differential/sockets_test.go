package differential

import (
	"fmt"
	"os"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"nullray/sandbox"
	"nullray/tests/harness"
	"nullray/tests/setups"
)

func TestSocketsAnswerAsTheKernel(t *testing.T) {
	harness.Need(t, "python3")
	source, err := os.ReadFile("testdata/sockets.py")
	if err != nil {
		t.Fatal(err)
	}
	abi, _ := ll.LandlockGetABIVersion()
	// Under Docker's profile a TCP socket is out of the mediator's reach once it has connected.
	for _, c := range []struct {
		setup setups.Setup
		kinds string
	}{{setups.UserNoMounts, "tcp"}, {setups.UserNoMounts, "others"}, {setups.UserDocker, "others"}} {
		t.Run(c.setup.Name+"/"+c.kinds, func(t *testing.T) {
			t.Parallel()
			if c.kinds != "tcp" && abi < sandbox.ABIUDP {
				t.Skip("before Landlock 10 these differ by design")
			}
			h := tools.New(t, c.setup)
			h.OwnNetwork()
			h.Write("sockets.py", string(source))
			run := fmt.Sprintf(`script=$PWD/sockets.py; cd "$(mktemp -d -p .)"; python3 -I "$script" %d %s`, harness.Seed(), c.kinds)
			compare(t, h.Do(run), h.Must(run))
		})
	}
}
