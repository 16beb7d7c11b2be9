package vcs

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

const sshd = "/usr/sbin/sshd"

// serveSSH runs the real sshd for each connection to a port of loopback. It admits the key ~/.ssh/work,
// which ~/.ssh/config gives the host Work_Hub through an Include. ~/app.git is a repository to push to.
func serveSSH(t testing.TB, home string) (port int) {
	harness.Need(t, sshd, "ssh-keygen")
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	port = listener.Addr().(*net.TCPAddr).Port
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	prepare := exec.Command("sh", "-ec", `git init -q --bare app.git; mkdir -p .ssh/hosts
		ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f .ssh/work
		echo "[127.0.0.1]:$PORT $(cat host.pub)" >.ssh/known_hosts; echo 'Include hosts/*' >.ssh/config
		printf 'Host Work_Hub\n HostName 127.0.0.1\n Port %s\n User %s\n IdentityFile ~/.ssh/work\n' $PORT $LOGIN >.ssh/hosts/work
		printf '%s\n' "HostKey $HOME/host" "AuthorizedKeysFile $HOME/.ssh/work.pub" "SetEnv HOME=$HOME" 'StrictModes no' 'PermitUserRC no' \
			'PasswordAuthentication no' 'KbdInteractiveAuthentication no' 'KexAlgorithms curve25519-sha256' >sshd_config`)
	prepare.Dir, prepare.Env = home, append(harness.Environment(home), fmt.Sprint("PORT=", port), "LOGIN="+me.Username)
	if out, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	argv := []string{sshd, "-i", "-f", filepath.Join(home, "sshd_config"), "-E", filepath.Join(home, "sshd.log")}
	if os.Geteuid() == 0 { // it then wants a folder in /run, and the system's stays as it is
		argv = append([]string{"unshare", "--mount", "sh", "-ec", `mount -t tmpfs tmpfs /run; mkdir /run/sshd; exec "$@"`, "sh"}, argv...)
	}
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			socket, _ := conn.File()
			server := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
			server.Stdin, server.Stdout = socket, socket
			_ = server.Run()
			_, _ = socket.Close(), conn.Close()
		}
	}()
	return port
}

// startSSH is the script's "sshd".
func startSSH(ts *testscript.TestScript, _ bool, _ []string) {
	serveSSH(scripted.TestOf(ts), ts.Getenv("HOME"))
}

// useGPG is the script's "gpg-home". It ends the agent that gpg starts for the script's home.
func useGPG(ts *testscript.TestScript, _ bool, _ []string) {
	stopGPGAfter(scripted.TestOf(ts), ts.Getenv("HOME"))
}

func stopGPGAfter(t testing.TB, home string) {
	harness.Need(t, "gpg", "gpgconf")
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", filepath.Join(home, ".gnupg"), "--kill", "gpg-agent").Run()
	})
}
