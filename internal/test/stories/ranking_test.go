package stories

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// These stories have two reasons to end or restart a job meet.

// whileDown runs the job for 30 seconds, and then has the controller miss what comes next.
func (w *world) whileDown(d time.Duration, edit func()) {
	w.start()
	w.after(30 * time.Second)
	w.stop()
	w.after(d)
	w.locked(edit)
	w.start()
}

func TestASuccessOutranksWhatWasAskedForAfterIt(t *testing.T) {
	requests := map[string]func(*podsteward.Spec){
		"the deadline":                 func(*podsteward.Spec) {},
		"a suspension":                 func(s *podsteward.Spec) { s.Suspend = true },
		"a suspension, as a revision":  func(s *podsteward.Spec) { s.Suspend, s.Revision = true, 1 },
		"an edit":                      func(s *podsteward.Spec) { s.Revision = 1 },
		"an edit that shrinks the job": func(s *podsteward.Spec) { s.Revision, s.Members = 1, 1 },
	}
	forEachCase(t, 2, requests, func(t *testing.T, w *world, request func(*podsteward.Spec)) {
		w.spec.Pod, w.spec.Deadline, w.script = podsWith(withProbe), 10*time.Minute, always(podtest.Script{After: time.Minute})
		w.whileDown(20*time.Minute, func() { request(&w.spec) })
		w.endsAs(lifecycle.Succeeded, 1, time.Minute)
		assert.Len(t, w.pods(), 2)
	})
}

func TestAnEditIsNotJudgedByItsOwnDeciders(t *testing.T) {
	inWorld(t, 2, func(_ *testing.T, w *world) {
		w.script = firstMember(podtest.Script{After: time.Minute})
		w.whileDown(time.Minute, func() { w.spec.Revision, w.spec.Deciders = 1, []int{0} })
		w.endsAs(lifecycle.Succeeded, 2, time.Hour)
	})
}

func TestAnEditThatComesAfterASuccessRerunsTheJob(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.spec.Rerun, w.script = true, always(podtest.Script{After: time.Minute})
		w.whileDown(time.Minute, func() { w.spec.Revision = 1 })
		status := w.after(time.Hour)
		assert.Equal(t, "Succeeded 2 1", fmt.Sprint(status.State, " ", status.Run, " ", status.Revision))
	})
}

func TestASuspensionStopsTheDeadlineThoughAPodIsSlowToGo(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.spec.Deadline, w.script = time.Hour, always(runs)
		w.start()
		w.after(10 * time.Minute)
		node := w.pods()[0].Spec.NodeName
		require.NoError(t, w.cluster.SetNodeDown(node, true))
		w.edit(func() { w.spec.Suspend = true })
		require.Equal(t, lifecycle.Restarting, w.after(2*time.Hour).State)
		w.edit(func() { w.spec.Suspend = false })
		require.NoError(t, w.cluster.SetNodeDown(node, false))
		assert.Equal(t, lifecycle.Running, w.after(49*time.Minute).State)
		assert.Equal(t, "DeadlineExceeded", w.after(2*time.Minute).Reason)
	})
}

func TestAnExitForWantOfAReplacedPeerIsTheInfrastructuresFault(t *testing.T) {
	type meeting struct {
		driver, worker podtest.Script
		want           string
	}
	exitsAfter := func(d time.Duration) podtest.Script { return podtest.Script{After: d, ExitCode: 1} }
	evicted := podtest.Script{Fate: podtest.Evicted, After: time.Minute}
	forEachCase(t, 2, map[string]meeting{
		"the worker never got a node":     {exitsAfter(5 * time.Minute), podtest.Script{Fate: podtest.Unschedulable}, "Succeeded 2 {0 1}"},
		"the worker has just been lost":   {exitsAfter(62 * time.Second), evicted, "Succeeded 2 {0 1}"},
		"its loss shows after the exit":   {exitsAfter(59 * time.Second), evicted, "Succeeded 2 {0 1}"},
		"its new pod was running by then": {exitsAfter(90 * time.Second), evicted, "Failed 1 {0 0}"},
	}, func(t *testing.T, w *world, m meeting) {
		w.spec.Deciders = []int{0}
		w.spec.OnIssue = func(m podsteward.Member, _ issues.Issue) podsteward.Response {
			return []podsteward.Response{podsteward.DefaultResponse, podsteward.ReplacePod}[m.Index]
		}
		scripts := []podtest.Script{m.driver, m.worker}
		w.script = atFirst(func(member int) (script podtest.Script) {
			script, scripts[member] = scripts[member], runs
			return script
		})
		w.start()
		status := w.after(2 * time.Hour)
		assert.Equal(t, m.want, fmt.Sprint(status.State, " ", status.Attempt, " ", status.Retries))
	})
}

func TestOfExitsInOneSecondTheOneWithAResponseCounts(t *testing.T) {
	forEachCase(t, 2, map[string]int{"the first member": 0, "the second": 1}, func(t *testing.T, w *world, culprit int) {
		w.spec.OnIssue = func(_ podsteward.Member, issue issues.Issue) (response podsteward.Response) {
			if strings.Contains(issue.Message, "code 75") {
				response = podsteward.RestartJobFree
			}
			return response
		}
		w.script = atFirst(func(member int) podtest.Script {
			if member == culprit {
				return podtest.Script{After: time.Minute, ExitCode: 75}
			}
			return podtest.Script{After: time.Minute + time.Second/2, ExitCode: 1}
		})
		w.start()
		failures := w.endsAs(lifecycle.Succeeded, 2, time.Hour).RecentFailures.All()
		require.Len(t, failures, 1)
		assert.Equal(t, fmt.Sprint("Failed ", culprit, " 75"), fmt.Sprint(failures[0].Kind, " ", failures[0].Member, " ", failures[0].ExitCode))
		assert.NotEmpty(t, failures[0].Node)
	})
}

func TestAStuckPodThatRunsBeforeItsDeleteLandsIsNotOfferedForRetry(t *testing.T) {
	forEachCase(t, 1, map[string]bool{"it runs": true, "it stays stuck": false}, func(t *testing.T, w *world, ran bool) {
		w.spec.MaxRetries, w.script = &lifecycle.Retries{}, always(podtest.Script{Fate: podtest.Unschedulable})
		mend := w.client.Intercept(podtest.Fail("delete", "pods", -1, everyFailure["500"]))
		w.start()
		require.Equal(t, lifecycle.Failing, w.after(31*time.Minute).State)
		if ran {
			w.play(0, podtest.Script{After: 5 * time.Second})
		}
		w.after(10 * time.Second)
		mend()
		assert.Equal(t, !ran, w.endsAs(lifecycle.Failed, 1, time.Hour).Retryable)
	})
}

func TestSuspensionsDoNotLengthenABackoff(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.OnIssue, w.script = respond(podsteward.RestartJobFree), always(runs)
		w.start()
		for range 16 {
			w.after(time.Minute)
			w.edit(func() { w.spec.Suspend = !w.spec.Suspend })
		}
		attempt := w.after(time.Minute).Attempt
		w.play(0, podtest.Script{Fate: podtest.Preempted})
		assert.Equal(t, attempt+1, w.after(30*time.Second).Attempt)
	})
}

func TestARunThatOpenedNoSubmissionIsDeliveredWithNone(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var reports []string
		w.opts.Hooks.Outcome = func(_ context.Context, _ grouping.Job, s lifecycle.Status) error {
			w.locked(func() { reports = append(reports, fmt.Sprint(s.Run, " ", s.Submission, " ", s.State)) })
			return nil
		}
		w.spec.Rerun, w.spec.SubmissionID = true, func(attempt int) string { return fmt.Sprint("id", attempt) }
		w.spec.Pod, w.script = podsWith(heldBy("example.com/logs")), always(podtest.Script{After: time.Minute})
		w.start()
		w.after(5 * time.Minute)
		w.edit(func() { w.spec.Revision = 1 })
		w.after(time.Minute)
		w.abort()
		w.patch(0, `{"metadata":{"finalizers":null}}`)
		w.after(time.Minute)
		w.locked(func() { assert.Equal(t, []string{"1 id1 Succeeded", "2  Aborted"}, reports) })
	})
}

func TestALongLaunchErrorKeepsItsEnd(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.MaxRetries = &lifecycle.Retries{}
		w.launchWith(func(context.Context, int, grouping.Submission) error {
			return errors.New(strings.Repeat("\tat com.example.Submit.main(Submit.java:1)\n", 40) + "Caused by: quota")
		})
		w.start()
		assert.Contains(t, w.endsAs(lifecycle.Failed, 1, time.Hour).Message, "Caused by: quota")
	})
}

func TestASlowSweepOverHeldBackMembersStarvesNone(t *testing.T) {
	type order struct {
		driver int
		gated  bool
	}
	forEachCase(t, 32, map[string]order{"the driver is last": {31, false}, "the driver is gated": {0, true}}, func(_ *testing.T, w *world, o order) {
		w.spec.GatedStart, w.script = o.gated, always(podtest.Script{After: time.Minute})
		w.spec.Pod = func(ctx context.Context, m podsteward.Member) (*corev1.Pod, error) {
			if m.Index == o.driver {
				return template, nil
			}
			time.Sleep(200 * time.Millisecond)
			m.Index = o.driver
			if driver, err := w.cluster.CoreV1().Pods(job.Namespace).Get(ctx, m.PodName(), metav1.GetOptions{}); err != nil || driver.Status.Phase == corev1.PodPending {
				return nil, podsteward.ErrNotYet
			}
			return template, nil
		}
		w.start()
		w.endsAs(lifecycle.Succeeded, 1, 5*time.Minute)
	})
}

func TestALaunchIsNotStarvedByEditsOfTheResourceThatHoldsTheStatus(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.useCustomResource()
		launched := w.launchWith(w.createsMembers(1))
		edits := 0
		w.spec.Prepare = func(ctx context.Context, _ grouping.Submission) error {
			edits++
			_, err := w.cluster.Dynamic().Resource(trainingsKind).Namespace(job.Namespace).Patch(ctx, job.Name, types.MergePatchType,
				fmt.Appendf(nil, `{"metadata":{"annotations":{"seen":"%d"}}}`, edits), metav1.PatchOptions{})
			return err
		}
		w.start()
		w.after(time.Second)
		assert.Len(t, launched(), 1)
	})
}

func TestAFinalizerHoldsNoPodForGoodWhileTheStatusCannotBeRead(t *testing.T) {
	stores := map[string]func(*world){"live": func(*world) {}, "cached": (*world).useCachedConfigMap}
	forEachCase(t, 2, stores, func(t *testing.T, w *world, useStore func(*world)) {
		useStore(w)
		w.spec.TrackPods, w.script = true, always(runs)
		w.start()
		w.after(time.Minute)
		w.client.Intercept(podtest.Fail("get", "configmaps", -1, everyFailure["500"]))
		w.client.Intercept(podtest.Fail("patch", "configmaps", -1, everyFailure["500"]))
		require.NoError(t, w.cluster.CoreV1().Pods(job.Namespace).Delete(t.Context(), w.podName(0), metav1.DeleteOptions{}))
		w.after(50 * time.Second)
		assert.Len(t, w.finalizers(), 2)
		w.after(2 * time.Minute)
		assert.Equal(t, []string{w.podName(1)}, w.podNames())
		assert.Len(t, w.finalizers(), 1)
	})
}
