package stories

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func (w *world) bound() (n int) {
	for _, pod := range w.pods() {
		if pod.Spec.NodeName != "" {
			n++
		}
	}
	return n
}

func TestNoPodOfAGatedGangRunsUntilAllExist(t *testing.T) {
	inWorld(t, 300, func(t *testing.T, w *world) {
		w.spec.GatedStart = true
		last := w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "create" && r.Resource == "pods" && r.Object.GetLabels()["podsteward.dev/member"] == "299" {
				return apierrors.NewTooManyRequests("later", 1)
			}
			return next()
		})
		w.start()
		assert.Equal(t, lifecycle.Pending, w.after(40*time.Minute).State, "our gate starts no timer")
		assert.Len(t, w.pods(), 299)
		assert.Zero(t, w.bound())

		last()
		status := w.after(time.Minute)
		assert.Equal(t, 300, w.bound())
		assert.Equal(t, lifecycle.MemberSet("0-299"), status.GateLifted)
		assert.Equal(t, int32(1), status.Attempt)
		assert.Less(t, w.count("patch pods"), 345, "a lift for each pod, and a check of the right once a minute")
	})
}

func TestAGatedStartLeavesOtherGatesAloneAndFollowsStartupOrder(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.spec.GatedStart = true
		letTheRestGo := w.lastMemberFirst()
		inOrder, kueue := w.spec.Pod, []corev1.PodSchedulingGate{{Name: "kueue.x-k8s.io/admission"}}
		w.spec.Pod = func(ctx context.Context, m podsteward.Member) (*corev1.Pod, error) {
			pod, err := inOrder(ctx, m)
			if pod = pod.DeepCopy(); err == nil && m.Index == 0 {
				pod.Spec.SchedulingGates = kueue
			}
			return pod, err
		}
		w.start()
		w.after(time.Minute)
		assert.Equal(t, 1, w.bound())
		letTheRestGo()
		assert.Equal(t, lifecycle.MemberSet("0-2"), w.after(time.Minute).GateLifted)
		assert.Equal(t, 2, w.bound())
		assert.Equal(t, kueue, w.pods()[0].Spec.SchedulingGates)
	})
}

func TestALateCreateForALiftedMemberNeverRunsAndStandsInForNothing(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			w.spec.GatedStart, w.spec.MaxRetries = true, &lifecycle.Retries{}
			w.start()
			w.after(time.Minute)
			if w.client.SetLag(time.Second); restarts {
				w.stop()
			}
			pods, late := w.cluster.CoreV1().Pods(job.Namespace), template.DeepCopy()
			late.Name, late.Labels, late.Spec.SchedulingGates = w.podName(1), w.pods()[1].Labels, []corev1.PodSchedulingGate{{Name: "podsteward.dev/start"}}
			require.NoError(t, pods.Delete(t.Context(), late.Name, *metav1.NewDeleteOptions(0)))
			_, err := pods.Create(t.Context(), late, metav1.CreateOptions{})
			require.NoError(t, err)
			lifts := w.count("patch pods")
			if restarts {
				w.start()
			}
			assert.Equal(t, lifecycle.Failed, w.after(time.Minute).State)
			assert.Equal(t, lifts, w.count("patch pods"))
			assert.Empty(t, w.pods())
		})
	}
}

func TestAGatedGangGivesItsPodsBackToAQuotaUntilTheCreateDeadline(t *testing.T) {
	inWorld(t, 5, func(t *testing.T, w *world) {
		w.spec.GatedStart, w.spec.TrackPods = true, true
		w.cluster.SetQuota(job.Namespace, 3)
		w.start()
		w.after(10 * time.Minute)
		w.start()
		status := w.after(19 * time.Minute)
		assert.Equal(t, lifecycle.Restarting, status.State)
		assert.Contains(t, status.Message, "room for 3 of 5 pods")
		assert.Empty(t, w.pods())
		assert.Zero(t, status.Retries)
		assert.Less(t, status.Attempt, int32(40), "the waits grow")

		status = w.after(time.Minute + 5*time.Second)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Equal(t, "CreateRefused", status.Reason)
		assert.NotContains(t, w.history(), "1 Running")
	})
}

func TestTwoGatedGangsThatEachNeedMostOfAQuotaBothFinish(t *testing.T) {
	inWorld(t, 6, func(t *testing.T, w *world) {
		w.spec.GatedStart, w.script = true, always(podtest.Script{After: time.Minute})
		w.cluster.SetQuota(job.Namespace, 10)
		slow := w.cluster.NewClient("both")
		slow.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
			time.Sleep(10 * time.Millisecond)
			return next()
		})
		steward := attached(t.Context(), t, slow, w.store, podsteward.Options{Parallelism: 1}, func(grouping.Job) {})
		ended := make(chan lifecycle.Status)
		for _, name := range []string{"a", "b"} {
			go func() {
				var result podsteward.Result
				for ; !result.Status.State.Terminal(); time.Sleep(500 * time.Millisecond) {
					var err error
					result, err = steward.Sync(t.Context(), grouping.Job{Namespace: job.Namespace, Project: job.Project, Name: name}, w.spec)
					assert.NoError(t, err)
				}
				ended <- result.Status
			}()
		}
		for range 2 {
			status := <-ended
			assert.Equal(t, lifecycle.Succeeded, status.State)
			assert.Greater(t, status.Attempt, int32(1), "each got half at first")
		}
	})
}

func TestReplacementTrackingAndGatesWorkTogether(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.spec.GatedStart, w.spec.TrackPods, w.spec.OnIssue = true, true, replaceWorkers
		w.script = always(podtest.Script{After: 20 * time.Minute})
		w.start()
		w.after(time.Minute)
		w.play(1, podtest.Script{Fate: podtest.Preempted, WillNotStop: true})
		w.play(2, preempted)
		status := w.after(time.Minute)
		assert.Equal(t, lifecycle.MemberSet("0,2"), status.GateLifted, "one replacement does not wait for the other")

		require.NoError(t, w.cluster.CoreV1().Pods(job.Namespace).Delete(t.Context(), w.podName(1), *metav1.NewDeleteOptions(0)))
		status = w.after(30 * time.Minute)
		assert.Equal(t, lifecycle.Succeeded, status.State)
		assert.Equal(t, int32(1), status.Attempt)
		assert.Empty(t, w.finalizers())
	})
}
