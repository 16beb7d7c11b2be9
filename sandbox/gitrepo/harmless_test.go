package gitrepo

import (
	"testing"

	"nullray/sandbox/gitconfig"
)

func TestWhatIsHarmless(t *testing.T) {
	const users = "[core]\nrepositoryformatversion=0\n[remote \"origin\"]\nurl=git@example.com:me/r\n"
	const branch = "[branch \"a\"]\nremote=origin\nmergeoptions=-s mine\n"
	for _, c := range []struct {
		from, to string
		harmless bool
	}{
		{users, users + "[branch \"a\"]\nremote=origin\nmerge=refs/heads/a", true},
		{users, users + "[branch \"a\"]\nremote=./evil\nmerge=refs/heads/a", false},
		{users + branch, users + "[branch \"b\"]\nremote=origin\nmergeoptions=-s mine\n", true},
		{users, users + "[branch \"b\"]\nmergeoptions=-s evil\n", false},
		{users, users + "[submodule \"s\"]\nurl=git@example.com:me/s\nactive", true},
		{users, users + "[submodule \"s\"]\nurl=git@example.com:evil/s\nupdate=!evil", false},
		{users, users + "[remote \"origin\"]\nfetch=+refs/heads/*:refs/heads/*\npushurl=evil\nurl=evil", false},
		{users, users + "[core]\nworktree=/\nhookspath=x\n[include]\npath=x\n[url \"evil\"]\ninsteadof=git@\n[push]\ndefault=matching", false},
		{users, users + "[color \"x\x00\"]\ny=z", false},
		{users, "[core]\nrepositoryformatversion=0", false}, // "origin" would then be a folder in the work tree
		{users + "[user]\nname=me", "", false},
	} {
		from, to := ParseConfig("", c.from).Entries, ParseConfig("", c.to).Entries
		judge := Judge{GitDir: "/r/.git", Settings: from, Committed: func() gitconfig.File { return ParseConfig("", "[submodule \"s\"]\nurl=../s").Entries }}
		harmless, held := judge.Sort(gitconfig.Diff(from, to))
		if len(harmless) > 0 != c.harmless || len(held) > 0 == c.harmless {
			t.Errorf("%q: harmless %v, held %v", c.to, harmless, held)
		}
	}
}
