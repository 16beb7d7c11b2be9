package supervisor

import (
	"encoding/binary"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/profiles"
)

// watchOpens gives a count of the opens of the files under dir: by this process, and by others.
func watchOpens(t *testing.T, dir string) func() (own, others int) {
	const flags = unix.FAN_CLOEXEC | unix.FAN_NONBLOCK | unix.FAN_REPORT_FID
	watch, err := unix.FanotifyInit(flags, unix.O_RDONLY)
	if err != nil {
		t.Skip("only fanotify tells who opened a file:", err)
	}
	t.Cleanup(func() { _ = unix.Close(watch) })
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return unix.FanotifyMark(watch, unix.FAN_MARK_ADD, unix.FAN_OPEN, unix.AT_FDCWD, path)
	})
	if err != nil {
		t.Skip("fanotify cannot watch this file system:", err)
	}
	return func() (own, others int) {
		const pidAt = 20 // in struct fanotify_event_metadata, which starts with the event's length
		events := make([]byte, 1<<20)
		n, _ := unix.Read(watch, events)
		for at := 0; at < n; at += int(binary.NativeEndian.Uint32(events[at:])) {
			if int(binary.NativeEndian.Uint32(events[at+pidAt:])) == os.Getpid() {
				own++
			} else {
				others++
			}
		}
		return own, others
	}
}

func TestTheSupervisorOpensNoFileOfARepository(t *testing.T) {
	r := conversationOf(t, "")
	home, _ := filepath.EvalSymlinks(r.settings().Dirs.Home)
	script := exec.Command("sh", "-ec", `printf '[user]\nname = a\nemail = a@example.com\n' > .gitconfig
		git init -q main; cd main; git commit -q --allow-empty -m a; git worktree add -q ../linked
		git remote add origin https://example.com/a; git config include.path ../more; touch more; echo ./more > .git/hooks/pre-commit
		printf '%68s\017\005\121\021ckout:%s/main/ ckout:%s/linked/' '' "$HOME" "$HOME" > ../repository.fossil`)
	script.Dir, script.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	opens := watchOpens(t, home)
	for _, name := range []string{"main", "linked"} {
		r.workspace = filepath.Join(home, name)
		for _, spec := range []cell.Spec{{Kind: cell.Edit}, {Kind: cell.Review}, {Kind: cell.Fossil, Name: home + "/repository.fossil"}} {
			policy, err := r.policy(spec)
			if err != nil || policy.GitConfig == "" || (len(policy.GitDirs) > 0) != (name == "linked") {
				t.Errorf("%s, %s: %q, %v, %v", name, spec.Kind, policy.GitConfig, policy.GitDirs, err)
			}
		}
		remotes, _, err := profiles.Remotes(r.settings(), r.workspace)
		if err != nil || len(remotes) != 1 {
			t.Errorf("%s: %v, %v", name, remotes, err)
		}
	}
	if own, others := opens(); own > 0 || others == 0 {
		t.Errorf("the supervisor opened %d files, and its inspectors %d", own, others)
	}
}
