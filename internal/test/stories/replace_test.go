package stories

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func replaceWorkers(m podsteward.Member, _ issues.Issue) podsteward.Response {
	if m.Index == 0 {
		return podsteward.RestartJob
	}
	return podsteward.ReplacePod
}

func (w *world) podNames() (names []string) {
	for _, pod := range w.pods() {
		names = append(names, pod.Name)
	}
	return names
}

func TestAWorkerIsReplacedOnceItsOldPodIsGoneAndALostDriverRestartsTheJob(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		var generations, saved []string
		w.spec.OnIssue = replaceWorkers
		w.spec.Pod = func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) {
			w.locked(func() { generations = append(generations, fmt.Sprint(m.Index, "/", m.Replacements)) })
			return template, nil
		}
		w.opts.Hooks.Evidence = func(_ context.Context, i podsteward.Incident) error {
			w.locked(func() { saved = append(saved, i.PodName) })
			return nil
		}
		w.start()
		driver, worker, other := w.podName(0), w.podName(1), w.podName(2)
		w.play(2, succeeds)
		w.play(1, podtest.Script{Fate: podtest.Preempted, StopAfter: 20 * time.Second, StopCode: 143})
		assert.Contains(t, w.after(5*time.Second).Blocked, "Replacing a member")
		w.start()
		w.after(14 * time.Second)
		assert.Equal(t, []string{driver, worker, other}, w.podNames())

		status := w.after(5 * time.Second)
		assert.Equal(t, []string{driver, worker + "-1", other}, w.podNames())
		assert.Equal(t, []string{"0/0", "1/0", "2/0", "1/1"}, generations)
		assert.Equal(t, []string{worker}, saved)
		assert.Equal(t, "1/0/1/Disrupted=1", status.Replacements)
		assert.Equal(t, lifecycle.MemberSet("2"), status.Finished)
		assert.Zero(t, status.Retries)
		assert.Empty(t, status.Blocked)
		assert.Equal(t, []string{"1 Pending", "1 Running"}, w.history())

		w.play(0, preempted)
		status = w.after(time.Minute)
		assert.Equal(t, int32(2), status.Attempt)
		assert.Empty(t, status.Replacements)
	})
}

func TestEachMemberHasItsOwnBudgetAndTheJobFailsWhenOneIsSpent(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.spec.OnIssue, w.spec.MaxRetries = replaceWorkers, &lifecycle.Retries{Infrastructure: 2}
		w.script = func(_, member int) podtest.Script {
			return []podtest.Script{runs, preempted, {Fate: podtest.Preempted, After: 18 * time.Second}}[member]
		}
		w.start()
		status := w.after(time.Hour)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Equal(t, w.podName(1)+"-2", status.Pod)
		assert.Equal(t, int32(1), status.Attempt)
		assert.Contains(t, status.Replacements, "2/0/2")
		assert.Empty(t, w.pods())
	})
}

func TestOneNodeThatTakesDown50MembersCostsAHandfulOfWrites(t *testing.T) {
	inWorld(t, 150, func(t *testing.T, w *world) {
		w.spec.OnIssue = respond(podsteward.ReplacePod)
		w.start()
		w.after(time.Minute)
		before := w.count("patch configmaps")
		require.NoError(t, w.cluster.SetNodeDown("node-1", true))
		assert.Contains(t, w.after(10*time.Minute).Blocked, "50 overdue")
		assert.Equal(t, 150, w.count("create pods"), "a pod on a dead node may still run")

		require.NoError(t, w.cluster.SetNodeDown("node-1", false))
		status := w.after(time.Minute)
		assert.Equal(t, 150, status.Created.Len())
		assert.Equal(t, 200, w.count("create pods"))
		assert.Equal(t, int32(1), status.Attempt)
		assert.LessOrEqual(t, w.count("patch configmaps")-before, 8)
	})
}

func TestALateCreateOfAReplacedPodIsAStray(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.spec.OnIssue = replaceWorkers
		w.start()
		w.play(1, preempted)
		before := w.after(time.Minute)
		w.plant(before.Submission, 1)
		assert.Equal(t, before, w.after(time.Minute))
		assert.Equal(t, []string{w.podName(0), w.podName(1) + "-1"}, w.podNames())
	})
}

func TestAReplacementWithoutSpecPodIsASpecThatCannotBeFollowed(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.OnIssue, w.script = respond(podsteward.ReplacePod), always(badImage)
		w.launchWith(w.createsMembers(1))
		w.start()
		assert.Contains(t, w.after(time.Minute).Blocked, "needs Spec.Pod")
		require.ErrorIs(t, w.lastError(), podsteward.ErrInvalid)
	})
}
