package stories

import (
	"context"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/execute"
)

// This file is about jobs that wait, or that nobody syncs any more.

func jobNamed(name string) grouping.Job {
	return grouping.Job{Namespace: job.Namespace, Project: job.Project, Name: name}
}

func TestALaunchSlotThatIsNoLongerWantedGoesToTheNextJob(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		var woken atomic.Int32
		steward := attached(t.Context(), t, w.client, w.store, podsteward.Options{MaxConcurrentLaunches: 1}, func(enqueued grouping.Job) {
			if enqueued.Name == "third" {
				woken.Add(1)
			}
		})
		w.launchWith(func(context.Context, int, grouping.Submission) error { time.Sleep(time.Second); return nil })
		for _, name := range []string{"first", "second", "third"} {
			_, err := steward.Sync(t.Context(), jobNamed(name), w.spec)
			require.NoError(t, err)
		}
		w.after(time.Second)
		require.Zero(t, woken.Load(), "the second is first in line")

		w.spec.Abort = true
		_, err := steward.Sync(t.Context(), jobNamed("second"), w.spec)
		require.NoError(t, err)
		assert.Equal(t, int32(1), woken.Load())
	})
}

func TestMembersThatAreHeldBackAreNotAskedForInALoop(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		const members = 200 // more than one step asks for
		steward := attached(t.Context(), t, w.client, w.store, podsteward.Options{}, func(grouping.Job) {})
		asked := 0
		spec := podsteward.Spec{Members: members, Pod: func(context.Context, podsteward.Member) (*corev1.Pod, error) {
			asked++
			return nil, podsteward.ErrNotYet
		}}
		for end := time.Now().Add(100 * time.Second); time.Now().Before(end); {
			result, err := steward.Sync(execute.WithBatchSize(t.Context(), 1), job, spec)
			require.NoError(t, err)
			require.Positive(t, result.RequeueAfter)
			time.Sleep(result.RequeueAfter)
		}
		assert.GreaterOrEqual(t, asked, 4*members, "every 30 seconds")
		assert.LessOrEqual(t, asked, 5*members)
	})
}

func TestAJobThatIsNoLongerSyncedDoesNotKeepItsDeletedPods(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		w.createTheirs("driver", "theirs", "0")
		steward, err := podsteward.New(w.client.CoreV1(), w.store, podsteward.Options{})
		require.NoError(t, err)
		informer := coreinformers.NewPodInformer(w.client, job.Namespace, 0, nil)
		require.NoError(t, steward.Attach(informer, func(grouping.Job) {}))
		var deleted []weak.Pointer[corev1.Container]
		_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(obj any) {
			if pod, ok := obj.(*corev1.Pod); ok {
				w.locked(func() { deleted = append(deleted, weak.Make(&pod.Spec.Containers[0])) })
			}
		}})
		require.NoError(t, err)
		go informer.RunWithContext(t.Context())
		w.after(time.Second)
		_, err = steward.Observe(t.Context(), job)
		require.NoError(t, err)

		for i := range 8 {
			name := "executor-" + strconv.Itoa(i)
			w.createTheirs(name, "theirs", "")
			require.NoError(t, w.cluster.CoreV1().Pods(job.Namespace).Delete(t.Context(), name, metav1.DeleteOptions{}))
			w.after(10 * time.Minute)
		}
		runtime.GC()
		w.locked(func() { assert.Nil(t, deleted[0].Value()) })
		assert.Len(t, steward.Cache().Job(job), 1)
	})
}
