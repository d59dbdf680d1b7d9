package lifecycle

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/podsteward/podsteward/grouping"
)

// turns lets one job's writers through one at a time, so that they never conflict with each other.
type turns[S comparable] struct {
	mu    sync.Mutex
	byJob map[grouping.Job]*turn[S]
}

type turn[S comparable] struct {
	held     chan struct{}
	writers  int // guarded by turns.mu
	arrivals atomic.Int64
	// latest is what the store last returned. It is news to the first servesUpTo arrivals,
	// who came before that call began, and saves each of them a read.
	latest     RecordOf[S]
	servesUpTo int64
}

// take waits for the job's turn. handed, if not nil, is as good as a live read.
func (ts *turns[S]) take(ctx context.Context, job grouping.Job) (t *turn[S], handed *RecordOf[S], err error) {
	ts.mu.Lock()
	if t = ts.byJob[job]; t == nil {
		if t = (&turn[S]{held: make(chan struct{}, 1)}); ts.byJob == nil {
			ts.byJob = map[grouping.Job]*turn[S]{}
		}
		ts.byJob[job] = t
	}
	t.writers++
	ts.mu.Unlock()

	arrival := t.arrivals.Add(1)
	select {
	case <-ctx.Done():
		ts.leave(job, t)
		return nil, nil, ctx.Err()
	case t.held <- struct{}{}:
	}
	if arrival <= t.servesUpTo {
		handed = &t.latest
	}
	return t, handed, nil
}

func (ts *turns[S]) pass(job grouping.Job, t *turn[S]) {
	<-t.held
	ts.leave(job, t)
}

func (ts *turns[S]) leave(job grouping.Job, t *turn[S]) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.writers--; t.writers == 0 {
		delete(ts.byJob, job)
	}
}

// call calls the store, and keeps the record for those who wait.
func (t *turn[S]) call(store func() (RecordOf[S], error)) (RecordOf[S], error) {
	waiting := t.arrivals.Load()
	t.servesUpTo = 0
	record, err := store()
	if err == nil {
		t.latest, t.servesUpTo = record, waiting
	}
	return record, err
}
