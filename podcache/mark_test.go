package podcache_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/podcache"
)

func TestMarkStopsRepeatsForItsTTL(t *testing.T) {
	withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
		pod := f.store(newPod(train, "a", 0))
		f.informer.show(pod)
		require.True(t, f.MarkDeleting(pod))
		f.informer.show(pod.DeepCopy())
		f.clock.Step(deleteTTL - time.Second)
		assert.False(t, f.MarkDeleting(pod))
		f.clock.Step(time.Second)
		assert.Equal(t, podcache.Deleting, f.only(train).State)
		assert.True(t, f.MarkDeleting(pod))

		f.informer.OnDelete(pod)
		require.Len(t, f.removed, 1)
		assert.True(t, f.removed[0].Marked)
	})
}

func TestUnmarkWithdrawsOnlyTheLatestRequest(t *testing.T) {
	f := newFixture(t)
	pod := f.store(newPod(train, "a", 0))
	f.informer.show(pod)
	require.True(t, f.MarkDeleting(pod))
	f.UnmarkDeleting(pod)
	assert.Equal(t, podcache.Stats{Observed: 1}, f.Stats())

	require.True(t, f.MarkDeleting(pod))
	f.clock.Step(deleteTTL)
	require.True(t, f.MarkDeleting(pod))
	f.UnmarkDeleting(pod)
	f.UnmarkDeleting(pod)
	assert.True(t, f.only(train).Marked, "the first request went through")
	assert.True(t, f.MarkDeleting(pod))
}

func TestMarkFollowsAnAssumedPod(t *testing.T) {
	for _, answered := range []bool{true, false} {
		withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
			pod := f.store(newPod(train, "a", 0))
			if !answered {
				f.server.failCreates(errTimeout)
			}
			f.create(newPod(train, "a", 0))
			require.True(t, f.MarkDeleting(pod))
			assert.Equal(t, podcache.Stats{Deleting: 1}, f.Stats())
			f.expireAfter(assumeTTL)
			assert.False(t, f.MarkDeleting(pod))
			f.informer.show(pod)
			assert.False(t, f.MarkDeleting(pod))
			assert.Equal(t, podcache.Stats{Deleting: 1}, f.Stats())
		})
	}
}

func TestOldMarkDoesNotBlockTheNextPodOfThatName(t *testing.T) {
	withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
		old := f.store(newPod(train, "old", 0))
		f.informer.show(old)
		require.True(t, f.MarkDeleting(old))
		f.server.stored.Clear()
		next := f.create(newPod(train, "new", 0)).Pod
		assert.Equal(t, podcache.Stats{Assumed: 1, Deleting: 1}, f.Stats())

		f.informer.OnUpdate(old, next)
		assert.True(t, f.MarkDeleting(old))
		assert.Equal(t, podcache.Stats{Observed: 1}, f.Stats())
		assert.True(t, f.MarkDeleting(next))
		f.UnmarkDeleting(old)
		assert.False(t, f.MarkDeleting(next))
	})
}

func TestMarkOfAnOlderPodDoesNotPassThroughAnUnansweredCreate(t *testing.T) {
	f := newFixture(t)
	pod := newPod(train, "a", 0)
	f.server.failCreates(errTimeout)
	f.create(pod)
	require.True(t, f.MarkDeleting(withUID(pod, "old")))
	f.informer.show(f.store(pod))
	assert.Equal(t, podcache.Stats{Observed: 1}, f.Stats())
}

func TestMarkOfAPodThatIsNotHeldIsNotKept(t *testing.T) {
	f := newFixture(t)
	pod := f.store(newPod(train, "a", 0))
	assert.True(t, f.MarkDeleting(pod))
	assert.True(t, f.MarkDeleting(pod))
	assert.True(t, f.MarkDeleting(nil))
	f.UnmarkDeleting(nil)
	f.requireEmpty()
}
