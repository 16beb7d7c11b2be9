package monorepo

import (
	"strings"
	"testing"
)

func TestWhatInstallsAtTheRoot(t *testing.T) {
	for want, lines := range map[bool]string{
		true: "npm ci|npm -w core i a|npm audit fix|npm version patch|pnpm --filter core remove a|pnpm -w add a|yarn|yarn --immutable|yarn workspace core add a",
		false: "npm|npm run install|npm test -- ci|npm i -g a|npm ci --dry-run|npm ci --prefix .|npm i --workspaces=false|npm version|npm audit|" +
			"pnpm i --ignore-workspace|pnpm exec rm a|yarn -v|yarn build|yarn workspace core test",
	} {
		for line := range strings.SplitSeq(lines, "|") {
			words := strings.Fields(line)
			if parse(words[0], words[1:]).installsAtRoot() != want {
				t.Errorf("%s: want %v", line, want)
			}
		}
	}
}
