package podcache_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

func TestNoWorkIsDoneBeforeEveryInformerHasSynced(t *testing.T) {
	s := &server{}
	c, err := podcache.New(s, podcache.Options{})
	require.NoError(t, err)
	assert.False(t, c.HasSynced(), "nothing is attached")
	slow := &informer{syncing: true}
	require.NoError(t, c.Attach(&informer{}))
	require.NoError(t, c.Attach(slow))

	_, err = c.Create(t.Context(), newPods(train, "a", 1))
	require.ErrorIs(t, err, podcache.ErrNotSynced)
	assert.Zero(t, s.creates.Load())
	slow.syncing = false
	assert.True(t, c.HasSynced())
}

func TestAddingOnePodTwiceCountsOnce(t *testing.T) {
	withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
		pod := f.store(newPod(train, "a", 0))
		f.informer.OnAdd(pod, true)
		f.informer.OnAdd(pod, false)
		assert.Same(t, pod, f.only(train).Pod)
		assert.Equal(t, podcache.Stats{Observed: 1}, f.Stats())
		assert.Empty(t, f.removed)
	})
}

func TestSameNamesInAnotherNamespaceOrProjectAreOtherJobs(t *testing.T) {
	f := newFixture(t)
	jobs := []grouping.Job{train, {Namespace: "other", Project: "team", Name: "train"}, {Namespace: "ns", Project: "other", Name: "train"}}
	f.informer.show(newPod(jobs[0], "a", 0))
	f.informer.show(newPod(jobs[1], "a", 0))
	f.informer.show(newPod(jobs[2], "a", 1))
	for _, job := range jobs {
		assert.Equal(t, job, f.only(job).Submission.Job)
	}
}

func TestEventsWithoutAKeyedPodAreIgnored(t *testing.T) {
	f := newFixture(t)
	for _, obj := range []any{
		nil, (*corev1.Pod)(nil), &corev1.Service{}, withoutKeys(newPod(train, "a", 0)),
		cache.DeletedFinalStateUnknown{Key: "a/b/c"}, cache.DeletedFinalStateUnknown{Key: "ns/unknown"},
	} {
		f.informer.OnDelete(obj)
		f.informer.OnAdd(obj, false)
	}
	f.requireEmpty()
	assert.Empty(t, f.woken)
}

func TestOnRemoveGetsTheFinalStateHoweverThePodLeaves(t *testing.T) {
	pod := withUID(newPod(train, "a", 0), "first")
	finished := inPhase(pod, corev1.PodSucceeded)
	for name, tc := range map[string]struct {
		update *corev1.Pod
		delete any
		final  *corev1.Pod
		woken  []grouping.Job
		remain int
	}{
		"deleted":         {delete: finished, final: finished},
		"tombstone":       {delete: cache.DeletedFinalStateUnknown{Key: "ns/train-0", Obj: pod}, final: pod},
		"empty tombstone": {delete: cache.DeletedFinalStateUnknown{Key: "ns/train-0"}, final: pod},
		"new UID":         {update: withUID(finished, "second"), final: pod, remain: 1},
		"labels removed":  {update: withoutKeys(finished), final: withoutKeys(finished)},
		"moved":           {update: movedTo(pod, serve), final: movedTo(pod, serve), woken: []grouping.Job{serve}, remain: 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.informer.OnAdd(pod, false)
			f.woken = nil
			f.Subscribe(func(grouping.Job) {
				assert.Len(t, f.removed, 1, "OnRemove comes first")
				assert.Equal(t, podcache.Stats{Observed: tc.remain}, f.Stats(), "the change comes first")
			})
			if tc.update != nil {
				f.informer.OnUpdate(pod, tc.update)
			} else {
				f.informer.OnDelete(tc.delete)
			}
			want := podcache.Entry{Pod: tc.final, Submission: grouping.Submission{Job: train, ID: "a"}, State: podcache.Observed}
			assert.Equal(t, []podcache.Entry{want}, f.removed)
			assert.Equal(t, append([]grouping.Job{train}, tc.woken...), f.woken)
		})
	}
}

func TestLateDeleteOfAnOlderPodLeavesTheNewOneObserved(t *testing.T) {
	withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
		old := f.store(newPod(train, "old", 0))
		f.server.stored.Clear()
		f.informer.show(f.store(newPod(train, "new", 0)))
		f.informer.OnDelete(old)
		assert.Equal(t, "new", f.only(train).Submission.ID)
	})
}

func TestPodWithADeletionTimestampIsDeletingButNotMarked(t *testing.T) {
	f := newFixture(t)
	pod := f.store(newPod(train, "a", 0))
	f.informer.show(pod)
	f.informer.show(edited(pod, func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: f.clock.Now()} }))
	assert.Equal(t, podcache.Stats{Deleting: 1}, f.Stats())
	assert.False(t, f.only(train).Marked)
}

func TestSubscriberSeesTheChangeUntilItCancels(t *testing.T) {
	f := newFixture(t)
	var phases []corev1.PodPhase
	var cancel func()
	cancel = f.Subscribe(func(job grouping.Job) {
		if phases = append(phases, f.only(job).Pod.Status.Phase); len(phases) == 2 {
			cancel()
		}
	})
	for _, phase := range []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodFailed} {
		f.informer.show(inPhase(newPod(train, "a", 0), phase))
	}
	assert.Equal(t, []corev1.PodPhase{corev1.PodPending, corev1.PodRunning}, phases)
	assert.Len(t, f.woken, 3, "the other subscriber stays")
}
