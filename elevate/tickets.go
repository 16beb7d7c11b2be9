package elevate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"nullray/profiles/setting"
)

// The limits of a ticket, and of guessing.
const (
	MaxTTL      = 30 * 24 * time.Hour
	MaxUses     = 10000
	maxFailures = 2
	lockTime    = 15 * time.Minute
)

var errNoTicket = errors.New("no ticket covers this command")

// Ticket approves one exact command in one workspace ahead of time.
type Ticket struct {
	ID        string    `json:"id"`
	Workspace string    `json:"workspace"`
	Command   Command   `json:"command"`
	Expires   time.Time `json:"expires"`
	Uses      int       `json:"uses"` // that are left
	// Accepted is what its issuer knew to be writable, and Opened what has been since.
	Accepted Writable `json:"accepted,omitempty"`
	Opened   Writable `json:"opened,omitempty"`
}

// spoiltBy names a path by which a jail could have changed what the ticket does, or gives "".
func (t Ticket) spoiltBy(writable Writable) string {
	writable = writable.With(t.Opened)
	if code := writable.Exposure(t.Command).Code; len(code) > 0 {
		return code[0]
	}
	return writable.beyond(t.Accepted.With(Writable{{Path: t.Workspace}})).firstTouched(t.Command)
}

func (t Ticket) String() string {
	return fmt.Sprintf("%s  uses left: %d  until %s  %s", t.ID, t.Uses, t.Expires.Local().Format(time.DateTime), t.Command)
}

type ledger struct {
	Tickets []Ticket `json:"tickets"`
	// Failures holds the times of the wrong passwords since the last right one.
	Failures []time.Time `json:"failures,omitempty"`
}

// prune keeps a ticket that is used up, since its last use may yet be refunded.
func (l *ledger) prune(now time.Time) {
	l.Tickets = slices.DeleteFunc(l.Tickets, func(t Ticket) bool { return !now.Before(t.Expires) })
}

// Store keeps the tickets and the lock-out, for all of the user's runs.
type Store struct {
	file setting.StateFile[ledger]
	now  func() time.Time
}

// NewStore opens the store in nullray's state folder, which no jail reaches.
func NewStore(dirs setting.Dirs) Store {
	return Store{setting.StateFile[ledger]{Dirs: dirs, Name: "tickets.json", Version: 1}, time.Now}
}

func (s Store) update(change func(*ledger) error) error {
	return s.file.Update(func(l *ledger) error {
		l.prune(s.now())
		return change(l)
	})
}

// Issue stores a ticket, unless a jail could change the code that it would run. The user
// accepts that its other paths may lie in accepted.
func (s Store) Issue(workspace string, c Command, accepted Writable, ttl time.Duration, uses int) (Ticket, error) {
	running, err := s.Running()
	if err != nil {
		return Ticket{}, err
	}
	t := Ticket{ID: strings.ToLower(rand.Text()[:8]), Workspace: workspace, Command: c, Expires: s.now().Add(ttl).UTC(), Uses: uses, Accepted: accepted}
	e := accepted.Exposure(c)
	spoilt := t.spoiltBy(running)
	switch {
	case len(e.Code) > 0:
		return Ticket{}, exposedCode(e)
	case spoilt != "":
		return Ticket{}, fmt.Errorf("another nullray that is running can write %s, so no ticket can name it; end that run first", quote(spoilt))
	case ttl <= 0 || ttl > MaxTTL:
		return Ticket{}, fmt.Errorf("a ticket cannot last %s; use a time such as 10m, up to %.0fh", ttl, MaxTTL.Hours())
	case uses < 1 || uses > MaxUses:
		return Ticket{}, fmt.Errorf("a ticket cannot have %d uses; use 1 to %d", uses, MaxUses)
	}
	return t, s.update(func(l *ledger) error {
		l.Tickets = append(l.Tickets, t)
		return nil
	})
}

func exposedCode(e Exposure) error {
	return fmt.Errorf("the jail can write %s, and root would run what it finds there, so no ticket can name it; put it where the jail cannot", quote(e.Code[0]))
}

// List gives the tickets that can still be used, in every workspace.
func (s Store) List() ([]Ticket, error) {
	l, err := s.file.Read()
	l.prune(s.now())
	return slices.DeleteFunc(l.Tickets, func(t Ticket) bool { return t.Uses <= 0 }), err
}

// Revoke removes a ticket.
func (s Store) Revoke(id string) (revoked Ticket, err error) {
	err = s.update(func(l *ledger) error {
		at := slices.IndexFunc(l.Tickets, func(t Ticket) bool { return strings.EqualFold(t.ID, id) })
		if at < 0 {
			return fmt.Errorf("there is no ticket %s; see nullray ticket list", quote(id))
		}
		revoked = l.Tickets[at]
		l.Tickets = slices.Delete(l.Tickets, at, at+1)
		return nil
	})
	return revoked, err
}

// redeem spends one use of a ticket for the command. With anyDir, the ticket's folder stands.
func (s Store) redeem(workspace string, c Command, anyDir bool) (spent Ticket, err error) {
	err = s.update(func(l *ledger) error {
		at := slices.IndexFunc(l.Tickets, func(t Ticket) bool {
			named := t.Command
			return t.Uses > 0 && t.Workspace == workspace && named.Program == c.Program && slices.Equal(named.Args, c.Args) &&
				named.User == c.User && (anyDir || named.Dir == c.Dir)
		})
		if at < 0 {
			return errNoTicket
		}
		l.Tickets[at].Uses--
		spent = l.Tickets[at]
		return nil
	})
	return spent, err
}

// refund gives back a use for which nothing ran, unless the ticket has gone since.
func (s Store) refund(id string) {
	_ = s.update(func(l *ledger) error { // at worst the use stays spent
		if at := slices.IndexFunc(l.Tickets, func(t Ticket) bool { return t.ID == id }); at >= 0 {
			l.Tickets[at].Uses++
		}
		return nil
	})
}

// checkLock fails while wrong passwords have elevation locked.
func (s Store) checkLock() error {
	l, err := s.file.Read()
	if err != nil || len(l.Failures) < maxFailures {
		return err
	}
	if until := l.Failures[len(l.Failures)-1].Add(lockTime); s.now().Before(until) {
		return fmt.Errorf("elevation is locked until %s after %d wrong passwords", until.Local().Format(time.TimeOnly), maxFailures)
	}
	return nil
}

func (s Store) notePassword(right bool) error {
	return s.update(func(l *ledger) error {
		if right || len(l.Failures) > 0 && s.now().Sub(l.Failures[len(l.Failures)-1]) >= lockTime {
			l.Failures = nil
		}
		if !right {
			l.Failures = append(l.Failures, s.now().UTC())
		}
		return nil
	})
}
