package simulation

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

const (
	firstJobs = 1_000
	fullJobs  = 100_000
	wave      = 50
)

var heapJobs = flag.Int("jobs", 3_000, "how many jobs come and go in the heap test")

// A passage is one way for a job to come and go. It is also the job's project.
type passage string

const (
	completes passage = "completes"
	isRetried passage = "is-retried"
	isAborted passage = "is-aborted"
	// isDropped loses its owner, its record and its pods mid-run, with no Finalize.
	isDropped passage = "is-dropped"
)

var passages = []passage{completes, isRetried, isAborted, isDropped}

type turnover struct {
	t       *testing.T
	cluster *podtest.Cluster
	store   *lifecycle.MemoryStore
	steward *podsteward.Steward
}

func TestTheHeapReturnsToItsBaselineAsJobsComeAndGo(t *testing.T) {
	require.Greater(t, *heapJobs, firstJobs, "-jobs")
	synctest.Test(t, func(t *testing.T) {
		u := newTurnover(t)
		var baseline float64
		for done := 0; done < *heapJobs; done += wave {
			if done == firstJobs {
				baseline = liveHeap()
			}
			u.passWave(done)
		}
		end := liveHeap()

		// A shorter run gets its share of the allowance, so that the same leak fails it.
		allowance := max(baseline/10, 5e6) * min(float64(*heapJobs)/fullJobs, 1)
		t.Logf("heap: %.2f MB after %d jobs, %.2f MB after %d; %.2f MB more is allowed", baseline/1e6, firstJobs, end/1e6, *heapJobs, allowance/1e6)
		assert.LessOrEqual(t, end, baseline+allowance)
		assert.Zero(t, u.steward.CacheStats())
	})
}

func liveHeap() float64 {
	synctest.Wait()
	runtime.GC()
	runtime.GC() // the first only demotes what is in pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func newTurnover(t *testing.T) *turnover {
	u := &turnover{t: t, store: &lifecycle.MemoryStore{}}
	var err error
	u.cluster, err = podtest.New(podtest.Options{Kubelet: u.script})
	require.NoError(t, err)
	u.steward, err = podsteward.New(u.cluster.CoreV1(), u.store, podsteward.Options{Hooks: podsteward.Hooks{
		Evidence: func(context.Context, podsteward.Incident) error { return nil },
	}})
	require.NoError(t, err)
	informer := coreinformers.NewPodInformer(u.cluster, metav1.NamespaceAll, 0, nil)
	require.NoError(t, u.steward.Attach(informer, func(grouping.Job) {}))
	go informer.RunWithContext(t.Context())
	go func() { assert.NoError(t, u.cluster.Run(t.Context())) }()
	require.True(t, cache.WaitForCacheSync(t.Context().Done(), u.steward.HasSynced))
	return u
}

func (u *turnover) script(pod *corev1.Pod) podtest.Script {
	record, err := u.store.Get(u.t.Context(), jobOf(pod))
	if err != nil {
		u.t.Error(err)
	}
	switch passage(jobOf(pod).Project) {
	case isAborted, isDropped:
		return podtest.Script{Fate: podtest.Runs}
	case isRetried:
		if record.Status.Attempt == 1 {
			return podtest.Script{Fate: podtest.Preempted}
		}
	}
	return podtest.Script{}
}

// passWave takes the next jobs from their submission to their removal.
func (u *turnover) passWave(first int) {
	live := make([]grouping.Job, wave)
	for i := range live {
		live[i] = grouping.Job{Namespace: "ns", Project: string(passages[i%len(passages)]), Name: fmt.Sprint("job-", first+i)}
	}
	for round := 0; len(live) > 0; round++ {
		require.Less(u.t, round, 20, "jobs that do not end: %v", live)
		left := live[:0]
		for _, job := range live {
			if u.step(job) {
				require.NoError(u.t, u.store.Delete(u.t.Context(), job))
			} else {
				left = append(left, job)
			}
		}
		live = left
		time.Sleep(time.Minute)
	}
}

// step reports whether nothing is left of the job but its record.
func (u *turnover) step(job grouping.Job) bool {
	ctx, way := u.t.Context(), passage(job.Project)
	result, err := u.steward.Sync(ctx, job, specOf(owner{Members: 2, Budget: lifecycle.Retries{Infrastructure: 1}}))
	require.NoError(u.t, err)
	switch status := result.Status; {
	case status.State == lifecycle.Running && way == isDropped:
		selector := metav1.ListOptions{LabelSelector: jobLabel + "=" + job.Name}
		require.NoError(u.t, u.cluster.CoreV1().Pods(job.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, selector))
		return true
	case status.State == lifecycle.Running && way == isAborted:
		_, err = u.steward.Abort(ctx, job, status.CurrentRun(), "")
	case status.State.Terminal():
		require.Equal(u.t, way == isAborted, status.State != lifecycle.Succeeded, "%s is %s", job, status.State)
		require.Equal(u.t, way == isRetried, status.Attempt == 2, "%s took %d attempts", job, status.Attempt)
		result, err = u.steward.Finalize(ctx, job)
	}
	require.NoError(u.t, err)
	return result.Finalized
}
