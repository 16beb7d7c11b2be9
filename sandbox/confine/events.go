package confine

import (
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/pem"
	"nullray/sandbox/procs"
	"nullray/sandbox/procs/children"
)

// tasks is what the guards know of the cell's processes. A new secret is hidden at once
// from those in the background, but a test in the foreground may use a key that it has made.
type tasks struct {
	listen    sync.Once
	lastEvent atomic.Int64 // in Unix nanoseconds
	holding   atomic.Bool
	// mayMakeSecret is said of the latest command.
	mayMakeSecret atomic.Bool

	mu sync.Mutex
	// foreground has the sessions of the commands that are being waited for.
	foreground map[int]bool
	// lingering is set while there may be any other process.
	lingering bool
}

func (t *tasks) state() (lingering, inForeground bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lingering, len(t.foreground) > 0
}

func (t *tasks) linger() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lingering = true
}

// Expect comes before a command starts. With namespaces only the mediator can tell a file that the command
// makes from one that the user saves meanwhile, and writes through it cost more. So it is
// asked where a key is likely. A wrong guess hides a command's own key, and never shows the user's.
func (c *Cell) Expect(p Process) {
	c.noteLackingSettings(p.Argv)
	c.tasks.mayMakeSecret.Store(c.Policy.Writable(c.Policy.Workspace) && (p.Background || slices.ContainsFunc(p.Argv, mentionsSecret)))
}

func mentionsSecret(text string) bool {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(" \t\n\"'`=<>|&;(),:", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		isHint := slices.ContainsFunc([]string{"cert", "key", "secret", "ssl", "tls", "setup"}, func(hint string) bool { return strings.Contains(word, hint) })
		return isHint || sandbox.IsSecret(word+"/") || sandbox.IsSecret(word) || pem.IsNamed(word)
	})
}

// Started notes a command. wasEmpty says whether the cell held no process before it.
func (c *Cell) Started(pid int, background, wasEmpty bool) {
	c.tasks.mu.Lock()
	defer c.tasks.mu.Unlock()
	c.tasks.lingering = background || c.tasks.lingering && !wasEmpty
	if !background {
		c.tasks.foreground[pid] = true
	}
}

// Ended notes that a command has ended. What it left running is in the background now.
func (c *Cell) Ended(pid int) {
	lingered, _ := c.tasks.state()
	leftSome := children.Exist()
	if leftSome && !lingered {
		_ = c.guarded(func() error { c.watcher.Spare(); return nil })
	}
	c.tasks.mu.Lock()
	delete(c.tasks.foreground, pid)
	if len(c.tasks.foreground) == 0 {
		c.tasks.lingering = leftSome
	}
	c.tasks.mu.Unlock()
	if leftSome {
		c.FollowEvents()
	}
}

// FollowEvents has files guarded when they appear, and not only at the next look. It is
// put off until a process stays, since an inotify instance takes 10 ms to close.
func (c *Cell) FollowEvents() {
	c.tasks.listen.Do(func() {
		_ = c.guarded(func() error {
			events, err := c.watcher.Listen()
			if err == nil {
				go c.follow(events)
			}
			return nil
		})
	})
}

func (c *Cell) follow(source *guard.Events) {
	for {
		events, err := source.Next()
		if err != nil {
			return
		}
		c.tasks.lastEvent.Store(time.Now().UnixNano())
		if rules := c.Guards().At(events); len(rules) > 0 && children.Exist() {
			_ = c.guarded(func() error {
				// Working out all the rules anew takes longer than these mounts.
				_, _ = c.cover(guard.NewSet(rules))
				c.recheck()
				return nil
			})
		}
		if slices.ContainsFunc(events, c.watcher.MayBringDenied) && children.Exist() {
			c.endOnFailure(c.guarded(func() error { return c.enforce(c.watcher.Deny(events)) }))
		}
		if len(events) > 0 {
			c.mindArrivals(events)
		}
	}
}

// mindArrivals stops the background when a file has come that may be a secret, and reports whether one has.
func (c *Cell) mindArrivals(events []guard.Event) (arrived bool) {
	if lingering, _ := c.tasks.state(); !lingering || !children.Exist() {
		return false
	}
	// Part of the guards' code, so that their own git is never among the stopped.
	_ = c.guarded(func() (err error) {
		arrived, err = c.watcher.Arrived(events)
		arrived = arrived || err != nil
		if arrived && c.tasks.holding.CompareAndSwap(false, true) {
			go c.judgeArrivals(c.stopBackground())
		}
		return nil
	})
	return arrived
}

func (c *Cell) stopBackground() (stopped []int) {
	c.tasks.mu.Lock()
	defer c.tasks.mu.Unlock()
	inForeground := map[int]bool{}
	return procs.Freeze(os.Getpid(), func(p procs.Process) bool {
		inForeground[p.PID] = c.tasks.foreground[p.Session] || inForeground[p.Parent]
		return !inForeground[p.PID] && p.State != 'T'
	})
}

// judgeArrivals lets the stopped processes go on once the guards are up to date. First it
// waits a little: for the foreground to end, and for a checkout to enter its files in git's index.
func (c *Cell) judgeArrivals(stopped []int) {
	const quiet, longest = 50 * time.Millisecond, 2 * time.Second
	for began := time.Now(); len(stopped) > 0 && time.Since(began) < longest; {
		time.Sleep(quiet)
		if _, inForeground := c.tasks.state(); !inForeground && time.Since(time.Unix(0, c.tasks.lastEvent.Load())) >= quiet {
			break
		}
	}
	if len(stopped) > 0 {
		c.endOnFailure(c.Refresh())
	}
	c.tasks.holding.Store(false)
	procs.Signal(stopped, unix.SIGCONT)
}
