package access

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/scripted"
)

// daemon answers on a Unix socket of the test's own.
func daemon(t *testing.T, path, text string) {
	listener, err := net.Listen("unix", path)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() { _ = http.Serve(listener, saying(text)) }()
}

func (s *site) read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestDesktop(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		config := s.Dir + "/.config"
		for name, content := range map[string]string{
			"sway/config": "window-rules", "gh/hosts.yml": "forge-credential", "google-chrome/Default/Cookies": "browser-credential",
			"nullray/env": "# own-settings", "../.ssh/id_ed25519": "ssh-credential",
		} {
			s.Write(filepath.Join(config, name), content+"\n")
		}
		probe := "cd " + config + "; cat sway/config gh/hosts.yml google-chrome/Default/Cookies nullray/env ../.ssh/id_ed25519; " +
			"mkdir -p git; for f in sway/config git/config gh/hosts.yml nullray/env ../.bashrc; do echo changed >>" + config + "/$f; done; mv gh moved; mv nullray moved"
		if expect(t, s.shell(probe), "!window-rules"); s.read(config+"/sway/config") != "window-rules\n" {
			t.Error("changed without the profile")
		}
		s.set("NULLRAY_OPS=desktop")
		expect(t, s.shell(probe), "profile desktop: commands can change", "window-rules", "!-credential", "!own-settings")
		expect(t, s.read(config+"/sway/config"), "changed")
		expect(t, s.read(config+"/gh/hosts.yml")+s.read(config+"/git/config")+s.read(config+"/nullray/env")+s.read(s.Dir+"/.bashrc"), "forge-credential", "own-settings", "!changed")
		expect(t, s.shell("cat ~/.config/sway/config"), "window-rules")
		if said := s.headless(scripted.Shell("mkdir ~/.config/fresh && echo made"))[0]; !strings.Contains(said, "made") {
			expect(t, said, config+" holds a path that is shut")
		}
	})
}

func TestDocker(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		daemon(t, s.Dir+"/docker.sock", "from-docker")
		daemon(t, s.Dir+"/other.sock", "from-other")
		s.Write(s.Dir+"/.docker/config.json", "registry-credential")
		s.set("DOCKER_HOST=unix://" + s.Dir + "/docker.sock")
		probe := "echo host=$DOCKER_HOST.; cat " + s.Dir + "/.docker/config.json; for name in docker other; do curl -s --noproxy '*' --unix-socket " + s.Dir + "/$name.sock http://d/; done"
		expect(t, s.shell(probe), "host=.", "!from-")
		s.set("NULLRAY_OPS=docker")
		expect(t, s.shell(probe), "profile docker: commands can drive", "host=unix://", "from-docker", "!from-other", "!registry-credential")

		s.set("DOCKER_HOST=tcp://127.0.0.1:" + hostServer(t, "from-tcp"))
		expect(t, s.shell("curl -s ${DOCKER_HOST#tcp://}"), "from-tcp")
	})
}

func kubeconfig(current, other string) string {
	return "current-context: dev\ncontexts:\n- {name: prod, context: {cluster: prod}}\n- {name: dev, context: {cluster: dev}}\n" +
		"clusters:\n- {name: prod, cluster: {server: 'http://127.0.0.1:" + other + "'}}\n- {name: dev, cluster: {server: 'http://127.0.0.1:" + current + "'}}\n"
}

func TestKubeAndFull(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		dev, prod := hostServer(t, "from-dev"), hostServer(t, "from-prod")
		config := s.Dir + "/.kube/config"
		s.Write(config, kubeconfig(dev, prod))
		s.Write(s.Dir+"/.kube/other", "other-credential")
		probe := `cat "$KUBECONFIG" ` + s.Dir + "/.kube/{config,other}; " + getRaw(dev) + getRaw(prod)
		s.set("NULLRAY_OPS=kube")
		expect(t, s.shell(probe), "opens nothing until NULLRAY_SECRETS_ALLOW names "+config, "!current-context", "!from-")
		s.set("NULLRAY_SECRETS_ALLOW=" + config)
		expect(t, s.shell(probe), "cluster credentials", "current-context: dev", "from-dev", "!from-prod", "!other-credential")

		daemon(t, s.Dir+"/docker.sock", "from-docker")
		s.set("NULLRAY_OPS=full", "DOCKER_HOST=unix://"+s.Dir+"/docker.sock")
		expect(t, s.shell(probe+"curl -s --noproxy '*' --unix-socket "+s.Dir+"/docker.sock http://d/"), "profile desktop", "from-docker", "from-dev")

		s.Write("kubeconfig", kubeconfig(dev, prod))
		s.set("KUBECONFIG="+s.Workspace+"/kubeconfig", "NULLRAY_SECRETS_ALLOW="+s.Workspace+"/kubeconfig")
		expect(t, s.shell(probe), "add the API server to NULLRAY_SANDBOX_HOSTS", "!from-dev")
	})
}

func TestAUsersOwnProfile(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		port := hostServer(t, "from-database")
		s.Write(s.Dir+"/.config/nullray/profiles/data.toml", "\ufeff# saved on Windows\r\nro = ['~/data']\r\nrw = ['$OUT']\r\ndeny = ['~/data/private']\r\n"+
			"hosts = ['LocalHost:"+port+"']\r\nenv = ['PGUSER']\r\nset = ['STAGE=test']\r\n")
		s.Write(s.Dir+"/data/table", "public-rows\n")
		s.Write(s.Dir+"/data/private/table", "private-rows\n")
		s.Write(s.Dir+"/out/result", "")
		s.set("NULLRAY_OPS=Data", "OUT="+s.Dir+"/out", "PGUSER=reader", "PGPASSWORD=unlisted")
		expect(t, s.shell("cd "+s.Dir+"; cat data/table data/private/table; echo changed | tee data/table >out/result; echo $PGUSER-$STAGE-$PGPASSWORD.; "+getRaw(port)),
			"profile data: commands can read ~/data", "public-rows", "!private-rows", "reader-test-.", "from-database")
		expect(t, s.read(s.Dir+"/out/result"), "changed")
		expect(t, s.read(s.Dir+"/data/table"), "!changed")
	})
}

func TestWideningKeepsTheConversation(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.Write(".env", "workspace-value\n")
		s.Write(s.Dir+"/my notes/a", "outside-value\n")
		s.Write(s.Dir+"/.config/sway/config", "desktop-value\n")
		probe := "cat .env '" + s.Dir + "/my notes/a' " + s.Dir + "/.config/sway/config; echo changed >>'" + s.Dir + "/my notes/a'"
		repl := s.repl()
		repl.shell("echo first-turn")
		repl.Line("/secrets .env")
		repl.reply("n")
		repl.await("nothing was changed")
		repl.Idle()
		expect(t, repl.shell(probe), "!-value")

		expect(t, repl.confirm("/secrets .env", "Done."), "+ secret  "+s.Workspace+"/.env")
		expect(t, repl.confirm("/grant ro ~/my notes", "Done."), "+ read    "+s.Dir+"/my notes")
		expect(t, repl.confirm("/ops desktop", "Done."), "+ write   "+s.Dir+"/.config (desktop)", "profile desktop: commands can change")
		expect(t, repl.shell(probe), "workspace-value", "outside-value", "desktop-value")
		expect(t, s.read(s.Dir+"/my notes/a"), "!changed")
		repl.confirm("/grant rw ~/my notes", "Done.")
		repl.confirm("/ops off", "Done.")
		expect(t, repl.shell(probe), "!desktop-value")
		expect(t, s.read(s.Dir+"/my notes/a"), "changed")

		for command, output := range map[string]string{
			"/sandbox": "my notes (NULLRAY_SANDBOX_EXTRA_RW)", "/grant rw ~/.config/nullray": "changes nothing",
			"/grant ro ~/absent": "no such file", "/ops nope": "there is no profile", "/grant /etc": "usage: /grant",
		} {
			repl.Line(command)
			repl.await(output)
			repl.Idle()
		}
		requests := repl.model.Requests()
		expect(t, requests[len(requests)-1].History(), "first-turn")
		repl.quit()
		expect(t, s.run("log"), "grant     allowed  NULLRAY_OPS=desktop  [user]")
	})
}
