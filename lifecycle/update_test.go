package lifecycle_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

type counter struct {
	N     int
	Share float64
	At    metav1.Time
}

var errDown = errors.New("the count went down")

func onlyUp(from, to counter) error {
	if to.N < from.N {
		return errDown
	}
	return nil
}

func add(n int) func(*counter) error { return func(c *counter) error { c.N += n; return nil } }

// slowStore takes 5 ms for each call, and counts them.
func slowStore(t *testing.T) (*lifecycle.ConfigMapStoreOf[counter], *podtest.Client, *atomic.Int64) {
	cluster, err := podtest.New(podtest.Options{})
	require.NoError(t, err)
	client, calls := cluster.NewClient("guard"), new(atomic.Int64)
	client.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
		calls.Add(1)
		time.Sleep(5 * time.Millisecond)
		return next()
	})
	store, err := lifecycle.NewConfigMapStoreOf[counter](client.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	return store, client, calls
}

func guardOn(t *testing.T, store lifecycle.StoreOf[counter]) *lifecycle.GuardOf[counter] {
	guard, err := lifecycle.NewGuardOf(store, onlyUp)
	require.NoError(t, err)
	return guard
}

func TestRacingWritersAllGetThrough(t *testing.T) {
	const writers = 300
	for processes, maxCalls := range map[int]int64{1: writers + 2, 3: writers * 3 / 2, writers: 40 * writers} {
		synctest.Test(t, func(t *testing.T) {
			store, _, calls := slowStore(t)
			var guards []*lifecycle.GuardOf[counter]
			for range processes {
				guards = append(guards, guardOn(t, store))
			}
			var running sync.WaitGroup
			for i := range writers {
				running.Go(func() {
					time.Sleep(time.Duration(i) * time.Microsecond)
					_, err := guards[i%processes].Update(t.Context(), job, add(1))
					assert.NoError(t, err)
				})
			}
			running.Wait()
			assert.LessOrEqual(t, calls.Load(), maxCalls, "%d processes", processes)
			got, err := guards[0].Get(t.Context(), job)
			require.NoError(t, err)
			assert.Equal(t, writers, got.N)
		})
	}
}

func TestAWriterIsNeverHandedARecordFromBeforeItCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, client, _ := slowStore(t)
		guard, peer := guardOn(t, store), guardOn(t, store)
		var once sync.Once
		client.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
			err, delay := next(), time.Duration(0)
			once.Do(func() { delay = time.Minute })
			time.Sleep(delay)
			return err
		})
		go func() { _, _ = guard.Update(t.Context(), job, add(0)) }()
		time.Sleep(time.Second)
		_, err := peer.Update(t.Context(), job, add(7))
		require.NoError(t, err)

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = guard.Update(impatient, job, add(1))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		got, err := guard.Update(t.Context(), job, add(0))
		require.NoError(t, err)
		assert.Equal(t, 7, got.N)
	})
}

func TestARefusedOrUnreadableChangeWritesNothing(t *testing.T) {
	store, err := lifecycle.NewConfigMapStoreOf[counter](fake.NewClientset().CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	guard := guardOn(t, store)
	before, err := guard.Update(t.Context(), job, add(2))
	require.NoError(t, err)
	for _, c := range []struct {
		change func(*counter) error
		want   error
	}{
		{add(-1), errDown},
		{nil, lifecycle.ErrInvalid},
		{func(c *counter) error { c.N++; return assert.AnError }, assert.AnError},
		{func(c *counter) error { c.Share = math.Inf(1); return nil }, lifecycle.ErrInvalid},
		{func(c *counter) error { c.At = metav1.Unix(1772366400000, 0); return nil }, lifecycle.ErrInvalid},
	} {
		_, err := guard.Update(t.Context(), job, c.change)
		require.ErrorIs(t, err, c.want)
		got, err := guard.Get(t.Context(), job)
		require.NoError(t, err)
		assert.Equal(t, before, got)
	}
}

func TestAStateThatJSONWouldNotKeepIsRefused(t *testing.T) {
	client, opts := fake.NewClientset().CoreV1(), lifecycle.ConfigMapOptions{}
	_, err := lifecycle.NewConfigMapStoreOf[struct{ Inner [1]struct{ phase string } }](client, opts)
	require.ErrorContains(t, err, "leave out field phase")
	_, err = lifecycle.NewConfigMapStoreOf[struct{ Count *int }](client, opts)
	require.ErrorContains(t, err, "*int is not")
	_, err = lifecycle.NewConfigMapStoreOf[struct {
		counter
		Began time.Time
	}](client, opts)
	require.NoError(t, err)
}

func TestAGuardRefusesAnEventThatItCouldNotReadBack(t *testing.T) {
	for name, store := range stores(t) {
		guard := newGuard(t, store, lifecycle.GuardOptions{})
		record, err := guard.Apply(t.Context(), job, start)
		require.NoError(t, err)
		for _, at := range []time.Time{time.Date(9999, 12, 31, 23, 59, 59, 999_999_000, time.UTC), time.Unix(1772366400000, 0), time.Unix(-1<<40, 0)} {
			_, err := guard.Apply(t.Context(), job, lifecycle.Restart{Submission: "s1", NotBefore: at})
			require.ErrorIs(t, err, lifecycle.ErrInvalid, name)
			require.ErrorContains(t, err, "in the year")
		}
		record.Status.Retries.User = math.MaxInt32
		_, err = lifecycle.Transition(record.Status, lifecycle.Restart{Submission: "s1", Charge: lifecycle.Retries{User: 1}}, time.Now(), "s2")
		require.ErrorIs(t, err, lifecycle.ErrInvalid)
		_, err = guard.Apply(t.Context(), job, abort)
		require.NoError(t, err)
	}
}

func TestAGuardsCallbackMayCallIt(t *testing.T) {
	var guard *lifecycle.Guard
	guard = newGuard(t, &lifecycle.MemoryStore{}, lifecycle.GuardOptions{OnTransition: func(ctx context.Context, job grouping.Job, _, _ lifecycle.Status) {
		_, err := guard.Apply(ctx, job, abort)
		assert.NoError(t, err)
	}})
	_, err := guard.Apply(t.Context(), job, start)
	require.NoError(t, err)
	record, err := guard.Get(t.Context(), job)
	require.NoError(t, err)
	assert.Equal(t, lifecycle.Aborting, record.Status.State)
}
