package podcache_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podsteward/podsteward/podcache"
)

func TestIntentIsRecordedBeforeTheCall(t *testing.T) {
	f := newFixture(t)
	pod := newPod(train, "a", 0)
	var during []podcache.Entry
	f.server.onCreate = func(pod *corev1.Pod) (*corev1.Pod, error) {
		during = f.Job(train)
		return f.server.store(pod)
	}
	created := f.create(pod)

	require.Len(t, during, 1)
	assert.True(t, during[0].Unanswered)
	assert.Equal(t, pod, during[0].Pod)
	assert.NotSame(t, pod, during[0].Pod, "the caller may reuse its object")
	assert.False(t, f.only(train).Unanswered)
	assert.Same(t, created.Pod, f.only(train).Pod)
}

func TestPodMissingFromTheInformerIsNotCreatedAgain(t *testing.T) {
	withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
		first := f.create(newPod(train, "a", 0))
		require.Equal(t, podcache.Created, first.Outcome)
		assert.Equal(t, assumeTTL-300*time.Millisecond, f.expireAfter(300*time.Millisecond))
		assert.Equal(t, podcache.Assumed, f.only(train).State)
		assert.Equal(t, first, f.create(newPod(train, "a", 0)))

		f.informer.OnAdd(first.Pod, false)
		assert.Equal(t, podcache.Observed, f.only(train).State)
		assert.Zero(t, f.only(train).Expires)
		assert.Equal(t, first, f.create(newPod(train, "a", 0)))
		assert.EqualValues(t, 1, f.server.creates.Load())
		assert.Zero(t, f.server.gets.Load())
	})
}

func TestDefiniteRefusalReleasesTheIntent(t *testing.T) {
	for name, err := range map[string]error{
		"quota":          errQuota,
		"quota conflict": apierrors.NewConflict(corev1.Resource("resourcequotas"), "q", errors.New("modified")),
		"throttled":      apierrors.NewTooManyRequests("later", 1),
		"wrapped":        fmt.Errorf("wrapper: %w", apierrors.NewBadRequest("no")),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.server.failCreates(err)
			result := f.create(newPod(train, "a", 0))
			assert.Equal(t, podcache.Refused, result.Outcome)
			require.ErrorIs(t, result.Err, err)
			require.ErrorContains(t, result.Err, "ns/train-0")
			assert.Nil(t, result.Pod)
			assert.Zero(t, f.server.gets.Load())
			assert.Empty(t, f.woken, "waking the job would retry without a pause")
			f.requireEmpty()
		})
	}
}

func TestCreateWithoutAnAnswerKeepsTheIntent(t *testing.T) {
	for name, err := range map[string]error{
		"504":       errTimeout,
		"500":       apierrors.NewInternalError(errors.New("etcd")),
		"408":       apierrors.NewGenericServerResponse(408, "POST", podResource, "", "", 0, false),
		"transport": io.ErrUnexpectedEOF,
		"canceled":  context.Canceled,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.server.failCreates(err)
			result := f.create(newPod(train, "a", 0))
			assert.Equal(t, podcache.Unknown, result.Outcome)
			require.ErrorIs(t, result.Err, err)
			assert.True(t, f.only(train).Unanswered)
		})
	}
}

func TestPanicInTheClientIsAnUnknownOutcomeThatExpires(t *testing.T) {
	f := newFixture(t)
	f.server.onCreate = func(*corev1.Pod) (*corev1.Pod, error) { panic("channel full") }
	result := f.create(newPod(train, "a", 0))
	assert.Equal(t, podcache.Unknown, result.Outcome)
	require.ErrorContains(t, result.Err, "channel full")
	f.expireAfter(assumeTTL)
	f.requireEmpty()
}

func TestUnansweredCreateIsSentAgain(t *testing.T) {
	for _, landed := range []bool{false, true} {
		withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
			pod := newPod(train, "a", 0)
			f.server.failCreates(errTimeout)
			f.create(pod)
			if landed {
				f.store(pod)
			}
			f.server.onCreate = nil
			result := f.create(pod)
			require.Equal(t, podcache.Created, result.Outcome, "landed: %v", landed)
			assert.Equal(t, corev1.PodPending, f.only(train).Pod.Status.Phase)
			assert.False(t, f.only(train).Unanswered)
			assert.EqualValues(t, 2, f.server.creates.Load())
		})
	}
}

func TestRefusalDoesNotReleaseAnEarlierUnansweredCreate(t *testing.T) {
	f := newFixture(t)
	f.server.failCreates(errTimeout)
	f.create(newPod(train, "a", 0))
	f.clock.Step(time.Second)
	f.server.failCreates(errQuota)
	assert.Equal(t, podcache.Refused, f.create(newPod(train, "a", 0)).Outcome)
	assert.True(t, f.only(train).Unanswered)

	f.expireAfter(assumeTTL - time.Second) // refusals do not put off the read
	f.requireEmpty()
}

func TestRefusalDoesNotReleaseACreateInFlight(t *testing.T) {
	f := newFixture(t)
	var during []podcache.Entry
	f.server.onCreate = func(pod *corev1.Pod) (*corev1.Pod, error) {
		f.server.failCreates(errQuota)
		_, err := f.Create(t.Context(), []*corev1.Pod{pod})
		during = f.Job(train)
		return nil, errors.Join(errQuota, err)
	}
	f.create(newPod(train, "a", 0))
	assert.Len(t, during, 1)
	assert.EqualValues(t, 2, f.server.creates.Load())
	f.requireEmpty()
}

func TestNameHeldByAnotherPodLeavesNothingAssumed(t *testing.T) {
	pod := newPod(train, "new", 0)
	for name, holder := range map[string]*corev1.Pod{
		"previous submission": newPod(train, "old", 0),
		"other member":        edited(newPod(train, "new", 1), func(p *corev1.Pod) { p.Name = pod.Name }),
		"other job":           movedTo(pod, serve),
		"no keys":             withoutKeys(pod),
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
				holder := f.store(holder)
				f.server.failCreates(errTimeout)
				f.create(pod)
				f.server.onCreate = nil
				result := f.create(pod)
				assert.Equal(t, podcache.Refused, result.Outcome)
				require.ErrorIs(t, result.Err, podcache.ErrNameTaken)
				assert.Same(t, holder, result.Pod)
				f.requireEmpty()
			})
		})
	}
}

func TestTakenNameWhoseHolderCannotBeReadIsUnknown(t *testing.T) {
	f := newFixture(t)
	f.store(newPod(train, "a", 0))
	f.server.onGet = func(string) (*corev1.Pod, error) { return nil, apierrors.NewTooManyRequests("later", 1) }
	assert.Equal(t, podcache.Unknown, f.create(newPod(train, "a", 0)).Outcome)
	assert.True(t, f.only(train).Unanswered)
}

func TestTakenNameWhoseHolderHasGoneIsAPlainRefusal(t *testing.T) {
	f := newFixture(t)
	f.server.failCreates(apierrors.NewAlreadyExists(podResource, "train-0"))
	result := f.create(newPod(train, "a", 0))
	assert.Equal(t, podcache.Refused, result.Outcome)
	assert.True(t, apierrors.IsAlreadyExists(result.Err))
	f.requireEmpty()
}

func TestEventsBeforeCreateReturnsWin(t *testing.T) {
	for name, answer := range map[string]error{"answered": nil, "timed out": errTimeout} {
		createWith := func(f *fixture, events func(*corev1.Pod)) {
			f.server.onCreate = func(pod *corev1.Pod) (*corev1.Pod, error) {
				stored, err := f.server.store(pod)
				f.informer.OnAdd(stored, false)
				events(stored)
				return stored, errors.Join(err, answer)
			}
			f.create(newPod(train, "a", 0))
		}
		t.Run(name, func(t *testing.T) {
			withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
				createWith(f, func(pod *corev1.Pod) { f.informer.show(inPhase(pod, corev1.PodRunning)) })
				assert.Equal(t, corev1.PodRunning, f.only(train).Pod.Status.Phase)
				assert.Equal(t, podcache.Stats{Observed: 1}, f.Stats())
			})
		})
		t.Run(name+" and deleted", func(t *testing.T) {
			withAndWithoutUIDs(t, func(_ *testing.T, f *fixture) {
				createWith(f, func(pod *corev1.Pod) { f.informer.OnDelete(pod) })
				f.requireEmpty()
			})
		})
	}
}

func TestLateEventsAboutAnOlderPodLeaveTheNewOneAssumed(t *testing.T) {
	for name, tc := range map[string]struct {
		old    *corev1.Pod
		noUIDs bool
	}{
		"earlier submission":          {old: withUID(newPod(train, "old", 0), "old")},
		"earlier submission, no UIDs": {old: newPod(train, "old", 0), noUIDs: true},
		"same keys":                   {old: withUID(newPod(train, "new", 0), "old")},
	} {
		for _, inFlight := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, in flight %v", name, inFlight), func(t *testing.T) {
				f := newFixture(t)
				f.server.noUIDs = tc.noUIDs
				events := func() {
					f.informer.OnAdd(tc.old, false)
					f.informer.OnDelete(tc.old)
				}
				if inFlight {
					f.server.onCreate = func(pod *corev1.Pod) (*corev1.Pod, error) {
						events()
						return f.server.store(pod)
					}
				}
				created := f.create(newPod(train, "new", 0))
				if !inFlight {
					events()
				}
				assert.Same(t, created.Pod, f.only(train).Pod)
				assert.Equal(t, podcache.Stats{Assumed: 1}, f.Stats())
			})
		}
	}
}

func TestFullQuotaCostsAHandfulOfCalls(t *testing.T) {
	f := newFixture(t)
	var used atomic.Int32
	f.server.onCreate = func(pod *corev1.Pod) (*corev1.Pod, error) {
		if used.Add(1) > 5 {
			return nil, errQuota
		}
		return f.server.store(pod)
	}
	pods := newPods(train, "a", 500)
	results, err := f.Create(t.Context(), pods)
	require.ErrorIs(t, err, errQuota)
	require.ErrorContains(t, err, "5 of 500 pods are created")
	counts, calls := countOutcomes(results), int(f.server.creates.Load())
	assert.Equal(t, 5, counts[podcache.Created])
	assert.Equal(t, 500-calls, counts[podcache.NotAttempted])
	assert.LessOrEqual(t, calls, 11)
	assert.Len(t, f.Job(train), 5)

	results, err = f.Create(t.Context(), pods)
	require.ErrorIs(t, err, errQuota)
	assert.Equal(t, map[podcache.CreateOutcome]int{podcache.Created: 5, podcache.Refused: 1, podcache.NotAttempted: 494}, countOutcomes(results))
}

func TestCreateWithAnEndedContextAssumesNothing(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	results, err := f.Create(ctx, newPods(train, "a", 3))
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, make([]podcache.Creation, 3), results)
	f.requireEmpty()
}

func TestBadPodStopsTheWholeCreate(t *testing.T) {
	good := newPod(train, "a", 0)
	for want, bad := range map[string]*corev1.Pod{
		"pod 1 is nil":                    nil,
		`("ns/") needs a namespace`:       edited(good, func(p *corev1.Pod) { p.Name = "" }),
		`("/train-0") needs a namespace`:  edited(good, func(p *corev1.Pod) { p.Namespace = "" }),
		`pod "ns/train-1" lacks the keys`: withoutKeys(newPod(train, "a", 1)),
		`pod "ns/train-0" is given twice`: good,
	} {
		f := newFixture(t)
		_, err := f.Create(t.Context(), []*corev1.Pod{good, bad})
		require.ErrorContains(t, err, want)
		assert.Zero(t, f.server.creates.Load())
	}
}
