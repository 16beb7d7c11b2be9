package elevate

import (
	"bytes"
	"context"
	"errors"
	"time"
)

func (b *Broker) keepFor(ticketID string) {
	if b.kept == nil {
		b.kept = map[string][]byte{}
	}
	b.kept[ticketID] = nil
	time.AfterFunc(PromptTTL, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		clear(b.kept[ticketID])
		delete(b.kept, ticketID)
	})
}

// attempt runs the command with at most one try at the password.
func (b *Broker) attempt(ctx context.Context, c Command, ticketID string, user User) (Result, error) {
	how, err := invocationOf(ctx, c, b.Writable)
	if err != nil {
		return Result{}, err
	}
	kept, keeps := b.kept[ticketID]
	given := make(chan []byte, 1)
	result, err := how.run(ctx, c, func(ctx context.Context) (secret []byte, err error) {
		secret = bytes.Clone(kept)
		if secret == nil {
			secret, err = b.askPassword(ctx, c, user)
		}
		if err == nil {
			given <- secret
		}
		return secret, err
	})
	if len(given) == 0 {
		if errors.Is(err, errWrongPassword) {
			err = nil // the command's own words: no password was tried
		}
		return result, err
	}
	secret := <-given
	defer clear(secret)
	if keeps {
		clear(kept)
		b.kept[ticketID] = nil
		if err == nil {
			b.kept[ticketID] = bytes.Clone(secret)
		}
	}
	if errors.Is(err, errWrongPassword) {
		if unrecorded := b.Store.notePassword(false); unrecorded != nil {
			return result, unrecorded
		}
	} else if err == nil && result.Stopped == "" {
		_ = b.Store.notePassword(true) // at worst an earlier failure still counts
	}
	return result, err
}

func (b *Broker) askPassword(ctx context.Context, c Command, user User) (secret []byte, err error) {
	prompt := "nullray: your password, to run " + quote(c.Program) + ": "
	switch {
	case b.Askpass != "":
		secret, err = askHelper(ctx, b.Askpass, prompt, b.Writable)
	case user != nil:
		secret, err = user.Password(ctx, prompt)
	default:
		err = errors.New("a password is needed and nobody can be asked; set NULLRAY_ASKPASS, or run sudo -v first")
	}
	if err == nil && len(secret) == 0 {
		err = ErrCancelled
	}
	return secret, err
}
