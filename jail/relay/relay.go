// Package relay connects nullray's own stdio and signals to one command in a cell.
// The command is given pipes or a pty of the cell's, never the user's terminal or a
// descriptor of a file outside the grants.
package relay

import (
	"context"
	"io"
	"math"
	"os"
	"os/signal"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"nullray/jail/cell"
	"nullray/jail/foreground"
)

type relay struct {
	stdio  cell.Stdio
	drains []*cell.Drain
	undo   []func()
}

// Run runs the command to its end.
func Run(ctx context.Context, client *cell.Client, command cell.Command) (cell.Result, error) {
	client.Warm()
	runtime.Gosched() // so that the cell is being built while the signals are set up
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2)
	foreground.Watch()
	r := &relay{stdio: cell.Stdio{Signals: signals}}
	err := r.connect(ctx, client, &command)
	var result cell.Result
	if err == nil {
		result, err = client.Run(ctx, command, r.stdio)
	}
	var tails []string
	for _, drain := range r.drains {
		drain.Finish()
		tails = append(tails, drain.Tail())
	}
	for _, undo := range r.undo {
		undo()
	}
	if err == nil && (result.Status != 0 || hitAMount(r.drains[0].Tail())) {
		client.Explain(ctx, command, &result, strings.Join(tails, "\n"))
	}
	return result, err
}

// hitAMount reports whether output shows a guard at work. Git goes on past one, and ends with status 0.
func hitAMount(output string) bool {
	output = strings.ToLower(output)
	return strings.Contains(output, "read-only file system") || strings.Contains(output, "resource busy")
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func isPipe(file *os.File) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &fs) == nil && fs.Type == unix.PIPEFS_MAGIC
}

func same(a, b *os.File) bool {
	first, errA := a.Stat()
	second, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (r *relay) connect(ctx context.Context, client *cell.Client, command *cell.Command) (err error) {
	// In a pipeline another program may be reading the terminal, so it is left as it is.
	if isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		if err := r.connectTerminal(ctx, client); err != nil {
			return err
		}
		command.Terminal = true
		if isTerminal(os.Stderr) {
			return nil
		}
	}
	// Output passes through here, so that a denial in it can be explained. Test runners print theirs on stdout.
	r.stdio.Err, err = r.drain(os.Stderr)
	if err != nil || command.Terminal {
		return err
	}
	r.stdio.Out = r.stdio.Err
	if !same(os.Stdout, os.Stderr) {
		r.stdio.Out, err = r.drain(os.Stdout)
		if err != nil {
			return err
		}
	}
	r.stdio.In = os.Stdin
	if !isPipe(os.Stdin) {
		// A job in the background that reads the terminal would be stopped; so it sees the end of input.
		signal.Ignore(unix.SIGTTIN)
		r.stdio.In, err = cell.Feed(os.Stdin)
	}
	return err
}

func (r *relay) drain(to *os.File) (*os.File, error) {
	// A reader that has gone closes the command's pipe in turn, and does not kill nullray.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	drain, err := cell.NewDrain(to, math.MaxInt64, nil)
	if err != nil {
		return nil, err
	}
	r.drains = append(r.drains, drain)
	return drain.End, nil
}

func (r *relay) connectTerminal(ctx context.Context, client *cell.Client) error {
	master, slave, err := client.OpenTerminal(ctx)
	if err != nil {
		return err
	}
	own, inner := int(os.Stdin.Fd()), int(slave.Fd())
	if modes, err := unix.IoctlGetTermios(own, unix.TCGETS); err == nil {
		_ = unix.IoctlSetTermios(inner, unix.TCSETS, modes)
	}
	resize := func() {
		if size, err := unix.IoctlGetWinsize(own, unix.TIOCGWINSZ); err == nil {
			_ = unix.IoctlSetWinsize(inner, unix.TIOCSWINSZ, size)
		}
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	resize()
	go func() {
		for range resized {
			resize()
		}
	}()
	if err := foreground.Await(own); err != nil {
		return err
	}
	before, _ := unix.IoctlGetTermios(own, unix.TCGETS)
	if _, err := term.MakeRaw(own); err != nil {
		return err
	}
	raw, _ := unix.IoctlGetTermios(own, unix.TCGETS)
	r.undo = append(r.undo, func() { signal.Stop(resized); foreground.Restore(own, raw, before) })
	keys, err := r.newInput()
	if err != nil {
		return err
	}
	go func() { _, _ = io.Copy(master, keys) }()
	r.drains = append(r.drains, cell.DrainFrom(master, slave, os.Stdout, math.MaxInt64, nil))
	r.stdio.In, r.stdio.Out, r.stdio.Err = slave, slave, slave
	return nil
}
