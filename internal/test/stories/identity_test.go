package stories

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// These stories are about which specs are of the same job, and of the same pods.

func ownedBy(uid types.UID) *metav1.OwnerReference {
	return &metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Training", Name: "owner", UID: uid}
}

func TestAnEditRestartsOrRerunsAJobOnlyIfItsKeyOrSizeChanges(t *testing.T) {
	type edit struct {
		before, after string
		members       int
		restarts      bool
	}
	forEachCase(t, 2, map[string]edit{
		"the same key":    {"a", "a", 2, false},
		"another key":     {"a", "b", 2, true},
		"another size":    {"a", "a", 3, true},
		"no key":          {"", "", 2, true},
		"a key that goes": {"a", "", 2, true},
		"a first key":     {"", "a", 2, true},
	}, func(t *testing.T, w *world, e edit) {
		w.spec.RestartKey, w.spec.Rerun, w.script = e.before, true, always(podtest.Script{After: 10 * time.Minute})
		w.start()
		first := w.after(time.Minute)
		w.edit(func() { w.spec.Revision, w.spec.RestartKey, w.spec.Members = 1, e.after, e.members })
		status := w.after(time.Minute)
		assert.Equal(t, e.restarts, status.Submission != first.Submission)
		assert.EqualValues(t, 1, status.Revision)

		require.Equal(t, lifecycle.Succeeded, w.after(20*time.Minute).State)
		w.edit(func() { w.spec.Revision = 2 })
		status = w.after(time.Minute)
		assert.Equal(t, e.after == "", status.Run == 2)
		assert.EqualValues(t, 2, status.Revision)
	})
}

func TestARecordWithNoKeyTakesThatOfItsRevision(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.script = always(runs)
		w.start()
		w.after(time.Minute)
		w.edit(func() { w.spec.RestartKey = "a" })
		w.after(time.Minute)
		w.edit(func() { w.spec.Revision, w.spec.Deadline = 1, time.Hour })
		assert.Equal(t, lifecycle.Running, w.after(time.Minute).State)
		w.endsAs(lifecycle.Failed, 1, 2*time.Hour)
	})
}

func TestAJobWithAnotherOwnerInheritsNothing(t *testing.T) {
	leftAs := map[string]func(*world){
		"running":   func(*world) {},
		"succeeded": func(w *world) { w.play(0, podtest.Script{}); w.play(1, podtest.Script{}) },
		"aborted":   (*world).abort,
	}
	for name, leave := range leftAs {
		for _, choosesIDs := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", chosen IDs ", choosesIDs), func(t *testing.T) {
				forEachStore(t, 2, func(t *testing.T, w *world) {
					w.spec.Owner, w.spec.Revision, w.script = ownedBy("first"), 5, always(runs)
					if choosesIDs {
						w.spec.SubmissionID = func(attempt int) string { return fmt.Sprint("try-", attempt) }
					}
					w.start()
					w.after(time.Minute)
					leave(w)
					old := w.after(time.Minute)

					w.edit(func() { w.spec.Owner, w.spec.Revision = ownedBy("second"), 1 })
					status := w.after(5 * time.Minute)
					assert.Equal(t, "Running 1 1 1", fmt.Sprint(status.State, " ", status.Run, " ", status.Attempt, " ", status.Revision))
					assert.NotEqual(t, old.Incarnation, status.Incarnation)
					require.Len(t, w.pods(), 2)
					for _, pod := range w.pods() {
						assert.Equal(t, []metav1.OwnerReference{*ownedBy("second")}, pod.OwnerReferences)
					}

					w.edit(func() { w.spec.Owner, w.spec.Revision = ownedBy("first"), 5 }) // as a stale cache has it
					assert.Equal(t, status, w.after(time.Minute))
					require.ErrorIs(t, w.lastError(), lifecycle.ErrStale)
					assert.Equal(t, 2, w.undeleted())
				})
			})
		}
	}
}

func TestAJobThatChoosesItsPredecessorsIDStartsOnceThoseFinishedPodsAreRemoved(t *testing.T) {
	forEachCase(t, 1, map[string]time.Duration{"at once": 0, "with an informer that is behind": 20 * time.Second}, func(t *testing.T, w *world, lag time.Duration) {
		w.spec.SubmissionID, w.script = func(int) string { return "nightly" }, always(podtest.Script{After: time.Minute})
		w.start()
		old := w.endsAs(lifecycle.Succeeded, 1, time.Hour)
		w.client.SetLag(lag)
		w.deleteRecord()
		w.wake()
		assert.NotEqual(t, old.Incarnation, w.after(5*time.Minute).Incarnation)
		w.endsAs(lifecycle.Succeeded, 1, time.Minute)
		assert.Equal(t, 2, w.count("create pods"))
		assert.Less(t, w.count("get pods")+w.count("list pods"), 15, "it waits for the informer, and does not poll")
	})
}

func TestFinalizeSparesTheOwnerThoughItIsAmongTheResources(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		require.NoError(t, w.ensureConfigMap(t.Context(), "owner", grouping.Submission{Job: job}, "example.com/teardown"))
		configMaps := w.cluster.CoreV1().ConfigMaps(job.Namespace)
		owner, err := configMaps.Get(t.Context(), "owner", metav1.GetOptions{})
		require.NoError(t, err)
		w.opts.Resources = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), configMapsKind)}
		w.spec.Owner, w.script = ownedBy(owner.UID), always(runs)
		w.start()
		w.after(time.Minute)
		require.NoError(t, configMaps.Delete(t.Context(), "owner", metav1.DeleteOptions{}))
		w.edit(func() { w.finalize = true })
		w.after(time.Minute)
		assert.True(t, w.lastResult().Finalized)
	})
}

func TestAStatusThatWasRestoredWithItsResourceStands(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.useCustomResource()
		w.spec.Owner, w.script = ownedBy("before-the-backup"), always(succeeds)
		w.start()
		require.Equal(t, lifecycle.Succeeded, w.after(10*time.Minute).State)
		w.edit(func() { w.spec.Owner = ownedBy(types.UID(w.job.Project)) })
		assert.Equal(t, lifecycle.Succeeded, w.after(time.Second).State)
		assert.Equal(t, 1, w.count("create pods"))
	})
}

func TestALeftoverPodIsReleasedBeforeItIsDeletedForItsID(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.TrackPods, w.spec.SubmissionID, w.script = true, func(int) string { return "nightly" }, always(podtest.Script{After: time.Minute})
		w.start()
		w.after(time.Second)
		w.stop()
		w.deleteRecord()
		w.after(5 * time.Minute)
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "delete" {
				assert.Empty(t, w.finalizers())
			}
			return next()
		})
		w.start()
		w.endsAs(lifecycle.Succeeded, 1, time.Hour)
		assert.Equal(t, 1, w.count("delete pods"))
	})
}
