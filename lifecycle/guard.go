package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

// GuardOptions configures a Guard.
type GuardOptions struct {
	// Clock defaults to the real one.
	Clock clock.PassiveClock
	// NewID replaces the function of that name, for tests that want fixed IDs.
	NewID func() string
	// OnTransition is called after this Guard has won a swap that changed the
	// state or the run. It is called at most once for each: not at all if the
	// process dies first, or if the write landed but returned an error.
	OnTransition func(ctx context.Context, job grouping.Job, from, to Status)
	// OnRefusal is called for each refusal.
	OnRefusal func(job grouping.Job, refusal *RefusedError)
}

// Guard applies events to the records in a Store. It is a [GuardOf] the library's
// own Status, whose rules are those of [Transition].
type Guard struct {
	loop GuardOf[Status]
	opts GuardOptions
}

// NewGuard returns a Guard on store.
func NewGuard(store Store, opts GuardOptions) (*Guard, error) {
	if nilcheck.IsNil(store) {
		return nil, fmt.Errorf("%w: the store is nil", ErrInvalid)
	}
	if opts.Clock == nil {
		opts.Clock = clock.RealClock{}
	}
	if opts.NewID == nil {
		opts.NewID = NewID
	}
	checkedByTransition := func(_, _ Status) error { return nil }
	return &Guard{loop: GuardOf[Status]{store: validating{store}, check: checkedByTransition}, opts: opts}, nil
}

// validating covers a user's own Store, which may not check what it reads.
type validating struct{ Store }

func (v validating) Get(ctx context.Context, job grouping.Job) (Record, error) {
	record, err := v.Store.Get(ctx, job)
	if err != nil {
		return Record{}, err
	}
	return record, record.Status.Validate()
}

// Get reads the job's record. A damaged or newer one is an error.
func (g *Guard) Get(ctx context.Context, job grouping.Job) (Record, error) {
	return g.loop.get(ctx, job)
}

// Apply applies the events in one swap, all or none, and returns the record that
// results. Events that change nothing write nothing. With a *RefusedError it
// returns the record that the events were judged against.
func (g *Guard) Apply(ctx context.Context, job grouping.Job, events ...Event) (Record, error) {
	return g.apply(ctx, job, nil, events)
}

// ApplyTo is Apply for a caller that has just read the record: it reads again
// only after a conflict. If the record is out of date, so may be a refusal or a
// finding that there is nothing to write.
func (g *Guard) ApplyTo(ctx context.Context, job grouping.Job, record Record, events ...Event) (Record, error) {
	return g.apply(ctx, job, &record, events)
}

func (g *Guard) apply(ctx context.Context, job grouping.Job, read *Record, events []Event) (Record, error) {
	from, record, err := g.loop.update(ctx, job, read, func(s *Status) (err error) {
		now := g.opts.Clock.Now()
		for i := 0; i < len(events) && err == nil; i++ {
			*s, err = Transition(*s, events[i], now, g.opts.NewID())
		}
		return err
	})
	// The callbacks come after the job's turn, so that they may call the Guard.
	var refusal *RefusedError
	switch to := record.Status; {
	case errors.As(err, &refusal):
		refusal.Current = from // not the half-applied status, which was never stored
		if g.opts.OnRefusal != nil {
			g.opts.OnRefusal(job, refusal)
		}
	case g.opts.OnTransition != nil && (from.State != to.State || from.Run != to.Run):
		g.opts.OnTransition(ctx, job, from, to)
	}
	return record, err
}
