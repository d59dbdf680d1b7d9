package stories

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// These stories have an API server, an informer, a store or a hook that is slow.

func TestAPodThatFailsBeforeAnyIsRecordedIsStillJudged(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.opts.Hooks.Evidence = func(context.Context, podsteward.Incident) error { return nil }
		mend := w.client.Intercept(podtest.Fail("patch", "configmaps", -1, errors.New("no answer")))
		w.start()
		w.stop()
		mend()
		w.play(0, podtest.Script{Fate: podtest.Evicted})
		require.Empty(t, w.after(time.Minute).Created)

		w.start()
		status := w.after(time.Minute)
		assert.Equal(t, lifecycle.Running, status.State)
		assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, status.Retries)
	})
}

func TestAHookThatHangsInEveryStepHoldsBackNoDelete(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.opts.Hooks.Outcome = func(ctx context.Context, _ grouping.Job, _ lifecycle.Status) error { <-ctx.Done(); return ctx.Err() }
		w.start()
		w.abort()
		require.Equal(t, lifecycle.Aborted, w.after(time.Minute).State)

		stray := template.DeepCopy()
		stray.Name = "stray"
		require.NoError(t, grouping.Scheme{}.Stamp(stray, grouping.Submission{Job: job, ID: "earlier"}, "0"))
		_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(t.Context(), stray, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.True(t, w.after(5*time.Minute).OutcomeUndelivered)
		assert.Empty(t, w.pods())
	})
}

func TestAnInformerThatIsBehindCausesNoSecondDelete(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.script = func(int, int) podtest.Script { return podtest.Script{} }
		w.opts.Retention = 2 * time.Minute
		w.start()
		require.Equal(t, lifecycle.Succeeded, w.after(time.Minute).State)
		w.client.SetLag(time.Hour)
		w.patch(0, `{"metadata":{"finalizers":["example.com/hold"]}}`)
		w.after(10 * time.Minute)
		assert.Equal(t, 1, w.count("delete pods"))
	})
}

func TestAFirstListThatIsLeftForTheNextStepCostsNoWrite(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Resource == "configmaps" {
				time.Sleep(4 * time.Second)
			}
			return next()
		})
		w.start()
		assert.Equal(t, lifecycle.Running, w.after(2*time.Minute).State)
		assert.LessOrEqual(t, w.count("patch configmaps"), 2, "one for the pod, and one for Running")
	})
}

// outrun is a store whose every write loses, slowly.
type outrun struct{ lifecycle.MemoryStore }

func (*outrun) Get(context.Context, grouping.Job) (lifecycle.Record, error) {
	return lifecycle.Record{Token: time.Now().String()}, nil
}

func (*outrun) Swap(context.Context, grouping.Job, lifecycle.Record, lifecycle.Status) (lifecycle.Record, error) {
	time.Sleep(time.Second)
	return lifecycle.Record{}, lifecycle.ErrConflict
}

func TestAStepThatKeepsLosingTheStatusGivesWay(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		steward := attached(t.Context(), t, w.client, &outrun{}, podsteward.Options{}, func(grouping.Job) {})
		began := time.Now()
		result, err := steward.Sync(t.Context(), job, w.spec)
		require.NoError(t, err)
		assert.Equal(t, 4*time.Second, time.Since(began), "by the virtual clock")
		assert.Equal(t, time.Millisecond, result.RequeueAfter)
	})
}

func TestARefusalThatIsSlowToRecordIsTriedAgain(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "patch" {
				time.Sleep(2 * time.Second)
			}
			return next()
		})
		w.cluster.SetQuota(job.Namespace, 0)
		w.start()
		require.Contains(t, w.after(10*time.Second).Blocked, "quota")
		w.cluster.SetQuota(job.Namespace, -1)
		assert.Equal(t, lifecycle.Running, w.after(time.Minute).State)
	})
}

func TestAStepWhoseRecordGoesDuringASlowPrepareDoesNotStartTheJobAgain(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		store := &lifecycle.MemoryStore{}
		w.spec.Prepare = func(ctx context.Context, _ grouping.Submission) error {
			time.Sleep(10 * time.Second)
			return store.Delete(ctx, job)
		}
		steward := attached(t.Context(), t, w.client, store, podsteward.Options{}, func(grouping.Job) {})
		_, err := steward.Sync(t.Context(), job, w.spec)
		require.ErrorIs(t, err, lifecycle.ErrStale)
		status, err := steward.Status(t.Context(), job)
		require.NoError(t, err)
		assert.Zero(t, status)
	})
}

func TestALaunchThatReturnsDuringASlowStepHasNotTimedOut(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		launched := w.launchWith(func(ctx context.Context, n int, s grouping.Submission) error {
			time.Sleep(10 * time.Second)
			return w.createsMembers(1)(ctx, n, s)
		})
		w.start()
		mend := w.client.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
			time.Sleep(2 * time.Minute)
			return next()
		})
		w.edit(func() {})
		mend()
		status := w.after(5 * time.Minute)
		assert.Equal(t, lifecycle.Running, status.State)
		assert.Len(t, launched(), 1)
	})
}

func TestAFailingExternalJobWaitsForThePodsThatAnotherProcessDeleted(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.spec.Pod, w.spec.External = nil, true
		w.script = func(int, int) podtest.Script { return podtest.Script{Fate: podtest.NodeLost} }
		w.createTheirs("a", "theirs", "0")
		w.createTheirs("b", "theirs", "1")
		w.start()
		before := w.after(time.Hour)
		require.Equal(t, lifecycle.Failing, before.State)
		require.Contains(t, before.Blocked, "0 of 2 pods gone")
		w.start()
		assert.Equal(t, before, w.after(time.Minute))
	})
}

func TestReadsThatEachDisproveAnIssueDoNotKeepAStepGoing(t *testing.T) {
	inWorld(t, 32, func(t *testing.T, w *world) {
		w.batchSize, w.opts.Parallelism = 2, 1
		w.spec.OnIssue = func(podsteward.Member, issues.Issue) podsteward.Response { return podsteward.ReplacePod }
		w.script = always(podtest.Script{Fate: podtest.Waits, Reason: "ContainerCreating"})
		w.start()
		w.after(time.Minute)
		w.client.SetLag(2 * time.Hour)
		for member := range 32 {
			w.play(member, podtest.Script{Fate: podtest.Runs})
		}
		w.client.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
			time.Sleep(time.Second)
			return next()
		})
		status := w.after(time.Hour)
		assert.Equal(t, lifecycle.Running, status.State)
		assert.Empty(t, status.Replacements)
		assert.Less(t, w.takeLongestStep(), 12*time.Second)
		w.stop()
		time.Sleep(time.Minute)
	})
}
