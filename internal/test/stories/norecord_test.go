package stories

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file has what a Steward may do to a job that has no record: P14.

func (w *world) writes() (n int) {
	w.locked(func() {
		for call, count := range w.calls {
			if !slices.Contains([]byte("glw"), call[0]) { // get, list, watch
				n += count
			}
		}
	})
	return n
}

func TestAFirstSyncLeavesOtherCodesPodsAlone(t *testing.T) {
	type theirs struct {
		submission string
		script     podtest.Script
		edit       func(*world)
	}
	for name, c := range map[string]theirs{
		"running":             {submission: "theirs", script: runs},
		"finished":            {submission: "theirs"},
		"with no submission":  {script: runs},
		"before a launch":     {submission: "theirs", script: runs, edit: func(w *world) { w.launchWith(w.createsMembers(2)) }},
		"before a suspension": {submission: "theirs", script: runs, edit: func(w *world) { w.spec.Suspend = true }},
		"unseen": {submission: "theirs", script: runs, edit: func(w *world) {
			create := sync.OnceFunc(func() {
				w.createTheirs("pod-0", "theirs", "0")
				w.createTheirs("pod-1", "theirs", "1")
			})
			w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
				if isTheInformers(r) {
					return next()
				}
				if r.Verb == "list" {
					create()
				}
				return next()
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			forEachStore(t, 2, func(t *testing.T, w *world) {
				if w.script = always(c.script); name != "unseen" {
					w.createTheirMembers(c.submission)
				}
				if w.job != job { // a custom resource, to which their controller has given a status: see TestANewResourceCostsNoList
					_, err := w.cluster.Dynamic().Resource(trainingsKind).Namespace(job.Namespace).Patch(t.Context(), job.Name, types.MergePatchType,
						[]byte(`{"status": {"phase": "Running"}}`), metav1.PatchOptions{}, "status")
					require.NoError(t, err)
				}
				if c.edit != nil {
					c.edit(w)
				}
				w.startTwo()
				assert.Zero(t, w.after(10*time.Minute))
				require.ErrorIs(t, w.lastError(), podsteward.ErrPodsExist)
				require.NotErrorIs(t, w.lastError(), podsteward.ErrInvalid, "the pods may go")
				assert.Regexp(t, "pod-0 .*Spec.Adopt.*abort", w.lastError())
				assert.Zero(t, w.writes())
				assert.Equal(t, 2, w.undeleted())

				w.edit(func() { w.spec.Abort = true })
				w.endsAs(lifecycle.Aborted, 1, time.Minute)
				assert.Empty(t, w.pods())
			})
		})
	}
}

func TestAJobWhoseRecordIsLostRunsOnAndCanBeAdopted(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.spec.TrackPods, w.script = true, always(podtest.Script{After: time.Hour})
		w.start()
		lost := w.after(time.Minute)
		w.deleteRecord()
		w.edit(func() {})
		assert.Zero(t, w.after(10*time.Minute))
		require.ErrorIs(t, w.lastError(), podsteward.ErrPodsExist)
		assert.Len(t, w.finalizers(), 2)

		w.edit(func() { w.spec.Adopt = &podsteward.Adoption{SubmissionID: lost.Submission} })
		w.endsAs(lifecycle.Succeeded, 1, time.Hour)
		w.assertCreatedOnce(2)
		assert.Empty(t, w.finalizers())
	})
}

func TestAJobStartsOnceItsPredecessorsFinishedPodsAreRemoved(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.shape, w.script = withProxy, always(podtest.Script{After: time.Minute, Container: "main"})
		w.spec.Containers = func(podsteward.Member) []string { return []string{"main"} }
		everyOrigin["created"](w)
		w.start()
		first := w.endsAs(lifecycle.Succeeded, 1, 2*time.Minute)
		w.deleteRecord()
		w.start()
		assert.NotEqual(t, first.Submission, w.endsAs(lifecycle.Succeeded, 1, 2*time.Minute).Submission)
		assert.Len(t, w.pods(), 2)
		assert.NoError(t, w.lastError())
	})
}

func TestFinalizeWithNoRecordRemovesOnlyPodsThatAStewardCreated(t *testing.T) {
	for name, noCreate := range map[string]bool{"a store that creates records": false, "one that finds its owner gone": true} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 2, func(t *testing.T, w *world) {
				w.opts.Hooks.Outcome = func(context.Context, grouping.Job, lifecycle.Status) error { t.Error("no run has ended"); return nil }
				w.opts.Resources = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), configMapsKind)}
				w.spec.TrackPods, w.script = true, slowToStop
				w.start()
				w.after(time.Minute)
				w.stop()
				w.deleteRecord()
				w.createTheirs("theirs", "old", "0")
				require.NoError(t, w.ensureConfigMap(t.Context(), "their-hosts", grouping.Submission{Job: job}))
				var err error
				w.store, err = lifecycle.NewConfigMapStore(w.client.CoreV1(), lifecycle.ConfigMapOptions{NoCreate: noCreate})
				require.NoError(t, err)

				w.finalize = true
				w.start()
				assert.False(t, w.lastResult().Finalized)
				assert.Contains(t, w.lastResult().Status.Blocked, "2 within the grace period")
				for range 2 {
					w.start()
					assert.Zero(t, w.after(time.Minute))
					assert.True(t, w.lastResult().Finalized)
				}
				assert.Equal(t, []string{"theirs"}, w.podNames())
				assert.Zero(t, w.count("delete configmaps"))
				assert.NoError(t, w.lastError())
			})
		})
	}
}

func TestANewJobsBadSpecShowsInARecordThatCountsAsNone(t *testing.T) {
	blocked := func(t *testing.T, w *world) lifecycle.Status {
		w.spec.Deciders = []int{2}
		w.start()
		status := w.after(time.Minute)
		require.True(t, status.IsPlaceholder())
		assert.Contains(t, status.Blocked, "decider 2 is not one of the 2 members")
		assert.Equal(t, status, w.lastResult().Status)
		assert.Empty(t, w.history())
		return status
	}
	for name, story := range map[string]func(*testing.T, *world){
		"a mended spec starts the job": func(t *testing.T, w *world) {
			placeholder := blocked(t, w)
			w.edit(func() { w.spec.Deciders = nil })
			status := w.after(time.Minute)
			assert.Equal(t, []string{"1 Pending", "1 Running"}, w.history())
			assert.Empty(t, status.Blocked)
			assert.Equal(t, placeholder.CurrentRun(), status.CurrentRun())
		},
		"an abort in the spec is carried out": func(t *testing.T, w *world) {
			blocked(t, w)
			w.edit(func() { w.spec.Abort = true })
			w.endsAs(lifecycle.Aborted, 1, time.Minute)
		},
		"so is Abort": func(t *testing.T, w *world) {
			blocked(t, w)
			w.abort()
			w.endsAs(lifecycle.Aborted, 1, time.Minute)
		},
		"other code's pods stay": func(t *testing.T, w *world) {
			status := blocked(t, w)
			w.createTheirMembers("theirs")
			_, err := w.Resubmit(t.Context(), w.job, status.CurrentRun(), "")
			require.ErrorIs(t, err, lifecycle.ErrNoRecord)
			_, err = w.Report(t.Context(), grouping.Submission{Job: w.job, ID: status.Submission}, lifecycle.Failed, lifecycle.Cause{})
			require.ErrorIs(t, err, lifecycle.ErrNoRecord)
			w.edit(func() { w.spec.Deciders = nil })
			assert.Contains(t, w.after(time.Minute).Blocked, "Spec.Adopt")
			w.edit(func() { w.finalize = true })
			assert.True(t, w.lastResult().Finalized)

			w.edit(func() { w.finalize, w.spec.Adopt = false, &podsteward.Adoption{SubmissionID: "theirs"} })
			assert.Equal(t, lifecycle.Running, w.after(time.Minute).State)
			assert.Equal(t, 2, w.undeleted())
		},
	} {
		t.Run(name, func(t *testing.T) { forEachStore(t, 2, story) })
	}
}

func TestALowerRevisionThatLastsIsExplained(t *testing.T) {
	forEachCase(t, 1, map[string]func(*world){
		"Running":    func(*world) {},
		"Suspended":  func(w *world) { w.spec.Suspend = true },
		"Restarting": func(w *world) { w.script, w.spec.Backoff = always(preempted), 2*time.Minute },
	}, func(t *testing.T, w *world, arrange func(*world)) {
		w.spec.Revision = 5
		arrange(w)
		w.start()
		w.after(time.Minute)
		w.edit(func() { w.spec.Revision = 1 })
		assert.Empty(t, w.after(50*time.Second).Blocked, "a cache may be about to catch up")
		assert.Regexp(t, "below the recorded 5.*Raise it", w.after(time.Hour).Blocked)
		_, calls := w.callsDuring(func() { w.after(time.Hour) })
		assert.LessOrEqual(t, calls, 10)
		w.edit(func() { w.spec.Revision = 5 })
		assert.Empty(t, w.after(2*time.Second).Blocked)
	})
}

func TestAMissingNamespaceSaysThatTryingAgainWillNotHelp(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.client.Intercept(podtest.Fail("create", "", -1, apierrors.NewNotFound(corev1.Resource("namespaces"), job.Namespace)))
		w.start()
		require.ErrorIs(t, w.lastError(), podsteward.ErrInvalid)
		require.ErrorContains(t, w.lastError(), "namespace ns does not exist or is being deleted, so trying again will not help")
		list, err := w.cluster.CoreV1().ConfigMaps(job.Namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Empty(t, list.Items)
	})
}
