package stories

import (
	"context"
	"errors"
	"strings"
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

const tracking = "podsteward.dev/tracking"

func (w *world) finalizers() (all []string) {
	for _, pod := range w.pods() {
		all = append(all, pod.Finalizers...)
	}
	return all
}

func (w *world) deleteRecord() {
	require.NoError(w.t, w.cluster.CoreV1().ConfigMaps(job.Namespace).DeleteCollection(w.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func TestATrackedResultSurvivesItsPodsDeletionWhileTheControllerIsDown(t *testing.T) {
	for want, script := range map[string]podtest.Script{
		"Succeeded ":             succeeds,
		"Failed Failed":          {ExitCode: 1},
		"Failed DeletedByOthers": {Fate: podtest.Runs, StopAfter: time.Second}, // it exits 0 once it is deleted
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.spec.TrackPods, w.spec.MaxRetries = true, &lifecycle.Retries{}
			w.start()
			w.after(time.Minute)
			w.stop()
			w.play(0, script)
			w.after(5 * time.Second)
			w.remove(0)
			w.after(time.Hour)
			require.Equal(t, []string{tracking}, w.finalizers())

			w.start()
			status := w.after(time.Minute)
			assert.Equal(t, want, string(status.State)+" "+status.Reason)
			assert.Empty(t, w.pods())
		})
	}
}

func TestOurFinalizerIsOffBeforeADeleteAndBeforeTheOutcomeAndOthersStay(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		theirs := template.DeepCopy()
		theirs.Finalizers = []string{"example.com/theirs"}
		w.spec.Pod = func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) {
			return []*corev1.Pod{theirs, template}[m.Index], nil
		}
		w.spec.TrackPods, w.spec.Deciders = true, []int{0}
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "delete" {
				for _, pod := range w.pods() {
					assert.True(t, pod.Name != r.Name || len(pod.Finalizers) == 0, "deleted under our finalizer")
				}
			}
			return next()
		})
		w.start()
		allow := w.client.Intercept(podtest.Fail("patch", "pods", -1, apierrors.NewServiceUnavailable("later")))
		w.play(0, succeeds)
		status := w.after(time.Minute)
		assert.Equal(t, lifecycle.Succeeding, status.State)
		assert.Contains(t, status.Blocked, "remove the tracking finalizer")

		allow()
		assert.Equal(t, lifecycle.Succeeded, w.after(time.Minute).State)
		assert.Equal(t, []string{"example.com/theirs"}, w.finalizers())
	})
}

func TestAHookThatFailsHoldsATerminatingPodForAMinuteAtMost(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.TrackPods = true
		w.opts.Hooks.Evidence = func(context.Context, podsteward.Incident) error { return errors.New("no space") }
		w.start()
		w.remove(0)
		w.after(50 * time.Second)
		assert.Len(t, w.pods(), 1)
		assert.Equal(t, lifecycle.Running, w.after(21*time.Second).State)
		assert.Empty(t, w.pods())
	})
}

func TestTurningTrackingOffReleasesThePodsAndRestartsNothing(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.spec.TrackPods = true
		w.start()
		w.edit(func() { w.spec.TrackPods = false })
		assert.Equal(t, int32(1), w.after(time.Second).Attempt)
		assert.Len(t, w.pods(), 2)
		assert.Empty(t, w.finalizers())
	})
}

func TestReleaseFreesThePodsOfAJobWithNoRecordAndNoOthers(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.spec.TrackPods, w.spec.GatedStart = true, true
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "patch" && r.Resource == "pods" && strings.HasSuffix(r.Name, "-2") {
				return apierrors.NewServiceUnavailable("later")
			}
			return next()
		})
		w.start()
		w.after(time.Minute)
		w.stop()
		other := attached(t.Context(), t, w.cluster, w.store, podsteward.Options{}, func(grouping.Job) {})
		release := func() {
			_, err := other.ReleaseOrphans(t.Context(), job)
			require.NoError(t, err)
		}
		release()
		assert.Len(t, w.finalizers(), 3)

		w.deleteRecord()
		release()
		assert.Zero(t, w.after(time.Second))
		assert.Empty(t, w.finalizers())
		assert.Len(t, w.pods(), 2, "the pod that was still gated must never run")
	})
}

func TestAMissingRightToPatchIsNamedBeforeAnyPodIsHeld(t *testing.T) {
	for _, spec := range []podsteward.Spec{{TrackPods: true}, {GatedStart: true}} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.spec.TrackPods, w.spec.GatedStart = spec.TrackPods, spec.GatedStart
			denied := apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New(`User "runner" cannot patch resource "pods"`))
			allow := w.client.Intercept(podtest.Fail("patch", "pods", -1, denied))
			w.start()
			assert.Contains(t, w.after(time.Minute).Blocked, "need permission to patch pods")
			assert.Zero(t, w.count("create pods"))
			allow()
			assert.Equal(t, lifecycle.Running, w.after(time.Minute).State)
		})
	}
}
