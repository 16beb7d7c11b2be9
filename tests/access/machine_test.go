package access

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/harness"
)

const (
	password     = "correct horse 7"
	passwordHash = "$6$nullraytest$tanpD29akeY8x1rqUz/o7QIRMCd8ewts8nOq.8TjdOZ8PnL2YhBF.8yQRypweZzrP54TGCtl.OPLeU2a51aYn."
)

// enterMachine lays $1/etc over /etc and $1/run over /run, in a mount namespace
// that ends with the command, and becomes the user that exists only there.
const enterMachine = `set -e
mount -t overlay overlay -o "ro,lowerdir=$1/etc:/etc" /etc
mount --bind "$1/run" /run
mount --bind "$2" "$1/nullray"
shift 2
exec setpriv --reuid 61234 --regid 61234 --clear-groups "$@"`

// machine is a site whose user needs a password for sudo and doas.
type machine struct {
	*site
	system string // root's own folder, which holds the askpass helper too
}

func newMachine(t *testing.T, s *site) machine {
	if os.Geteuid() != 0 {
		t.Skip("only root can make a second user for sudo and doas to authenticate")
	}
	harness.Need(t, "sudo", "doas", "unshare", "setpriv")
	if out, err := exec.Command("unshare", "--mount", "true").CombinedOutput(); err != nil {
		harness.Skip(t, "there is no mount namespace to keep the test's user in: "+string(out))
	}
	m := machine{s, harness.TempDir(t)}
	hostname, _ := os.Hostname()
	const pam = "auth required pam_unix.so nodelay\naccount required pam_permit.so\nsession required pam_permit.so\n"
	for name, content := range map[string]string{
		"etc/passwd":        "root:x:0:0::/root:/bin/sh\ndaemon:x:1:1::/:/bin/sh\ntester:x:61234:61234::" + s.Dir + ":/bin/sh\n",
		"etc/group":         "root:x:0:\ndaemon:x:1:\ntester:x:61234:\n",
		"etc/shadow":        "root:*:1::::::\ntester:" + passwordHash + ":1::::::\n",
		"etc/nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files\n",
		"etc/hosts":         "127.0.0.1 localhost " + hostname + "\n",
		"etc/sudoers":       "Defaults !syslog, !lecture, use_pty\ntester ALL=(ALL) ALL\n",
		"etc/doas.conf":     "permit nolog tester\n",
		"etc/pam.d/sudo":    pam, "etc/pam.d/doas": pam, "run/.keep": "", "nullray": "",
	} {
		s.Write(m.path(name), content)
	}
	m.helperDoes("echo '" + password + "'")
	s.output(exec.Command("chown", "-R", "61234:61234", s.Dir))
	s.wrapper = []string{"unshare", "--mount", "--propagation", "private", "sh", "-c", enterMachine, "sh", m.system, s.binary}
	s.binary = m.path("nullray")
	s.set("PATH=/usr/sbin:/usr/bin:/sbin:/bin")
	return m
}

func (m machine) path(name string) string { return filepath.Join(m.system, name) }

// helperDoes writes the askpass helper. It takes a while to be able to run a file
// that this process has had open, so a child writes it.
func (m machine) helperDoes(script string) {
	m.output(exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod 755 "$0"`, m.path("askpass"), script))
}

func (m machine) useTickets() { m.set("NULLRAY_ELEVATE=ticket", "NULLRAY_ASKPASS="+m.path("askpass")) }

func (m machine) issue(args ...string) { m.run(append([]string{"ticket", "issue"}, args...)...) }

func (m machine) exists(name string) bool {
	_, err := os.Stat(m.path(name))
	return !errors.Is(err, os.ErrNotExist)
}

// expectNoPasswordInFiles looks through the home, which holds transcripts and the audit log.
func (m machine) expectNoPasswordInFiles() {
	must(m.t, filepath.WalkDir(m.Dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), password) {
			m.t.Errorf("the password is in %s", path)
		}
		return err
	}))
}
