package model

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"nullray/profiles/setting"
)

// patience is how long a failing request is kept up.
type patience struct {
	retries int
	// outwaits is set if a provider that is only busy is tried for longestWait, whatever the retries.
	outwaits bool
}

const longestWait = 10 * time.Minute

// patienceIn takes a number of retries that the user has set at its word.
func patienceIn(settings *setting.Settings) patience {
	return patience{retries: setting.HTTPRetries.In(settings), outwaits: !settings.Has(setting.HTTPRetries.Entry)}
}

func (p patience) hurried() patience { return patience{retries: p.retries} }

// retry repeats try while its failure may pass. reached tells whether the server has ever answered.
func retry(ctx context.Context, limit patience, reached *atomic.Bool, onRetry func(why string), try func() error) error {
	var waited time.Duration
	for tried, retried := 0, 0; ; tried++ {
		err := try()
		failed, ok := errors.AsType[*Error](err)
		if !ok || !failed.unreachable {
			reached.Store(true)
		}
		// A server that has never answered is a wrong address rather than a restart.
		if !ok || !failed.transient || !reached.Load() || ctx.Err() != nil {
			return err
		}
		outwait := failed.busy && limit.outwaits
		wait := failed.wait(tried, outwait && tried >= limit.retries)
		switch {
		case !outwait && retried == limit.retries:
			return err
		case wait > longestWait:
			return fmt.Errorf("%w; it asks to wait %s", err, wait.Round(time.Second))
		case outwait && waited >= longestWait:
			return fmt.Errorf("%w; it has been busy for %s, so try later, or set NULLRAY_PROVIDER_FALLBACKS", err, waited.Round(time.Second))
		case outwait:
			onRetry(fmt.Sprintf("%s; trying again in %s (waited %s of %.0f minutes)", failed.cause(), wait.Round(100*time.Millisecond), waited.Round(time.Second), longestWait.Minutes()))
		default:
			retried++
			onRetry(fmt.Sprintf("%s; retry %d of %d in %s", failed.cause(), retried, limit.retries, wait.Round(100*time.Millisecond)))
		}
		waited += wait
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// wait is what the provider has asked for, or else a backoff. A provider that keeps asking
// for no wait at all is persistent, and gets a second.
func (e *Error) wait(tried int, persistent bool) time.Duration {
	const first, longest = 500 * time.Millisecond, 30 * time.Second
	switch {
	case e.retryAfter != nil && persistent:
		return max(*e.retryAfter, time.Second)
	case e.retryAfter != nil:
		return *e.retryAfter
	}
	backoff := min(first<<min(tried, 10), longest)
	return backoff - rand.N(backoff/4)
}

func sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
