package access

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"nullray/tests/scripted"
)

func TestAnOpenedSecretIsMaskedAndItsWaysOutAskAgain(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		const content, mask = "PORT=3000\nAPI_TOKEN=" + secretValue + "\n", "nullray-masked-API_TOKEN-value"
		server, database := s.serveAPI(http.NewServeMux()), hostServer(t, "from-database")
		s.Write(".env", content)
		s.set("NULLRAY_SANDBOX_HOSTS=a.example.com,b.example.com,localhost:" + database)
		term := s.repl()
		term.shell("curl -sS https://a.example.com/before")
		term.confirm("/secrets .env", "Done")
		expect(t, term.shell("cat .env; echo NEW_KEY=later-1234 >> .env; echo later-1234"), "PORT=3000\nAPI_TOKEN="+mask, "!later-1234")
		expect(t, term.shell("seq 30000; cat .env; seq 30000"), "artifact")
		stored, _ := filepath.Glob(s.Dir + "/.local/state/nullray/agent/artifacts/*.txt")
		if len(stored) != 1 {
			t.Fatalf("the artifacts are %q", stored)
		}
		artifact, _ := os.ReadFile(stored[0])
		expect(t, string(artifact), "30000\nPORT=3000\nAPI_TOKEN="+mask, "!"+secretValue)
		for _, write := range []scripted.Reply{
			scripted.Shell("echo API_TOKEN=" + mask + " > .env"),
			scripted.Use("write_file", `{"path": ".env", "content": "API_TOKEN=`+mask+`"}`),
		} {
			term.begin(write)
			expect(t, term.finish(), "did not run")
		}
		kept, _ := os.ReadFile(s.Workspace + "/.env")
		expect(t, string(kept), content)

		term.begin(scripted.Shell("for host in a a b b; do curl -sS https://$host.example.com/after; done; " + getRaw(database)))
		expect(t, term.reply("y"), "first use of a.example.com:443")
		expect(t, term.reply("n"), "first use of b.example.com:443")
		expect(t, term.reply("y"), "first use of localhost:"+database)
		expect(t, term.finish(), "the user has shut b.example.com:443", "from-database")
		expect(t, server.requests(), "a.example.com/after", "!b.example.com")

		term.model.Queue(scripted.Say("that-is-all"))
		term.Line("is it " + secretValue + "?")
		term.await("that-is-all")
		for _, request := range term.model.Requests() {
			expect(t, string(request.Body), "!"+secretValue)
		}
		term.Idle()
		term.quit()
	})
}

func TestAPasswordIsMaskedHoweverPlainItLooks(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.Write(".env", "A_URL=postgres://app:zqxjkvbwpf@db/x\nB_URL=postgres://app:postgres@db/x\nC_URL=redis://:qz1@db\n"+
			"DB_PASSWORD=qzwxecrvtb\nAPI_KEY=CorrectHorse\nPIN_KEY=83920174\nAUTH_PROVIDER=keycloak\n")
		s.set("NULLRAY_SECRETS_ALLOW=" + s.Workspace + "/.env")
		expect(t, s.headless(scripted.Shell("cat .env"))[0], "!zqxjkvbwpf", "!qz1", "!qzwxecrvtb", "!CorrectHorse", "!83920174",
			"postgres://app:nullray-masked-B_URL-value@db/x", "AUTH_PROVIDER=keycloak")
	})
}
