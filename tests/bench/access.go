package main

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"nullray/jail/audit"
	"nullray/jail/supervisor/auditlog"
	"nullray/profiles/setting"
)

func init() {
	register("proxy", proxyThroughput)
	register("audit", auditCost)
}

const downloadSize = 512 << 20

func proxyThroughput(b *bench) {
	server := httptest.NewServer(http.HandlerFunc(serveDownload))
	defer server.Close()
	b.env = append(b.env, fmt.Sprint("NULLRAY_SANDBOX_HOSTS=localhost:", server.Listener.Addr().(*net.TCPAddr).Port))
	curl := []string{"curl", "-sSfo", "/dev/null", "-w", "%{size_download} %{time_total}", server.URL}
	inCell := func(options ...string) func() time.Duration {
		return func() time.Duration {
			return download(b.command(b.binary, append(append([]string{"exec", "--"}, curl...), options...)...))
		}
	}
	times := medians(5, func() time.Duration { return download(b.command(curl[0], curl[1:]...)) },
		inCell("--noproxy", "", "--proxytunnel"), inCell("--noproxy", ""), inCell())
	for i, label := range []string{"a download, direct", "through CONNECT, as HTTPS goes", "as a plain HTTP request", "from a granted port of the host"} {
		remark := fmt.Sprintf("%.2f x direct; target 0.5", float64(times[0])/float64(times[i]))
		if i == 0 {
			remark = ""
		}
		row(label, fmt.Sprintf("%.0f MB/s", downloadSize/1e6/times[i].Seconds()), remark)
	}
	openedThroughput(b)
}

func serveDownload(w http.ResponseWriter, _ *http.Request) {
	chunk := make([]byte, 1<<20)
	_, _ = rand.Read(chunk)
	w.Header().Set("Content-Length", strconv.Itoa(downloadSize))
	for range downloadSize / len(chunk) {
		_, _ = w.Write(chunk)
	}
}

// openedThroughput is for hosts whose TLS the proxy opens.
func openedThroughput(b *bench) {
	server := httptest.NewTLSServer(http.HandlerFunc(serveDownload))
	defer server.Close()
	authority := filepath.Join(b.home, "authority.pem")
	must(os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	host := server.Listener.Addr().String()
	b.env = append(b.env, "SSL_CERT_FILE="+authority, "NULLRAY_SANDBOX_HOSTS=GET "+host, "TOKEN=a-token-of-the-bench")
	curl := []string{"curl", "-sSfo", "/dev/null", "-w", "%{size_download} %{time_total}", server.URL}
	inCell := func(bound string) func() time.Duration {
		return func() time.Duration {
			cmd := b.command(b.binary, append([]string{"exec", "--"}, curl...)...)
			cmd.Env = append(slices.Clone(cmd.Env), "NULLRAY_SECRETS_USE="+bound)
			return download(cmd)
		}
	}
	times := medians(5, func() time.Duration { return download(b.command(curl[0], curl[1:]...)) }, inCell(""), inCell("TOKEN@"+host))
	for i, label := range []string{"a download over TLS, direct", "from a download-only host", "from a host with a secret"} {
		row(label, fmt.Sprintf("%.0f MB/s", downloadSize/1e6/times[i].Seconds()), fmt.Sprintf("%.2f x direct; target 0.5", float64(times[0])/float64(times[i])))
	}
}

// download gives curl's own time, which leaves the start of the cell out.
func download(cmd *exec.Cmd) time.Duration {
	out, err := cmd.Output()
	must(err)
	seconds, complete := strings.CutPrefix(string(out), fmt.Sprint(downloadSize, " "))
	if !complete {
		must(fmt.Errorf("the download was cut short: %s", out))
	}
	took, err := time.ParseDuration(seconds + "s")
	must(err)
	return took
}

// auditCost waits for each record, which a step never does.
func auditCost(b *bench) {
	const records = 500
	log := auditlog.Open(&setting.Settings{Dirs: setting.Dirs{State: b.home}}, b.workspace, func(error) {})
	times := medians(5, func() time.Duration {
		began := time.Now()
		for range records {
			log.Record(audit.Event{Kind: audit.Command, Outcome: audit.Allowed, Subject: "go test ./...", By: "perms allow"})
			must(log.Flush())
		}
		return time.Since(began) / records
	})
	row("one record, chained and written", fmt.Sprintf("%d µs", times[0].Microseconds()), "in the background")
}
