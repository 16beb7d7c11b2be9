//go:build suites

// Package suites counts the tests of other projects that pass outside and not in a jail. ./run starts it.
package suites

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nullray/tests/setups"
)

// suite is made of parts, each of which runs in a cell of its own.
type suite struct {
	name  string
	parts func(outside *setups.Host) []string
	// prepare fills the workspace, and script runs the part named $PART there.
	prepare, script string
	// passed matches the name of each test that passed.
	passed *regexp.Regexp
}

var goStyle = regexp.MustCompile(`(?m)^--- PASS: (\S+) \(`)

var suites = []suite{
	{
		name: "python",
		parts: func(*setups.Host) []string {
			return strings.Fields(`test_os test_posix test_shutil test_tempfile test_pathlib test_fileio test_file test_glob test_fcntl test_mmap
				test_pty test_subprocess test_selectors test_select test_poll test_epoll
				test_asyncio.test_events test_asyncio.test_streams test_asyncio.test_subprocess test_asyncio.test_unix_events
				test_asyncio.test_sock_lowlevel test_asyncio.test_server test_asyncio.test_sendfile`)
		},
		script: `/opt/python/usr/bin/python3.11 unittests.py $PART`,
		passed: goStyle,
	},
	{
		name: "go",
		parts: func(*setups.Host) (packages []string) {
			binaries, _ := filepath.Glob("/opt/go/*.test")
			for _, binary := range binaries {
				packages = append(packages, strings.TrimSuffix(filepath.Base(binary), ".test"))
			}
			return packages
		},
		prepare: `cp -r /opt/go/*/ .`,
		script:  `cd $PART && /opt/go/$PART.test -test.v -test.short`,
		passed:  goStyle,
	},
	{
		name:    "libuv",
		parts:   libuvTests,
		prepare: `cp -r /opt/libuv/test .`,
		script:  `/opt/libuv/uv_run_tests_a $PART`,
		passed:  regexp.MustCompile(`(?m)^ok \d+ - (\S+)$`),
	},
}

// libuvTests leaves out those of timers and threads, and those that name an outside address.
func libuvTests(outside *setups.Host) []string {
	leftOut := regexp.MustCompile(`^(timer|thread|barrier|condvar|semaphore|metrics|hrtime|get(addr|name)info|udp_multicast|udp_connect|udp_send_hang_loop|` +
		`tcp_connect_timeout|tcp_close_while_connecting|tcp6?_bind6?_error_addrnotavail)`)
	list := outside.Do("/opt/libuv/uv_run_tests_a --list")
	return slices.DeleteFunc(regexp.MustCompile(`(?m)^\w+`).FindAllString(list, -1), leftOut.MatchString)
}

// chosen reports whether a variable, or else its default, lists a name.
func chosen(variable, otherwise, name string) bool {
	return slices.Contains(strings.Fields(cmp.Or(os.Getenv(variable), otherwise)), name)
}
