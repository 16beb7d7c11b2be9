package differential

import (
	"crypto/rand"
	"fmt"
	"os"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/setups"
)

func TestNamesInTmpAnswerAsTheKernel(t *testing.T) {
	harness.Need(t, "python3")
	source, err := os.ReadFile("testdata/named.py")
	if err != nil {
		t.Fatal(err)
	}
	for _, setup := range []setups.Setup{setups.UserDocker, setups.RootNoMounts} {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			h := tools.New(t, setup)
			h.Write("named.py", string(source))
			run := fmt.Sprintf("python3 -I named.py %d /tmp/%s", harness.Seed(), rand.Text()[:12])
			compare(t, h.Do(run), h.Must(run))
		})
	}
}
