package lifecycle_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

var job = grouping.Job{Namespace: "ns", Project: "team", Name: "train"}

func newGuard(t *testing.T, store lifecycle.Store, opts lifecycle.GuardOptions) *lifecycle.Guard {
	t.Helper()
	opts.NewID = func() string { return "s1" }
	guard, err := lifecycle.NewGuard(store, opts)
	require.NoError(t, err)
	return guard
}

func TestAStaleWriterIsJudgedAgainAndDoesNotOverwriteSucceeded(t *testing.T) {
	for name, store := range stores(t) {
		t.Run(name, func(t *testing.T) {
			var refusals int
			guard := newGuard(t, store, lifecycle.GuardOptions{OnRefusal: func(grouping.Job, *lifecycle.RefusedError) { refusals++ }})
			stale, err := guard.Apply(t.Context(), job, start)
			require.NoError(t, err)
			_, err = guard.Apply(t.Context(), job, report(lifecycle.Succeeded))
			require.NoError(t, err)

			_, err = guard.ApplyTo(t.Context(), job, stale, report(lifecycle.Failed))

			require.ErrorIs(t, err, lifecycle.ErrBackward)
			require.ErrorContains(t, err, job.String())
			record, err := guard.Get(t.Context(), job)
			require.NoError(t, err)
			assert.Equal(t, lifecycle.Succeeded, record.Status.State)
			assert.Equal(t, 1, refusals)
		})
	}
}

func TestOfRacingDecisionsOneWinsAndIsAnnouncedOnce(t *testing.T) {
	for name, store := range stores(t) {
		t.Run(name, func(t *testing.T) {
			var announced, accepted atomic.Int32
			guard := newGuard(t, store, lifecycle.GuardOptions{
				OnTransition: func(_ context.Context, _ grouping.Job, from, _ lifecycle.Status) {
					if from.State != "" {
						announced.Add(1)
					}
				},
			})
			pending, err := guard.Apply(t.Context(), job, start)
			require.NoError(t, err)

			var wg sync.WaitGroup
			for range 4 {
				for _, event := range (story{abort, report(lifecycle.Succeeding), report(lifecycle.Failing)}) {
					wg.Go(func() {
						if _, err := guard.ApplyTo(t.Context(), job, pending, event); err == nil {
							accepted.Add(1)
						}
					})
				}
			}
			wg.Wait()

			assert.Equal(t, int32(4), accepted.Load(), "the winner and its three repeats")
			assert.Equal(t, int32(1), announced.Load())
		})
	}
}

func TestEventsApplyAllOrNone(t *testing.T) {
	guard := newGuard(t, &lifecycle.MemoryStore{}, lifecycle.GuardOptions{})
	before, err := guard.Apply(t.Context(), job, start)
	require.NoError(t, err)

	_, err = guard.Apply(t.Context(), job, abort, report(lifecycle.Succeeded))

	var refusal *lifecycle.RefusedError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, before.Status, refusal.Current)
	now, err := guard.Get(t.Context(), job)
	require.NoError(t, err)
	assert.Equal(t, before, now)
}

type alwaysConflicts struct{ lifecycle.MemoryStore }

func (*alwaysConflicts) Swap(context.Context, grouping.Job, lifecycle.Record, lifecycle.Status) (lifecycle.Record, error) {
	return lifecycle.Record{}, lifecycle.ErrConflict
}

func TestABrokenStoreDoesNotMakeTheGuardSpin(t *testing.T) {
	_, err := newGuard(t, &alwaysConflicts{}, lifecycle.GuardOptions{}).Apply(t.Context(), job, start)
	assert.ErrorIs(t, err, lifecycle.ErrConflict)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	_, err := lifecycle.NewGuard(nil, lifecycle.GuardOptions{})
	require.ErrorContains(t, err, "store is nil")
	_, err = lifecycle.NewConfigMapStore(nil, lifecycle.ConfigMapOptions{})
	require.ErrorContains(t, err, "client is nil")
	_, err = newGuard(t, &lifecycle.MemoryStore{}, lifecycle.GuardOptions{}).Apply(t.Context(), grouping.Job{}, start)
	require.ErrorContains(t, err, "needs a namespace and a name")
}
