package deletion

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/internal/kube/apierr"
)

const (
	minPause = 20 * time.Millisecond
	maxPause = 5 * time.Second
	// forbiddenFor is how long a 401 or 403 must last to count as permanent.
	forbiddenFor = 2 * time.Second
	// failureLasts is how long a failure is remembered once its call is due again.
	failureLasts = 2 * maxPause
)

// A request names a call, so that it backs off by its own failures alone.
type request struct {
	verb string
	// scope is set for a request about a whole target, and object for any other.
	scope  string
	object objectID
}

type failure struct {
	err                    error
	pacer                  *pacer
	notBefore, deniedSince time.Time
}

// backoffs holds the calls that have failed of late. A nil one holds nothing back.
type backoffs struct {
	clock    clock.PassiveClock
	mu       sync.Mutex
	failures map[request]*failure
	swept    time.Time
}

// try calls send, unless the call has to wait: it then returns the call's last error.
func (b *backoffs) try(ctx context.Context, c request, send func() error) error {
	if b == nil {
		return send()
	}
	began := b.clock.Now()
	if err := b.heldBack(c, began); err != nil {
		return err
	}
	err := send()

	b.mu.Lock()
	defer b.mu.Unlock()
	now, f := b.clock.Now(), b.failures[c]
	if err == nil || c.object.name != "" && apierr.IsGone(err) || ctx.Err() != nil {
		delete(b.failures, c)
		return err
	}
	// A call that took long, as a healthy watch does, has had its pause.
	if f == nil || now.Sub(began) > maxPause || began.Sub(f.notBefore) > failureLasts {
		f = &failure{pacer: newPacer()}
		b.failures[c] = f
	}
	retryAfter, _ := apierrors.SuggestsClientDelay(err)
	f.err, f.notBefore = err, now.Add(max(f.pacer.next(), time.Duration(retryAfter)*time.Second))
	denied := apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)
	if !denied {
		f.deniedSince = time.Time{}
	} else if f.deniedSince.IsZero() {
		f.deniedSince = now
	}
	return &callError{error: err, retryAt: f.notBefore, mayPass: denied && now.Sub(f.deniedSince) < forbiddenFor}
}

func (b *backoffs) heldBack(c request, now time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now.Sub(b.swept) > failureLasts {
		b.swept = now
		maps.DeleteFunc(b.failures, func(_ request, f *failure) bool { return now.Sub(f.notBefore) > failureLasts })
	}
	if f := b.failures[c]; f != nil && now.Before(f.notBefore) {
		return &callError{error: f.err, retryAt: f.notBefore, mayPass: true}
	}
	return nil
}

// A pacer spaces out tries that make no progress. The first pause after a reset is zero, which
// keeps any delay off the normal path.
type pacer struct {
	backoff backoff.BackOff
	started bool
}

func newPacer() *pacer {
	return &pacer{backoff: backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(minPause),
		backoff.WithMultiplier(2),
		backoff.WithMaxInterval(maxPause),
		backoff.WithMaxElapsedTime(0),
	)}
}

func (p *pacer) reset() {
	p.started = false
	p.backoff.Reset()
}

func (p *pacer) next() time.Duration {
	if !p.started {
		p.started = true
		return 0
	}
	return p.backoff.NextBackOff()
}
