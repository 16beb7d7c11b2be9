package elevate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"nullray/profiles/setting"
)

// The ticket that a prompt offers.
const (
	PromptTTL  = 10 * time.Minute
	promptUses = 100
)

// Answer is the user's word on a command.
type Answer int

// The answers. The zero value refuses.
const (
	No Answer = iota
	Once
	ForAWhile
)

// User is the person at the supervisor's terminal.
type User interface {
	// Approve shows the description. Only with offerTicket may the answer be ForAWhile.
	Approve(ctx context.Context, description string, offerTicket bool) (Answer, error)
	Password(ctx context.Context, prompt string) ([]byte, error)
	Tell(line string)
}

// ErrDeclined is the user's no.
var ErrDeclined = errors.New("the user declined")

// Broker decides on requests and runs them, one at a time.
type Broker struct {
	Mode      setting.ElevateMode
	Workspace string
	Store     Store
	Askpass   string // the helper, if there is one
	// Writable is what any running jail can change, or could earlier in its run.
	Writable Writable
	// Approved hears who approved a command. If it fails, the command does not run.
	Approved func(c Command, by, reason string) error

	mu sync.Mutex
	// kept spares the user the password while a ticket from a prompt lasts.
	kept map[string][]byte
}

// Run returns an error if and only if the command did not run. user is nil when
// nobody can be asked. The caller keeps the jail paused throughout, so that what
// was shown stays what runs.
func (b *Broker) Run(ctx context.Context, request Request, user User) (Result, error) {
	if b.Mode == setting.ElevateDeny {
		return Result{}, errors.New("elevation is off (NULLRAY_ELEVATE=deny or --no-elevate)")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := errors.Join(ctx.Err(), b.Store.checkLock()); err != nil {
		return Result{}, err
	}
	c, err := Resolve(request, b.Workspace)
	if err != nil {
		return Result{}, err
	}
	approved, err := b.approve(ctx, c, request, user)
	if err != nil {
		return Result{}, err
	}
	result, err := b.carryOut(ctx, approved, request.Reason, user)
	if err != nil && approved.spent {
		b.Store.refund(approved.ticketID)
	}
	return result, err
}

func (b *Broker) carryOut(ctx context.Context, approved approval, reason string, user User) (Result, error) {
	if err := b.Approved(approved.command, approved.by, reason); err != nil {
		return Result{}, err
	}
	if user != nil {
		user.Tell(fmt.Sprintf("Running %s, approved by %s. Ctrl-C stops it.", approved.command, approved.by))
	}
	for {
		result, err := b.attempt(ctx, approved.command, approved.ticketID, user)
		if !errors.Is(err, errWrongPassword) {
			return result, err
		}
		if locked := b.Store.checkLock(); locked != nil {
			return Result{}, fmt.Errorf("%w; %w", err, locked)
		}
		// A person may have mistyped; a helper would only repeat itself.
		err = fmt.Errorf("%w; one more locks elevation for %.0f minutes", err, lockTime.Minutes())
		if b.Askpass != "" || user == nil {
			return Result{}, err
		}
		user.Tell("nullray: " + err.Error())
	}
}

// approval is who approved which command.
type approval struct {
	command  Command
	by       string
	ticketID string // if a ticket was spent or issued
	spent    bool
}

func (b *Broker) approve(ctx context.Context, c Command, request Request, user User) (approval, error) {
	writable, refusal := b.Writable, errNoTicket
	for {
		ticket, err := b.Store.redeem(b.Workspace, c, request.Dir == "")
		if errors.Is(err, errNoTicket) {
			break
		}
		if err != nil {
			return approval{}, err
		}
		path := ticket.spoiltBy(b.Writable)
		if path == "" {
			c.Dir = ticket.Command.Dir
			return approval{command: c, by: "ticket " + ticket.ID, ticketID: ticket.ID, spent: true}, nil
		}
		if _, err := b.Store.Revoke(ticket.ID); err != nil {
			return approval{}, err
		}
		writable = writable.With(ticket.Opened)
		refusal = fmt.Errorf("ticket %s is revoked: the jail can write %s, or could since the ticket was issued; check what is there before you issue another", ticket.ID, quote(path))
	}
	exposure := writable.Exposure(c)
	isSpoilt := !errors.Is(refusal, errNoTicket)
	asks := b.Mode != setting.ElevateTicket && user != nil
	switch {
	case !asks && isSpoilt:
		return approval{}, refusal
	case !asks:
		return approval{}, noTicket(c, exposure)
	case isSpoilt:
		user.Tell("nullray: " + refusal.Error())
	}
	answer, err := user.Approve(ctx, describe(c, exposure, request.Reason), !exposure.Any())
	switch {
	case err != nil:
		return approval{}, err
	case answer == Once:
		return approval{command: c, by: "user"}, nil
	case answer == ForAWhile:
		ticket, err := b.Store.Issue(b.Workspace, c, b.Writable, PromptTTL, promptUses)
		b.keepFor(ticket.ID)
		return approval{command: c, by: "user, who issued ticket " + ticket.ID, ticketID: ticket.ID}, err
	}
	return approval{}, ErrDeclined
}

func noTicket(c Command, e Exposure) error {
	if len(e.Code) > 0 {
		return exposedCode(e)
	}
	words := []string{"nullray", "ticket", "issue"}
	if c.Dir != "/" {
		words = append(words, "--cwd", c.Dir)
	}
	words = append(words, "--")
	if c.User != root {
		words = append(words, "sudo", "-u", c.User)
	}
	words = append(words, c.argv()...)
	return fmt.Errorf("%w (none was issued, or it has expired or is used up); the user can approve it ahead with: %s", errNoTicket, ShellLine(words))
}
