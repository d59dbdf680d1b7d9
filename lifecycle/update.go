package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

// maxIdleConflicts stops a broken store from spinning: after a real conflict, the record has changed.
const maxIdleConflicts = 5

// GuardOf keeps a controller's own state S, one for each job, moving only as its check allows.
// The zero S means that the job has no record. Any number of guards, in any number of
// processes, may share a store.
type GuardOf[S comparable] struct {
	store StoreOf[S]
	check func(from, to S) error
	turns turns[S]
}

// NewGuardOf returns a guard on store. check is asked about each change, and usually calls [Table.Check].
func NewGuardOf[S comparable](store StoreOf[S], check func(from, to S) error) (*GuardOf[S], error) {
	switch {
	case nilcheck.IsNil(store):
		return nil, fmt.Errorf("%w: the store is nil", ErrInvalid)
	case check == nil:
		return nil, fmt.Errorf("%w: the check is nil", ErrInvalid)
	}
	return &GuardOf[S]{store: store, check: check}, nil
}

// Get reads the job's state from the store.
func (g *GuardOf[S]) Get(ctx context.Context, job grouping.Job) (S, error) {
	record, err := g.get(ctx, job)
	return record.Status, err
}

// Update reads the job's state, has change edit a copy, checks the move, and stores it by
// compare-and-swap. After a conflict it backs off and starts again, until ctx ends. It writes
// nothing if nothing changed. It returns the new state, or with an error the last one read.
//
// One job's updates take turns, so change must be quick, and must not call Update.
func (g *GuardOf[S]) Update(ctx context.Context, job grouping.Job, change func(*S) error) (S, error) {
	if change == nil {
		return *new(S), fmt.Errorf("%w: the change is nil", ErrInvalid)
	}
	_, record, err := g.update(ctx, job, nil, change)
	return record.Status, err
}

func (g *GuardOf[S]) get(ctx context.Context, job grouping.Job) (RecordOf[S], error) {
	if job.Namespace == "" || job.Name == "" {
		return RecordOf[S]{}, fmt.Errorf("%w: job %q needs a namespace and a name", ErrInvalid, job)
	}
	record, err := g.store.Get(ctx, job)
	if err != nil {
		return RecordOf[S]{}, fmt.Errorf("read the status of job %s: %w", job, err)
	}
	return record, nil
}

// update starts from read, if the caller has a record. from is the state that was last judged.
func (g *GuardOf[S]) update(ctx context.Context, job grouping.Job, read *RecordOf[S], change func(*S) error) (from S, record RecordOf[S], err error) {
	if read != nil {
		record = *read
	}
	turn, handed, err := g.turns.take(ctx, job)
	if err != nil {
		return record.Status, record, fmt.Errorf("wait for another writer of job %s: %w", job, err)
	}
	defer g.turns.pass(job, turn)
	if handed != nil {
		record = *handed
	} else if read == nil {
		if record, err = turn.call(func() (RecordOf[S], error) { return g.get(ctx, job) }); err != nil {
			return record.Status, record, err
		}
	}

	backoff := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Steps: 10, Cap: 2 * time.Second}
	for conflicts, idle := 0, 0; ; conflicts++ {
		next, err := g.judge(record.Status, change)
		if err != nil {
			return record.Status, record, fmt.Errorf("job %s: %w", job, err)
		}
		if next == record.Status {
			return record.Status, record, nil
		}
		swapped, err := turn.call(func() (RecordOf[S], error) { return g.store.Swap(ctx, job, record, next) })
		if err == nil {
			return record.Status, swapped, nil
		}
		if !errors.Is(err, ErrConflict) || idle == maxIdleConflicts {
			return record.Status, record, fmt.Errorf("write the status of job %s: %w", job, err)
		}
		// The first conflict may only mean that the record was old.
		if conflicts > 0 && !pause(ctx, backoff.Step()) {
			return record.Status, record, fmt.Errorf("write the status of job %s: %w after %d conflicts", job, ctx.Err(), conflicts+1)
		}
		current, err := turn.call(func() (RecordOf[S], error) { return g.get(ctx, job) })
		if err != nil {
			return record.Status, record, err
		}
		if idle++; current != record {
			idle, record = 0, current
		}
	}
}

func (g *GuardOf[S]) judge(current S, change func(*S) error) (S, error) {
	next := current
	if err := change(&next); err != nil || next == current {
		return current, err
	}
	return next, g.check(current, next)
}

// pause waits for up to limit, and reports whether ctx lasted. The jitter comes from the
// time, so that writers differ and a test in virtual time repeats.
func pause(ctx context.Context, limit time.Duration) bool {
	jitter := rand.New(rand.NewPCG(uint64(time.Now().UnixNano()), 0))
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Duration(jitter.Int64N(int64(limit)))):
		return true
	}
}
