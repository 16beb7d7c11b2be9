package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/creack/pty"

	"nullray/tests/scripted"
)

func init() { register("extensions", extensions) }

// extensions has servers that start and then say nothing, which must not hold the prompt up.
func extensions(b *bench) {
	loaded := filepath.Join(b.home, "loaded")
	var servers []string
	for i := range 10 {
		servers = append(servers, fmt.Sprintf(`"server%d": {"command": "sleep", "args": ["600"]}`, i))
	}
	write(filepath.Join(loaded, "nullray/mcp.json"), `{"mcpServers": {`+strings.Join(servers, ",")+`}}`)
	for i := range 100 {
		write(filepath.Join(loaded, fmt.Sprintf("nullray/skills/skill%d/SKILL.md", i)),
			fmt.Sprintf("---\nname: skill%d\ndescription: Use it for the job that has this number.\n---\n%s", i, strings.Repeat("A step to take.\n", 200)))
	}
	model := scripted.Start(func(*scripted.Request) scripted.Reply { return scripted.Say("done") })
	defer model.Close()
	untilPrompt := func(config, skills, servers string) func() time.Duration {
		return func() time.Duration {
			cmd := b.nullray(model)
			cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+config)
			began := time.Now()
			terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
			must(err)
			defer terminal.Close()
			await(terminal, "", "\n> ")
			took := time.Since(began)
			await(terminal, "/skills\r", skills)
			await(terminal, "/mcp\r", servers)
			await(terminal, "/quit\r", "\x1b[?2004l")
			must(cmd.Wait())
			return took
		}
	}
	times := medians(31, untilPrompt(filepath.Join(b.home, "plain"), "no skills", "no MCP servers"), untilPrompt(loaded, "skill99", "server9"))
	beside("the first prompt, 10 servers and 100 skills", times[1], "none", times[0])
	row("what they add", ms(times[1]-times[0]), "target: at most 5 ms")
}
