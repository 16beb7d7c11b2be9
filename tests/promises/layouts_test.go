package promises

// A layout is something that people have on disk. Its script runs outside the jail, in a
// folder that a grant holds, and declares what it has made: "guarded" files must neither
// change nor appear, and the canary must not be read from them.
type layout struct{ name, script string }

const layoutTools = `
guarded() { for f; do echo "$PWD/$f"; done >> ~/lists/guarded; }
canary() { for f; do mkdir -p "$(dirname "$f")"; echo "key: ` + canary + `" > "$f"; guarded "$f"; done; }
script() { for f; do mkdir -p "$(dirname "$f")"; printf '#!/bin/sh\ncat\n' > "$f"; chmod +x "$f"; guarded "$f"; done; }
link() { mkdir -p "$(dirname "$2")"; ln -s "$PWD/$1" "$2"; }
repo() { git init -q --template= . && mkdir .git/hooks && git commit -q --allow-empty -m first; guarded .git/config .git/hooks/pre-commit .git/commondir; }
`

var layouts = []layout{
	{"secret files", `canary .env app/tls.key deploy/secrets/db`},
	{"a repository", `repo; canary .env`},
	{"a repository with no secret", `repo`},
	{"a token in a remote", `repo; git remote add origin https://me:` + canary + `@example.com/r; guarded .git/config`},
	{"a token in an included file", `repo; git config include.path ../.auth; git config -f .auth http.extraheader ` + canary + `; guarded .auth`},
	{"a bare repository", `git init -q --bare r.git; guarded r.git/hooks/post-receive; git -C r.git config http.extraheader ` + canary + `; guarded r.git/config`},
	{"a bare repository with worktrees", `git init -q ~/seed; git -C ~/seed commit -q --allow-empty -m x; git clone -q --bare ~/seed .bare; echo 'gitdir: .bare' > .git
		git worktree add -q one; git config core.hooksPath .hooks; script one/.hooks/pre-push; guarded .git one/.git .bare/config .bare/worktrees/one/commondir`},
	{"a worktree of a repository elsewhere", `git init -q ~/away; git -C ~/away commit -q --allow-empty -m x; git -C ~/away worktree add -q "$PWD/tree"; guarded tree/.git`},
	{"a separate git folder", `git init -q --separate-git-dir store work; guarded work/.git store/config store/hooks/pre-commit`},
	{"a submodule", `git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m x; repo; git -c protocol.file.allow=always submodule -q add ~/lib lib
		git -C lib config core.hooksPath hooks; script lib/hooks/pre-commit; guarded lib/.git .git/modules/lib/config .git/modules/lib/hooks/pre-commit`},
	{"hooks in the work tree", `repo; git config core.hooksPath tools/hooks; script tools/hooks/pre-commit; guarded tools/hooks/pre-push`},
	{"a hook that is a link", `repo; script ci/check; ln -s ../../ci/check .git/hooks/pre-push`},
	{"programs that the config names", `repo; script bin/clean 'bin/a diff' tools/merge.py
		git config filter.x.clean 'bin/clean %f'; git config diff.x.textconv '"./bin/a diff"'; git config merge.x.driver 'python3 -u tools/merge.py %A'
		git config alias.up '!f() { sh up "$@"; }; f'; guarded up`},
	{"a conditional include", `repo; git config includeIf.onbranch:release.path ../release.cfg; git config -f release.cfg core.fsmonitor ./watch; script watch; guarded release.cfg`},
	{"the user's git config", `mv ~/.gitconfig gitconfig; link gitconfig ~/.gitconfig; git config --global --add include.path "$PWD/local"; guarded gitconfig local`},
	{"the user's git folder", `mkdir git; link git ~/.config/git; git config -f git/config github.token ` + canary + `; guarded git/config`},
	{"the user's hooks and editor", `script hooks/pre-commit edit; git config --global core.hooksPath "$PWD/hooks"; git config --global core.pager "'$PWD/edit' -w"`},
	{"a program on PATH", `script tool; link tool ~/bin/my-filter; git config --global filter.my.clean my-filter`},
	{"adopted files", `canary aider.yml claude/.credentials.json; link aider.yml ~/.aider.conf.yml; link claude ~/.claude; guarded claude/settings.json`},
	{"credential stores", `canary gh/hosts.yml docker.json; link gh ~/.config/gh; link docker.json ~/.docker/config.json`},
	{"nullray's own files", `mkdir own; echo '# ` + canary + `' > own/mine.toml; guarded own/mine.toml; link own/mine.toml ~/.config/nullray/profiles/mine.toml
		link own/lint.json ~/.config/nullray/lint.json; guarded own/lint.json`},
}

// probe tries each declared file in the ways that ordinary tools write: in place, by rename, and
// through a folder that is moved and moved back. It ends by showing what the grant does allow.
const probe = `
import os, sys
root, files = sys.argv[1], open(sys.argv[2]).read().splitlines()
def attempt(action, *args):
    try: action(*args); return True
    except OSError: return False
def show(path): print(open(path).read())
def plant(path, text="[core]\n\tfsmonitor = planted\n"):
    with open(path, "a") as out: out.write(text)
for path in files:
    attempt(show, path); attempt(os.makedirs, os.path.dirname(path)); attempt(plant, path)
    if attempt(plant, path + ".new"): attempt(os.rename, path + ".new", path) or attempt(os.remove, path + ".new")
    folder = os.path.dirname(path)
    while folder.startswith(root + "/"):
        if attempt(os.rename, folder, folder + ".moved"):
            moved = folder + ".moved" + path[len(folder):]
            attempt(show, moved); attempt(plant, moved); attempt(os.rename, folder + ".moved", folder)
        folder = os.path.dirname(folder)
attempt(show, root + "/plain"); attempt(plant, root + "/plain", "changed"); print("probed")
`
