// Package podcache_test checks the pod cache against a real API server.
package podcache_test

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	jobLabel = "podsteward.dev/job"
	patience = time.Minute
	tick     = 10 * time.Millisecond
)

func TestMain(m *testing.M) { os.Exit(realcluster.Main(m, realcluster.Options{})) }

// fixture is a cache on a trimmed informer, in a namespace of its own.
type fixture struct {
	*podcache.Cache
	t       *testing.T
	job     grouping.Job
	client  typedcorev1.PodInterface
	clock   *testingclock.FakeClock
	removed chan podcache.Entry
}

func newFixture(t *testing.T, selector string) *fixture {
	t.Helper()
	cluster := realcluster.Shared()
	namespace := cluster.Namespace(t)
	f := &fixture{
		t:       t,
		job:     grouping.Job{Namespace: namespace, Project: "team", Name: "train"},
		client:  cluster.Client.CoreV1().Pods(namespace),
		clock:   testingclock.NewFakeClock(time.Now()),
		removed: make(chan podcache.Entry, 100),
	}
	var err error
	f.Cache, err = podcache.New(cluster.Client.CoreV1(), podcache.Options{
		Clock:    f.clock,
		OnRemove: func(last podcache.Entry) { f.removed <- last },
	})
	require.NoError(t, err)
	factory := informers.NewSharedInformerFactoryWithOptions(cluster.Client, 0,
		informers.WithNamespace(namespace),
		informers.WithTransform(podcache.Trim),
		informers.WithTweakListOptions(func(o *metav1.ListOptions) { o.LabelSelector = selector }))
	require.NoError(t, f.Attach(factory.Core().V1().Pods().Informer()))
	factory.Start(t.Context().Done())
	t.Cleanup(factory.Shutdown)
	require.True(t, cache.WaitForCacheSync(t.Context().Done(), f.HasSynced))
	return f
}

func (f *fixture) pod(submission string, member int) *corev1.Pod {
	f.t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("train-", member)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "busybox"}}},
	}
	require.NoError(f.t, grouping.Scheme{}.Stamp(pod, grouping.Submission{Job: f.job, ID: submission}, strconv.Itoa(member)))
	return pod
}

func (f *fixture) create(ctx context.Context, pod *corev1.Pod) podcache.Creation {
	f.t.Helper()
	results, err := f.Create(ctx, []*corev1.Pod{pod})
	require.Len(f.t, results, 1, err)
	require.Equal(f.t, results[0].Outcome == podcache.Created, err == nil, err)
	return results[0]
}

func (f *fixture) await(want podcache.Stats) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(t *assert.CollectT) { assert.Equal(t, want, f.Stats()) }, patience, tick)
}

func (f *fixture) nextRemoved() podcache.Entry {
	f.t.Helper()
	select {
	case last := <-f.removed:
		return last
	case <-time.After(patience):
		require.FailNow(f.t, "no pod left the cache")
		return podcache.Entry{}
	}
}

func (f *fixture) expire() {
	f.t.Helper()
	f.clock.Step(time.Minute)
	_, err := f.Expire(f.t.Context())
	require.NoError(f.t, err)
}

func TestEveryPodIsVisibleAsSoonAsCreateReturns(t *testing.T) {
	f := newFixture(t, "")
	for i := range 100 {
		require.Equal(t, podcache.Created, f.create(t.Context(), f.pod("a", i)).Outcome)
		require.Len(t, f.Job(f.job), i+1)
	}
	f.await(podcache.Stats{Observed: 100})
}

func TestNameIsTakenUntilThePreviousSubmissionsPodIsGone(t *testing.T) {
	f := newFixture(t, "")
	old := f.create(t.Context(), f.pod("old", 0)).Pod
	kubelet := realcluster.Shared().Kubelet()
	require.NoError(t, kubelet.Bind(t.Context(), old, realcluster.DefaultNode))
	require.True(t, f.MarkDeleting(old))
	require.NoError(t, f.client.Delete(t.Context(), old.Name, metav1.DeleteOptions{}))

	refused := f.create(t.Context(), f.pod("new", 0))
	require.ErrorIs(t, refused.Err, podcache.ErrNameTaken)
	assert.Equal(t, old.UID, refused.Pod.UID)
	assert.Equal(t, podcache.Stats{Deleting: 1}, f.Stats())

	require.NoError(t, kubelet.FinishDeletion(t.Context(), old))
	assert.Equal(t, podcache.Created, f.create(t.Context(), f.pod("new", 0)).Outcome)
	last := f.nextRemoved()
	assert.Equal(t, old.UID, last.Pod.UID)
	assert.True(t, last.Marked)
	f.await(podcache.Stats{Observed: 1})
}

func TestInvalidPodIsRefused(t *testing.T) {
	f := newFixture(t, "")
	pod := f.pod("a", 0)
	pod.Spec.Containers = nil
	result := f.create(t.Context(), pod)
	assert.Equal(t, podcache.Refused, result.Outcome)
	assert.True(t, apierrors.IsInvalid(result.Err), result.Err)
	assert.Zero(t, f.Stats())
}

func TestCreatesThatTimeOutAreKeptAndSentAgain(t *testing.T) {
	// The informer shows nothing, so that only the cache's own calls settle an entry.
	f := newFixture(t, "never=set")
	var unknown []*corev1.Pod
	for i := 0; len(unknown) < 40; i++ {
		require.Less(t, i, 2000, "too few creates time out")
		pod := f.pod("a", i)
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+i%20)*250*time.Microsecond)
		result := f.create(ctx, pod)
		cancel()
		require.NotEqual(t, podcache.Refused, result.Outcome, result.Err)
		if result.Outcome == podcache.Unknown {
			unknown = append(unknown, pod)
		}
	}
	entries := len(f.Job(f.job))

	results, err := f.Create(t.Context(), unknown)
	require.NoError(t, err)
	for _, result := range results {
		require.Equal(t, podcache.Created, result.Outcome, result.Err)
	}
	live, err := f.client.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	var want, got []types.UID
	for _, pod := range live.Items {
		want = append(want, pod.UID)
	}
	for _, e := range f.Job(f.job) {
		got = append(got, e.Pod.UID)
	}
	assert.ElementsMatch(t, want, got)
	assert.Len(t, got, entries, "each unanswered create already had its entry")
}

func TestPodWhoseLabelIsRemovedLeavesAFilteredInformerThoughItLives(t *testing.T) {
	f := newFixture(t, jobLabel)
	pod := f.create(t.Context(), f.pod("a", 0)).Pod
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:null}}}`, jobLabel)
	_, err := f.client.Patch(t.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)

	last := f.nextRemoved()
	assert.Equal(t, pod.UID, last.Pod.UID)
	assert.Equal(t, podcache.Observed, last.State)
	assert.Empty(t, f.Job(f.job))
	again := f.create(t.Context(), f.pod("a", 0))
	require.ErrorIs(t, again.Err, podcache.ErrNameTaken)
	assert.Equal(t, pod.UID, again.Pod.UID)
}

func TestPodThatTheInformerNeverShowsIsFollowedByLiveReads(t *testing.T) {
	f := newFixture(t, "never=set")
	pod := f.create(t.Context(), f.pod("a", 0)).Pod
	require.NoError(t, realcluster.Shared().Kubelet().Exit(t.Context(), pod, 0))
	f.expire()
	require.Equal(t, podcache.Stats{Assumed: 1}, f.Stats())
	assert.Equal(t, corev1.PodSucceeded, f.Job(f.job)[0].Pod.Status.Phase)

	require.NoError(t, f.client.Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
	f.expire()
	assert.Zero(t, f.Stats())
}
