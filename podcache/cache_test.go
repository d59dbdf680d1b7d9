package podcache_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

func TestBadOptionsAreRefused(t *testing.T) {
	_, err := podcache.New(nil, podcache.Options{})
	require.ErrorContains(t, err, "client is nil")
	for want, opts := range map[string]podcache.Options{
		"AssumeTTL -1ns": {AssumeTTL: -1},
		"DeleteTTL -1ns": {DeleteTTL: -1},
		"Parallelism -1": {Parallelism: -1},
	} {
		_, err := podcache.New(&server{}, opts)
		require.ErrorContains(t, err, want)
	}
	require.ErrorContains(t, newFixture(t).Attach(nil), "informer is nil")
}

// quietCache has no callbacks that would keep memory of their own.
func quietCache(t *testing.T) (*podcache.Cache, *server, *informer) {
	t.Helper()
	s, i := &server{}, &informer{}
	c, err := podcache.New(s, podcache.Options{})
	require.NoError(t, err)
	require.NoError(t, c.Attach(i))
	c.Subscribe(func(grouping.Job) {})
	return c, s, i
}

func TestUpdateAndAppendJobDoNotAllocate(t *testing.T) {
	c, _, i := quietCache(t)
	pods := newPods(train, "a", 100)
	for _, pod := range pods {
		i.show(pod)
	}
	assert.Zero(t, testing.AllocsPerRun(100, func() { i.show(pods[50]) }))
	entries := make([]podcache.Entry, 0, len(pods))
	assert.Zero(t, testing.AllocsPerRun(100, func() { entries = c.AppendJob(entries[:0], train) }))
	assert.Len(t, entries, len(pods))
}

func TestMemoryDoesNotGrowAsJobsComeAndGo(t *testing.T) {
	c, s, i := quietCache(t)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	s.onCreate = func(pod *corev1.Pod) (*corev1.Pod, error) { return pod, nil }
	// Waves are small, since a Go map may double at any of them before it finds its size.
	wave := func(number int) {
		pods := make([]*corev1.Pod, 50)
		for n := range pods {
			pods[n] = newPod(grouping.Job{Namespace: "ns", Project: "team", Name: fmt.Sprint("job-", number, "-", n)}, "a", 0)
		}
		_, err := c.Create(t.Context(), pods)
		require.NoError(t, err)
		for _, pod := range pods {
			i.show(pod)
			c.MarkDeleting(pod)
		}
		require.Equal(t, podcache.Stats{Deleting: len(pods)}, c.Stats())
		for _, pod := range pods {
			i.OnDelete(pod)
		}
	}
	wave(-1)
	baseline := heap()
	for number := range 400 {
		wave(number)
	}
	assert.Less(t, heap()-baseline, int64(256<<10))
	assert.Zero(t, c.Stats())
}

func TestConcurrentCallersCreateEachPodOnce(t *testing.T) {
	f := newFixture(t)
	pods := newPods(train, "a", 200)
	events := make(chan *corev1.Pod, len(pods))
	f.server.onCreate = func(pod *corev1.Pod) (*corev1.Pod, error) {
		stored, err := f.server.store(pod)
		if err == nil {
			events <- stored
		}
		return stored, err
	}
	var callers errgroup.Group
	for range 4 {
		callers.Go(func() error {
			results, err := f.Create(t.Context(), pods)
			assert.Equal(t, map[podcache.CreateOutcome]int{podcache.Created: len(pods)}, countOutcomes(results))
			return err
		})
	}
	callers.Go(func() error {
		for range pods {
			f.clock.Step(assumeTTL)
			if _, err := f.Expire(t.Context()); err != nil {
				return err
			}
			assert.LessOrEqual(t, len(f.Job(train)), len(pods))
		}
		return nil
	})
	for range pods {
		f.informer.OnAdd(<-events, false)
	}
	require.NoError(t, callers.Wait())
	assert.Equal(t, podcache.Stats{Observed: len(pods)}, f.Stats())
}
