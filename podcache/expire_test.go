package podcache_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

func TestPodRemovedWhileTheWatchIsDownIsSettledByALiveRead(t *testing.T) {
	withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
		f.create(newPod(train, "a", 0))
		f.server.stored.Clear()
		assert.Equal(t, time.Second, f.expireAfter(assumeTTL-time.Second))
		assert.Zero(t, f.server.gets.Load())

		f.expireAfter(time.Second)
		f.requireEmpty()
		assert.Equal(t, []bool{false}, f.expiries)
		assert.Equal(t, []grouping.Job{train}, f.woken)
	})
}

func TestExpiredPodThatExistsStaysAssumedWithItsFreshState(t *testing.T) {
	for _, answered := range []bool{true, false} {
		withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
			if !answered {
				f.server.failCreates(errTimeout)
				f.store(newPod(train, "a", 0))
			}
			f.create(newPod(train, "a", 0))
			pod, err := f.server.load("train-0")
			require.NoError(t, err)
			fresh := inPhase(pod, corev1.PodSucceeded)
			f.server.stored.Store(pod.Name, fresh)

			assert.Equal(t, assumeTTL, f.expireAfter(assumeTTL))
			assert.Equal(t, podcache.Entry{
				Pod:        fresh,
				Submission: grouping.Submission{Job: train, ID: "a"},
				State:      podcache.Assumed,
				Expires:    f.clock.Now().Add(assumeTTL),
			}, f.only(train))
			assert.Equal(t, []bool{true}, f.expiries)
			assert.Equal(t, []grouping.Job{train}, f.woken)
		})
	}
}

func TestExpiredPodWhoseNameAnotherHoldsIsDropped(t *testing.T) {
	withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
		f.create(newPod(train, "a", 0))
		f.server.stored.Clear()
		f.store(newPod(train, "b", 0))
		f.expireAfter(assumeTTL)
		f.requireEmpty()
		assert.Equal(t, []bool{false}, f.expiries)
	})
}

func TestExpiredPodFollowsItsLabels(t *testing.T) {
	f := newFixture(t)
	pod := f.create(newPod(train, "a", 0)).Pod
	f.server.stored.Store(pod.Name, movedTo(pod, serve))
	f.expireAfter(assumeTTL)
	assert.Equal(t, pod.UID, f.only(serve).Pod.UID)
	assert.Equal(t, []grouping.Job{train, serve}, f.woken)

	f.server.stored.Store(pod.Name, withoutKeys(pod))
	f.expireAfter(assumeTTL)
	f.requireEmpty()
}

func TestProxysNotFoundConcludesNothing(t *testing.T) {
	f := newFixture(t)
	f.create(newPod(train, "a", 0))
	noRoute := apierrors.NewGenericServerResponse(http.StatusNotFound, "get", podResource, "train-0", "default backend", 0, true)
	f.server.onGet = func(string) (*corev1.Pod, error) { return nil, noRoute }
	f.clock.Step(assumeTTL)
	_, err := f.Expire(t.Context())
	require.ErrorIs(t, err, noRoute)
	assert.Equal(t, podcache.Assumed, f.only(train).State)
}

func TestFailedReadConcludesNothingAndIsRepeated(t *testing.T) {
	f := newFixture(t)
	_, err := f.Create(t.Context(), newPods(train, "a", 2))
	require.NoError(t, err)
	f.server.stored.Clear()
	f.server.onGet = func(name string) (*corev1.Pod, error) {
		if name == "train-0" {
			return &corev1.Pod{}, errTimeout
		}
		return f.server.load(name)
	}
	f.clock.Step(assumeTTL)
	next, err := f.Expire(t.Context())
	require.ErrorIs(t, err, errTimeout)
	assert.Equal(t, assumeTTL, next)
	assert.Equal(t, "train-0", f.only(train).Pod.Name)
	assert.Equal(t, []bool{false}, f.expiries)

	f.server.onGet = nil
	f.expireAfter(next)
	f.requireEmpty()
}

func TestExpireWithAnEndedContextLeavesTheReadsDue(t *testing.T) {
	f := newFixture(t)
	f.create(newPod(train, "a", 0))
	f.clock.Step(assumeTTL)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.Expire(ctx)
	require.ErrorIs(t, err, context.Canceled)
	f.expireAfter(0)
	assert.Equal(t, []bool{true}, f.expiries)
}

// expireDuring expires an unanswered pod, and runs meanwhile after the server
// has answered the read.
func expireDuring(f *fixture, meanwhile func()) {
	f.server.failCreates(errTimeout)
	f.create(newPod(train, "a", 0))
	f.server.onGet = func(name string) (*corev1.Pod, error) {
		defer meanwhile()
		return f.server.load(name)
	}
	f.expireAfter(assumeTTL)
}

func TestConcurrentExpireNeitherRepeatsNorWaitsForAClaimedRead(t *testing.T) {
	f := newFixture(t)
	var next time.Duration
	var err error
	expireDuring(f, func() { next, err = f.Expire(t.Context()) })
	require.NoError(t, err)
	assert.Equal(t, assumeTTL, next)
	assert.EqualValues(t, 1, f.server.gets.Load())
}

func TestReadDoesNotOverruleANewerCreate(t *testing.T) {
	f := newFixture(t)
	expireDuring(f, func() { f.create(newPod(train, "a", 0)) })
	assert.True(t, f.only(train).Unanswered)
}

func TestReadDoesNotBringBackADeletedPod(t *testing.T) {
	f := newFixture(t)
	pod := f.store(newPod(train, "a", 0))
	expireDuring(f, func() {
		f.informer.OnAdd(pod, false)
		f.informer.OnDelete(pod)
	})
	f.requireEmpty()
}

func TestCreateInFlightDoesNotExpire(t *testing.T) {
	f := newFixture(t)
	f.server.onCreate = func(*corev1.Pod) (*corev1.Pod, error) {
		f.expireAfter(assumeTTL)
		f.clock.Step(time.Second)
		return nil, errTimeout
	}
	f.create(newPod(train, "a", 0))
	assert.Zero(t, f.server.gets.Load())
	assert.Equal(t, f.clock.Now().Add(assumeTTL), f.only(train).Expires, "the TTL counts from the end of the call")
}

func TestExpireReadsOnlyWhatIsDueInBoundedSteps(t *testing.T) {
	f := newFixture(t)
	_, err := f.Create(t.Context(), newPods(train, "a", 600))
	require.NoError(t, err)
	f.clock.Step(time.Second)
	f.create(newPod(serve, "a", 0))

	assert.Equal(t, time.Nanosecond, f.expireAfter(assumeTTL-time.Second))
	assert.EqualValues(t, 500, f.server.gets.Load())
	assert.Equal(t, time.Second, f.expireAfter(0))
	assert.EqualValues(t, 600, f.server.gets.Load())
}

func TestRunReadsEachPodWhenItIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		c, err := podcache.New(s, podcache.Options{})
		require.NoError(t, err)
		require.NoError(t, c.Attach(&informer{}))
		woken := make(chan time.Time, 1)
		c.Subscribe(func(grouping.Job) { woken <- time.Now() })
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- c.Run(ctx) }()

		time.Sleep(10 * time.Second)
		_, err = c.Create(ctx, newPods(train, "a", 1))
		require.NoError(t, err)
		s.stored.Clear()
		created := time.Now()
		assert.Equal(t, assumeTTL, (<-woken).Sub(created))
		assert.Empty(t, c.Job(train))
		cancel()
		require.NoError(t, <-done)
	})
}

func TestReadDoesNotDuplicateAnObservedPod(t *testing.T) {
	f := newFixture(t)
	pod := f.store(newPod(train, "a", 0))
	f.informer.show(movedTo(pod, serve))
	expireDuring(f, func() { f.informer.show(pod) })
	assert.Equal(t, podcache.Stats{Observed: 1}, f.Stats())
}
