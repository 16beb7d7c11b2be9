package guard

import (
	"path/filepath"

	"nullray/sandbox"
	"nullray/sandbox/dotenv"
	"nullray/sandbox/safefile"
)

// standInFor is what a hidden file reads as. Where a mount covers the file already, this
// reads that stand-in, and gives the same again.
func (s *secrets) standInFor(path string) string {
	if !dotenv.HasStandIn(filepath.Base(path)) {
		return sandbox.StandIn
	}
	file, err := safefile.Open(path)
	if err != nil {
		return sandbox.StandIn
	}
	defer file.Close()
	var plain []string
	if sandbox.Within(path, s.policy.Workspace) || sandbox.Within(path, s.policy.Top) {
		plain = s.policy.PlainNames // another project may keep a secret under such a name
	}
	return dotenv.StandIn(file, plain, s.policy.BoundNames)
}
