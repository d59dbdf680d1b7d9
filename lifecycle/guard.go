package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

// maxConflicts only stops a broken Store from spinning: every real conflict
// means that another writer got through.
const maxConflicts = 100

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

// Guard applies events to the records in a Store. Any number of Guards, in any
// number of processes, may share one.
type Guard struct {
	store Store
	opts  GuardOptions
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
	return &Guard{store: store, opts: opts}, nil
}

// Get reads the job's record. A damaged or newer one is an error.
func (g *Guard) Get(ctx context.Context, job grouping.Job) (Record, error) {
	if job.Namespace == "" || job.Name == "" {
		return Record{}, fmt.Errorf("%w: job %q needs a namespace and a name", ErrInvalid, job)
	}
	record, err := g.store.Get(ctx, job)
	if err == nil {
		err = record.Status.validate()
	}
	if err != nil {
		return Record{}, fmt.Errorf("read the status of job %s: %w", job, err)
	}
	return record, nil
}

// Apply applies the events in one swap, all or none, and returns the record that
// results. Events that change nothing write nothing. With a *RefusedError it
// returns the record that the events were judged against.
func (g *Guard) Apply(ctx context.Context, job grouping.Job, events ...Event) (Record, error) {
	record, err := g.Get(ctx, job)
	if err != nil {
		return Record{}, err
	}
	return g.ApplyTo(ctx, job, record, events...)
}

// ApplyTo is Apply for a caller that has just read the record: it reads again
// only after a conflict. If the record is out of date, so may be a refusal or a
// finding that there is nothing to write.
func (g *Guard) ApplyTo(ctx context.Context, job grouping.Job, record Record, events ...Event) (Record, error) {
	for range maxConflicts {
		next, err := g.judge(job, record.Status, events)
		if err != nil || next == record.Status {
			return record, err
		}
		swapped, err := g.store.Swap(ctx, job, record, next)
		if err == nil {
			if from := record.Status; g.opts.OnTransition != nil && (from.State != next.State || from.Run != next.Run) {
				g.opts.OnTransition(ctx, job, from, next)
			}
			return swapped, nil
		}
		if !errors.Is(err, ErrConflict) {
			return record, fmt.Errorf("write the status of job %s: %w", job, err)
		}
		current, err := g.Get(ctx, job)
		if err != nil {
			return record, err
		}
		record = current
	}
	return record, fmt.Errorf("write the status of job %s: %d times in a row, %w", job, maxConflicts, ErrConflict)
}

func (g *Guard) judge(job grouping.Job, current Status, events []Event) (Status, error) {
	next, now := current, g.opts.Clock.Now()
	for _, event := range events {
		var err error
		if next, err = Transition(next, event, now, g.opts.NewID()); err == nil {
			continue
		}
		var refusal *RefusedError
		if errors.As(err, &refusal) {
			refusal.Current = current // not the half-applied status, which was never stored
			if g.opts.OnRefusal != nil {
				g.opts.OnRefusal(job, refusal)
			}
		}
		return current, fmt.Errorf("job %s: %w", job, err)
	}
	return next, nil
}
