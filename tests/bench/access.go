package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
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
	chunk := make([]byte, 1<<20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(downloadSize))
		for range downloadSize / len(chunk) {
			_, _ = w.Write(chunk)
		}
	}))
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
