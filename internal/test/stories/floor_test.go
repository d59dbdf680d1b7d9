package stories

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"runtime"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file has the calls that a job does without.

func TestANewResourceCostsNoList(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.useCustomResource()
		w.script = always(succeeds)
		w.start()
		require.Equal(t, lifecycle.Succeeded, w.after(2*time.Hour).State)
		w.edit(func() { w.finalize = true })
		w.after(time.Minute)
		assert.True(t, w.lastResult().Finalized)
		assert.Empty(t, w.pods())
		assert.Equal(t, 1, w.count("list pods"), "the informer's")
	})
}

func TestJobsThatStartTogetherShareAListThatHidesNoPod(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.workers, w.script = 4, always(runs)
		w.start()
		w.after(time.Minute)
		w.client.SetLag(time.Hour) // so that only a list can show a pod
		var jobs []grouping.Job
		calls, _ := w.callsDuring(func() {
			for i := range 200 {
				if i%50 == 49 {
					theirs := template.DeepCopy()
					theirs.Name = fmt.Sprint("theirs-", i)
					other := grouping.Job{Namespace: job.Namespace, Project: job.Project, Name: fmt.Sprint("job-", i)}
					require.NoError(t, grouping.Scheme{}.Stamp(theirs, grouping.Submission{Job: other, ID: "theirs"}, "0"))
					_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(t.Context(), theirs, metav1.CreateOptions{})
					require.NoError(t, err)
				}
				jobs = append(jobs, w.submit(fmt.Sprint("job-", i), 1, runs))
				time.Sleep(5 * time.Millisecond)
			}
			w.after(300 * time.Millisecond)
		})
		assert.LessOrEqual(t, calls["list pods"], 20)
		for i, other := range jobs {
			assert.Equal(t, i%50 == 49, w.statusOf(other).State == "", other)
		}
	})
}

func TestTwoReplicasThatKnowDifferentThingsRewriteBlockedEverLessOften(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.useCachedConfigMap()
		w.spec.Classifier, _ = issues.New(issues.Options{Grace: issues.Grace{NodeLost: 24 * time.Hour}})
		w.script = always(runs)
		w.start()
		w.after(time.Minute)
		w.client.SetLag(24 * time.Hour)
		w.client = w.cluster.NewClient("second")
		t.Cleanup(w.launchController())
		w.play(0, podtest.Script{Fate: podtest.NodeLost})
		changes, last := 0, ""
		for range 3000 {
			if blocked := w.after(time.Second / 10).Blocked; blocked != last {
				changes, last = changes+1, blocked
			}
		}
		assert.Positive(t, changes)
		assert.LessOrEqual(t, changes, 16)
	})
}

func TestAGatedGangAtAQuotaReadsNoMemberByNameAndStillFindsAnUnlabelledPod(t *testing.T) {
	inWorld(t, 200, func(t *testing.T, w *world) {
		w.spec.GatedStart = true
		w.cluster.SetQuota(job.Namespace, 3)
		var once sync.Once
		w.client.Intercept(func(ctx context.Context, r podtest.Request, next func() error) error {
			if pod, ok := r.Object.(*corev1.Pod); ok && !r.DryRun {
				once.Do(func() { // as if a replica had made it, a webhook had taken its labels, and the replica had died
					stray := pod.DeepCopy()
					stray.Name, stray.Labels = strings.TrimSuffix(pod.Name, "-0")+"-150", nil
					_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(ctx, stray, metav1.CreateOptions{})
					assert.NoError(t, err)
				})
			}
			return next()
		})
		w.start()
		assert.Equal(t, lifecycle.Failed, w.after(time.Hour).State)
		assert.Empty(t, w.pods())
		assert.Less(t, w.count("get pods"), 50)
	})
}

func TestLaunchedPodsThatGoOneByOneCostNoListEach(t *testing.T) {
	const members = 40
	inWorld(t, members, func(t *testing.T, w *world) {
		w.script = always(runs)
		w.launchWith(w.createsMembers(members))
		w.start()
		w.after(time.Minute)
		setFinalizers := func(list string, pause time.Duration) {
			for _, pod := range w.pods() {
				_, err := w.cluster.CoreV1().Pods(job.Namespace).Patch(t.Context(), pod.Name, types.MergePatchType,
					[]byte(`{"metadata":{"finalizers":`+list+`}}`), metav1.PatchOptions{})
				require.NoError(t, err)
				w.after(pause)
			}
		}
		setFinalizers(`["example.com/logs"]`, 0)
		calls, _ := w.callsDuring(func() {
			w.abort()
			w.after(5 * time.Second)
			setFinalizers("null", 100*time.Millisecond)
			w.endsAs(lifecycle.Aborted, 1, time.Minute)
		})
		assert.LessOrEqual(t, calls["list pods"], 4)
	})
}

func TestASyncOfASuspendedJobCostsTheSameAtAnySize(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.start()
		allocated := func(members int) uint64 {
			queued, spec := grouping.Job{Namespace: job.Namespace, Project: job.Project, Name: fmt.Sprint("queued-", members)}, specOf(members)
			spec.Suspend = true
			var before, after runtime.MemStats
			for range 3 {
				synctest.Wait()
				runtime.ReadMemStats(&before)
				result, err := w.Sync(t.Context(), queued, spec)
				runtime.ReadMemStats(&after)
				require.NoError(t, err)
				require.Equal(t, lifecycle.Suspended, result.Status.State)
			}
			return after.TotalAlloc - before.TotalAlloc
		}
		assert.Less(t, allocated(100_000), allocated(10)+1<<20)
	})
}
