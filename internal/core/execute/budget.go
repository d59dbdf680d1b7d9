package execute

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/parallel"
)

// defaultBatch is the most calls of one kind in a plan.
const defaultBatch = 256

type batchKey struct{}

// WithBatchSize has the steps that are given ctx use batches of n, so that tests can
// cross a batch with a small job.
func WithBatchSize(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, batchKey{}, max(n, 1))
}

func batchSize(ctx context.Context) int {
	if n, ok := ctx.Value(batchKey{}).(int); ok {
		return n
	}
	return defaultBatch
}

// budget keeps a step short, so that one job cannot starve the others of workers.
type budget struct {
	clock     clock.PassiveClock
	until     time.Time
	callsLeft int
}

func (b *budget) begin(clock clock.PassiveClock, calls int) {
	*b = budget{clock: clock, until: clock.Now().Add(stepTime), callsLeft: calls}
}

// lend adds d to the step's time, until takeBack is called.
func (b *budget) lend(d time.Duration) (takeBack func()) {
	b.until = b.until.Add(d)
	return func() { b.until = b.until.Add(-d) }
}

func (b *budget) late() bool {
	//safeguard:never a short step
	return b.clock.Now().After(b.until)
}

func (b *budget) spent() bool { return b.callsLeft <= 0 || b.late() }

// errSkipped stands for a call that was not made.
var errSkipped = errors.New("left for a later step")

// forEach calls fn for the items in parallel, and returns each one's error. It always makes the
// first call. It skips those whose turn comes late, or after one that showed them to be pointless.
func forEach[T any](ctx context.Context, s *step, items []T, opts parallel.Options, fn func(context.Context, int) error) []error {
	indexes, errs := make([]int, len(items)), make([]error, len(items))
	for i := range items {
		indexes[i] = i
	}
	var started atomic.Int64
	var pointless atomic.Bool
	opts.Limit = s.config.Parallelism
	all := parallel.ForEach(ctx, indexes, opts, func(ctx context.Context, i int) error {
		if pointless.Load() || started.Load() > 0 && s.budget.late() {
			return errSkipped
		}
		started.Add(1)
		err := fn(ctx, i)
		if errors.Is(err, errHookTimeout) || apierr.Of(err) == apierr.NoPermission {
			pointless.Store(true)
		}
		return err
	})
	for i := range errs {
		if errs[i] = parallel.ItemError(all, i); errors.Is(errs[i], parallel.ErrNotAttempted) {
			errs[i] = errSkipped
		}
	}
	s.budget.callsLeft -= int(started.Load())
	return errs
}

// forEachRow is forEach for rows. It gives done each row whose call succeeded, and has the
// step go on without that kind of work if any failed.
func (s *step) forEachRow(ctx context.Context, rows []*members.Row, work members.Work, call func(context.Context, int) error, done func(int)) (failed error) {
	if len(rows) == 0 {
		return nil
	}
	progressed := false
	for i, err := range forEach(ctx, s, rows, parallel.Options{}, call) {
		switch {
		case err == nil:
			progressed = true
			done(i)
		case !errors.Is(err, errSkipped):
			s.state.table.NoteFailure(rows[i])
			if failed == nil || errors.Is(err, errHookTimeout) {
				failed = err
			}
		}
	}
	if failed != nil {
		s.fail(work, failed, progressed)
	}
	return failed
}
