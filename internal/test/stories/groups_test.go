package stories

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
	"github.com/podsteward/podsteward/podtest"
)

// groupsWorld plays each pod by "GROUP/INDEX", or else by "GROUP", and a pod after the first with a "'" added.
type groupsWorld struct {
	*world
	scripts map[string]podtest.Script
	seen    map[string]int
}

var (
	exits       = podtest.Script{After: time.Minute}
	fails       = podtest.Script{After: time.Minute, ExitCode: 1}
	isPreempted = podtest.Script{Fate: podtest.Preempted, After: time.Minute, StopAfter: 10 * time.Second, StopCode: 143}
)

func withGroups(t *testing.T, groups []podsteward.Group, scripts map[string]podtest.Script, story func(*testing.T, *groupsWorld)) {
	t.Helper()
	inWorld(t, 0, func(t *testing.T, w *world) {
		g := &groupsWorld{w, scripts, map[string]int{}}
		w.spec, w.scriptOf = podsteward.Spec{Groups: slices.Clone(groups)}, g.scriptFor
		for i := range groups {
			w.spec.Groups[i].Template.Spec = template.Spec
		}
		story(t, g)
	})
}

func slotOf(pod *corev1.Pod) string {
	return pod.Labels["podsteward.dev/group"] + "/" + pod.Labels["podsteward.dev/member"]
}

func (w *groupsWorld) scriptFor(pod *corev1.Pod) podtest.Script {
	slot, group := slotOf(pod), pod.Labels["podsteward.dev/group"]
	keys := []string{slot, group}
	w.locked(func() {
		if w.seen[slot]++; w.seen[slot] > 1 {
			keys = []string{slot + "'", group + "'", group}
		}
	})
	for _, key := range keys {
		if script, ok := w.scripts[key]; ok {
			return script
		}
	}
	return runs
}

// slots lists the members of the pods that keep holds for.
func (w *groupsWorld) slots(keep func(*corev1.Pod) bool) string {
	var slots []string
	for _, pod := range w.pods() {
		if keep(&pod) {
			slots = append(slots, slotOf(&pod))
		}
	}
	slices.Sort(slots)
	return strings.Join(slots, " ")
}

func (w *groupsWorld) running() string {
	return w.slots(func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
}

func (w *groupsWorld) existing() string { return w.slots(func(*corev1.Pod) bool { return true }) }

// reruns lists the members that have had more than one pod.
func (w *groupsWorld) reruns() string {
	var slots []string
	w.locked(func() {
		slots = slices.DeleteFunc(slices.Sorted(maps.Keys(w.seen)), func(slot string) bool { return w.seen[slot] < 2 })
	})
	return strings.Join(slots, " ")
}

func (w *groupsWorld) podOf(slot string) *corev1.Pod {
	pods := w.pods()
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return slotOf(&pod) == slot })
	require.GreaterOrEqual(w.t, i, 0, "no pod for %s", slot)
	return &pods[i]
}

func (w *groupsWorld) playSlot(slot string, script podtest.Script) {
	require.NoError(w.t, w.cluster.Play(job.Namespace, w.podOf(slot).Name, script))
}

// revise edits a copy of the groups, under a new revision.
func (w *groupsWorld) revise(edit func(groups []podsteward.Group)) {
	w.edit(func() {
		w.spec.Revision, w.spec.Groups = w.spec.Revision+1, slices.Clone(w.spec.Groups)
		edit(w.spec.Groups)
	})
}

type (
	groups  = []podsteward.Group
	scripts = map[string]podtest.Script
)

func TestGroupsStartInOrderAndTheJobEndsWithoutItsAuxiliaries(t *testing.T) {
	withGroups(t, groups{
		{Name: "fetch", Size: 1},
		{Name: "ps", Size: 2, Auxiliary: true},
		{Name: "worker", Size: 4, Slice: 2, AfterSucceeded: []string{"fetch"}, AfterReady: []string{"ps"}},
		{Name: "eval", Size: 3, Slice: 1, Parallelism: 2, AfterSucceeded: []string{"worker"}},
	}, scripts{"fetch": exits, "ps/1": {Fate: podtest.Waits, Reason: "ContainerCreating"}, "worker": exits, "eval": exits}, func(t *testing.T, w *groupsWorld) {
		w.start()
		w.after(90 * time.Second)
		assert.Equal(t, "fetch/0 ps/0 ps/1", w.existing())
		w.playSlot("ps/1", runs)
		w.after(30 * time.Second)
		assert.Equal(t, "ps/0 ps/1 worker/0 worker/1 worker/2 worker/3", w.running())
		assert.Equal(t, podsteward.PodCounts{Active: 4, Ready: 4}, w.lastResult().Pods["worker"])

		pod := w.podOf("worker/3")
		assert.Equal(t, "train-worker-3", pod.Spec.Hostname)
		assert.Equal(t, []corev1.EnvVar{{Name: "PODSTEWARD_GROUP", Value: "worker"}, {Name: "PODSTEWARD_INDEX", Value: "3"}}, pod.Spec.Containers[0].Env)

		w.after(time.Minute)
		assert.Equal(t, "eval/0 eval/1 ps/0 ps/1", w.running())
		status := w.after(3 * time.Minute)
		assert.Equal(t, lifecycle.Succeeded, status.State)
		assert.Equal(t, jobstatus.GroupStatus{Size: 3, Succeeded: "0-2"}, status.Group("eval"))
		assert.Zero(t, status.Group("other"))
		assert.NotContains(t, w.existing(), "ps")
		assert.Empty(t, w.reruns())
	})
}

func TestAServerThatRunsAndIsNeverReadyShowsInTheStatus(t *testing.T) {
	shape := groups{{Name: "server", Size: 1, Auxiliary: true}, {Name: "task", Size: 2, Slice: 1, AfterReady: []string{"server"}}}
	withGroups(t, shape, scripts{"server": {Fate: podtest.Runs, Unready: true}}, func(t *testing.T, w *groupsWorld) {
		w.start()
		assert.Empty(t, w.after(4*time.Minute).Blocked, "a server may take a while")
		assert.Equal(t, "Group task waits for the pods of group server to be ready.", w.after(2*time.Minute).Blocked)
		assert.Equal(t, "server/0", w.running())

		w.playSlot("server/0", runs)
		assert.Empty(t, w.after(time.Minute).Blocked)
		assert.Equal(t, "server/0 task/0 task/1", w.running())
	})
}

func TestAFaultInASliceRestartsItAloneOnceAllItsPodsAreGone(t *testing.T) {
	slowExit := podtest.Script{Fate: podtest.Runs, StopAfter: 25 * time.Second}
	withGroups(t, groups{{Name: "w", Size: 6, Slice: 2}}, scripts{"w/2": isPreempted, "w/3": slowExit}, func(t *testing.T, w *groupsWorld) {
		w.start()
		w.after(80 * time.Second)
		assert.Equal(t, "w/0 w/1 w/3 w/4 w/5", w.existing())
		status := w.after(time.Minute)
		assert.Equal(t, "w/2 w/3", w.reruns())
		assert.Equal(t, "w/0 w/1 w/2 w/3 w/4 w/5", w.running())
		assert.Equal(t, int32(1), status.Attempt)
		assert.Equal(t, jobstatus.Totals{Failures: 1, Retries: lifecycle.Retries{Infrastructure: 1}}, status.Totals)
	})
}

func TestAnExitIsJudgedInTheLightOfItsSliceAndOfWhatItDependsOn(t *testing.T) {
	shape := groups{{Name: "ps", Size: 2, Slice: 1, Auxiliary: true}, {Name: "other", Size: 1, Slice: 1}, {Name: "w", Size: 2, Slice: 2, AfterReady: []string{"ps"}}}
	failsLater := podtest.Script{ExitCode: 1, After: 62 * time.Second}
	for victim, want := range map[string]struct {
		state  lifecycle.State
		reruns string
	}{"w/1": {lifecycle.Running, "w/0 w/1"}, "ps/0": {lifecycle.Running, "ps/0 w/0 w/1"}, "other/0": {lifecycle.Failed, "other/0"}} {
		t.Run(victim, func(t *testing.T) {
			withGroups(t, shape, scripts{victim: isPreempted, "w/0": failsLater}, func(t *testing.T, w *groupsWorld) {
				w.start()
				status := w.after(10 * time.Minute)
				assert.Equal(t, want.state, status.State)
				assert.Equal(t, want.reruns, w.reruns())
				assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, status.Totals.Retries)
			})
		})
	}
}

func TestAFaultOutsideTheSlicesRunsEverythingAgainInOrder(t *testing.T) {
	withGroups(t, groups{{Name: "fetch", Size: 1}, {Name: "driver", Size: 1}, {Name: "w", Size: 1, Slice: 1, AfterSucceeded: []string{"fetch"}}},
		scripts{"fetch": exits, "w/0": isPreempted}, func(t *testing.T, w *groupsWorld) {
			w.start()
			assert.NotEmpty(t, w.after(5*time.Minute).Replacements)
			w.playSlot("driver/0", podtest.Script{Fate: podtest.Preempted})
			status := w.after(30 * time.Second)
			assert.Equal(t, "driver/0 fetch/0", w.existing())
			assert.Equal(t, int32(2), status.Attempt)
			assert.Empty(t, status.Replacements)
		})
}

func TestHowManyMayFailAndMustSucceed(t *testing.T) {
	for name, tc := range map[string]struct {
		group  podsteward.Group
		state  lifecycle.State
		reason string
		want   jobstatus.GroupStatus
	}{
		"none may fail":         {podsteward.Group{}, lifecycle.Failed, "Failed", jobstatus.GroupStatus{Succeeded: "0", Failed: "1"}},
		"within MaxFailed":      {podsteward.Group{MaxFailed: 2}, lifecycle.Succeeded, "", jobstatus.GroupStatus{Succeeded: "0,2,4", Failed: "1,3"}},
		"over MaxFailed":        {podsteward.Group{MaxFailed: 1}, lifecycle.Failed, "Failed", jobstatus.GroupStatus{Succeeded: "0,2", Failed: "1,3"}},
		"MinSucceeded is met":   {podsteward.Group{MinSucceeded: 2}, lifecycle.Succeeded, "", jobstatus.GroupStatus{Succeeded: "0,2", Failed: "1"}},
		"short of MinSucceeded": {podsteward.Group{MinSucceeded: 4, MaxFailed: 5}, lifecycle.Failed, "GroupFailed", jobstatus.GroupStatus{Succeeded: "0,2,4", Failed: "1,3"}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.group.Name, tc.group.Size, tc.group.Slice, tc.group.Parallelism, tc.want.Size = "a", 5, 1, 1, 5
			withGroups(t, groups{tc.group}, scripts{"a": exits, "a/1": fails, "a/3": fails}, func(t *testing.T, w *groupsWorld) {
				w.start()
				status := w.after(10 * time.Minute)
				assert.Equal(t, tc.state, status.State)
				assert.Equal(t, tc.reason, status.Reason)
				assert.Equal(t, tc.want, status.Group("a"))
				assert.Len(t, w.pods(), tc.want.Succeeded.Len()+tc.want.Failed.Len())
			})
		})
	}
}

func TestATerminatingPodAndASliceInItsBackoffKeepTheirPlace(t *testing.T) {
	withGroups(t, groups{{Name: "a", Size: 5, Slice: 1, Parallelism: 2}}, scripts{"a/0": isPreempted}, func(t *testing.T, w *groupsWorld) {
		w.spec.Backoff = time.Minute
		w.start()
		w.after(65 * time.Second)
		assert.Equal(t, "a/0 a/1", w.existing())
		assert.Equal(t, podsteward.PodCounts{Active: 1, Ready: 1, Terminating: 1}, w.lastResult().Pods["a"])
		w.after(30 * time.Second)
		assert.Equal(t, "a/1", w.existing())
		w.after(time.Minute)
		assert.Equal(t, "a/0 a/1", w.running())

		w.revise(func(g groups) { g[0].Parallelism = 1 })
		w.playSlot("a/0", podtest.Script{})
		w.after(time.Minute)
		assert.Equal(t, "a/1", w.running(), "lowering it stops nothing, and starts nothing")
		w.revise(func(g groups) { g[0].Parallelism = 3 })
		assert.Equal(t, int32(1), w.after(time.Minute).Attempt)
		assert.Equal(t, "a/1 a/2 a/3", w.running())
	})
}

func TestASuspensionKeepsWhatHasEndedAndWhatWasSpent(t *testing.T) {
	withGroups(t, groups{{Name: "fetch", Size: 1}, {Name: "a", Size: 8, Slice: 2, MaxFailed: 2, AfterSucceeded: []string{"fetch"}}},
		scripts{"fetch": exits, "a/0": exits, "a/1": exits, "a/2": exits, "a/4": fails, "a/6": isPreempted}, func(t *testing.T, w *groupsWorld) {
			w.start()
			w.after(10 * time.Minute)
			w.edit(func() { w.spec.Revision, w.spec.Suspend = 1, true })
			want := jobstatus.GroupStatus{Size: 8, Succeeded: "0-1", Failed: "4-5"}
			status := w.after(time.Minute)
			assert.Equal(t, lifecycle.Suspended, status.State)
			assert.Equal(t, want, status.Group("a"))
			assert.Equal(t, "a/0 a/1 a/4 fetch/0", w.existing())

			w.start()
			w.revise(func(g groups) {
				w.spec.Suspend, g[1].Template.Spec.NodeSelector = false, map[string]string{"pool": "spot"}
			})
			status = w.after(time.Minute)
			assert.Equal(t, "a/2 a/3 a/6 a/7", w.running())
			assert.Equal(t, "spot", w.podOf("a/2").Spec.NodeSelector["pool"])
			assert.Equal(t, want, status.Group("a"))
			assert.Equal(t, "0/0/1/Disrupted=7-8", status.Replacements)

			w.after(2 * time.Hour)
			assert.Equal(t, "a/2 a/3 a/4 a/6 a/7", w.existing(), "a failed slice's retention counts from the outcome")
			w.locked(func() { w.overlaps = 0 }) // the pods that were kept had finished
		})
}

func TestAnEditOfATemplateLosesTheResultsEvenWhileSuspended(t *testing.T) {
	withGroups(t, groups{{Name: "a", Size: 2, Slice: 1}}, scripts{"a/0": exits}, func(t *testing.T, w *groupsWorld) {
		w.start()
		w.after(5 * time.Minute)
		w.edit(func() { w.spec.Suspend = true })
		w.after(time.Minute)
		w.revise(func(g groups) { g[0].Template.Spec.ServiceAccountName = "other" })
		assert.Empty(t, w.after(time.Minute).Finished)
		w.edit(func() { w.spec.Suspend = false })
		w.after(time.Minute)
		assert.Equal(t, "a/0 a/1", w.running())
	})
}

func TestAResizeIsInPlaceAndAShrinkForgetsResults(t *testing.T) {
	withGroups(t, groups{{Name: "a", Size: 4, Slice: 1}, {Name: "b", Size: 2, Slice: 1}}, scripts{"a/3": exits, "b/0": exits, "b/1": isPreempted}, func(t *testing.T, w *groupsWorld) {
		w.start()
		w.after(5 * time.Minute)
		first, peer := w.podOf("a/2").Name, w.podOf("b/1").UID
		w.revise(func(g groups) { g[0].Size = 2 })
		w.after(time.Minute)
		assert.Equal(t, "a/0 a/1 b/0 b/1", w.existing())
		w.revise(func(g groups) { g[0].Size = 5 })
		status := w.after(time.Minute)
		assert.Equal(t, "a/0 a/1 a/2 a/3 a/4 b/1", w.running())
		assert.NotEqual(t, first, w.podOf("a/2").Name)
		assert.Equal(t, peer, w.podOf("b/1").UID)
		assert.Equal(t, lifecycle.MemberSet("0"), status.Group("b").Succeeded)
		assert.Equal(t, int32(1), status.Attempt)

		w.revise(func(g groups) { g[1].Slice = 2 })
		assert.Equal(t, int32(2), w.after(time.Minute).Attempt)
	})
}

func TestNoTimerRunsForASliceThatWaitsWhileAnotherUsesTheRoom(t *testing.T) {
	t.Run("a node", func(t *testing.T) {
		withGroups(t, groups{{Name: "a", Size: 2, Slice: 1}}, scripts{"a/1": {Fate: podtest.Unschedulable}}, func(t *testing.T, w *groupsWorld) {
			w.start()
			status := w.after(5 * time.Hour)
			assert.Zero(t, status.Totals)
			assert.Contains(t, status.Blocked, "cannot be scheduled")
			w.playSlot("a/0", podtest.Script{})
			assert.Zero(t, w.after(time.Minute).Totals)
			assert.Equal(t, int32(1), w.after(time.Hour).Totals.Failures)
		})
	})
	t.Run("quota", func(t *testing.T) {
		withGroups(t, groups{{Name: "a", Size: 3, Slice: 1}}, scripts{"a": {After: 2 * time.Hour}}, func(t *testing.T, w *groupsWorld) {
			w.cluster.SetQuota(job.Namespace, 1)
			w.start()
			assert.Equal(t, lifecycle.Succeeded, w.after(6*time.Hour+20*time.Second).State)
		})
	})
}

func TestAQuotaTakesBackOnlyTheGatedSliceThatItCut(t *testing.T) {
	withGroups(t, groups{{Name: "a", Size: 4, Slice: 2, Parallelism: 2}}, nil, func(t *testing.T, w *groupsWorld) {
		w.spec.GatedStart = true
		w.start()
		w.after(time.Minute)
		w.cluster.SetQuota(job.Namespace, 3)
		w.revise(func(g groups) { g[0].Parallelism = 4 })
		status := w.after(2 * time.Hour)
		assert.Equal(t, "a/0 a/1", w.running())
		assert.Equal(t, "1 Running", fmt.Sprint(status.Attempt, " ", status.State))
		assert.Positive(t, status.LastEpoch)
		assert.Zero(t, status.Totals)
		w.cluster.SetQuota(job.Namespace, -1)
		w.after(20 * time.Minute)
		assert.Equal(t, "a/0 a/1 a/2 a/3", w.running())
	})
}

func TestAReportThatNamesAPodRestartsItsSliceAlone(t *testing.T) {
	withGroups(t, groups{{Name: "a", Size: 6, Slice: 2}}, scripts{"a/0": exits, "a/1": exits}, func(t *testing.T, w *groupsWorld) {
		w.start()
		submission := grouping.Submission{Job: job, ID: w.after(5 * time.Minute).Submission}
		hung := lifecycle.Cause{Reason: "Hung", Pod: w.podOf("a/3").Name}
		for range 2 { // the second is stale
			_, err := w.ReportRetryable(t.Context(), submission, hung)
			require.NoError(t, err)
			status := w.after(time.Minute)
			assert.Equal(t, "a/2 a/3", w.reruns())
			assert.Equal(t, "1/0/1/Hung=2-3", status.Replacements)
			assert.False(t, status.RetryRequested)
		}

		w.stop()
		_, err := w.ReportRetryable(t.Context(), submission, hung)
		require.NoError(t, err)
		_, err = w.ReportRetryable(t.Context(), submission, lifecycle.Cause{Pod: w.podOf("a/4").Name})
		assert.ErrorIs(t, err, lifecycle.ErrConflict)
	})
}

func TestRetryIsAskedWithWhatWasSpentAndDecides(t *testing.T) {
	withGroups(t, groups{{Name: "a", Size: 2, Slice: 1, MaxFailed: 2}}, scripts{"a/1": fails, "a/1'": fails}, func(t *testing.T, w *groupsWorld) {
		w.spec.Retry = func(f podsteward.Fault) podsteward.Retry {
			assert.False(t, f.Default.Again)
			assert.Equal(t, "a/1", slotOf(f.Pod))
			assert.Len(t, f.Recent.All(), int(f.Spent.User))
			return podsteward.Retry{Again: true, After: time.Hour, Charge: lifecycle.Retries{User: 1}, FailJob: f.Spent.User == 2, Reason: "GaveUp"}
		}
		w.start()
		assert.Equal(t, lifecycle.Running, w.after(2*time.Hour).State)
		status := w.after(10 * time.Minute)
		assert.Equal(t, "Failed GaveUp", fmt.Sprint(status.State, " ", status.Reason))
		assert.Empty(t, status.Failed)
	})
}

func TestABadEditOfGroupsIsRefusedAndTheJobRunsOn(t *testing.T) {
	for field, edit := range map[string]func(*podsteward.Spec){
		"Groups[1].Name":           func(s *podsteward.Spec) { s.Groups[1].Name = "a" },
		"Groups[0].Name":           func(s *podsteward.Spec) { s.Groups[0].Name = "A,b" },
		"Groups[1].Size":           func(s *podsteward.Spec) { s.Groups[1].Size = 3 },
		"Groups[0].Size":           func(s *podsteward.Spec) { s.Groups[0].Size = math.MaxInt },
		"Groups[1].Slice":          func(s *podsteward.Spec) { s.Groups[1].Slice = -1 },
		"Groups[0].Parallelism":    func(s *podsteward.Spec) { s.Groups[0].Parallelism = 1 },
		"Groups[1].Parallelism":    func(s *podsteward.Spec) { s.Groups[1].Parallelism = 1 },
		"Groups[0].MaxFailed":      func(s *podsteward.Spec) { s.Groups[0].MaxFailed = 1 },
		"Groups[1].MinSucceeded":   func(s *podsteward.Spec) { s.Groups[1].MinSucceeded = 3 },
		"Groups[1].MaxRetries":     func(s *podsteward.Spec) { s.Groups[1].MaxRetries = &lifecycle.Retries{User: -1} },
		"Groups[0].AfterReady":     func(s *podsteward.Spec) { s.Groups[0].AfterReady = []string{"b"} },
		"Groups[1].AfterSucceeded": func(s *podsteward.Spec) { s.Groups[1].AfterSucceeded = []string{"b"} },
		"Groups[1].Template":       func(s *podsteward.Spec) { s.Groups[1].Template = corev1.PodTemplateSpec{} },
		"Groups[1].AfterReady": func(s *podsteward.Spec) {
			s.Groups[0].Slice, s.Groups[0].Parallelism, s.Groups[1].AfterReady = 1, 1, []string{"a"}
		},
		"Auxiliary":          func(s *podsteward.Spec) { s.Groups[0].Auxiliary, s.Groups[1].Auxiliary = true, true },
		"Members":            func(s *podsteward.Spec) { s.Members = 3 },
		"Deciders":           func(s *podsteward.Spec) { s.Deciders = []int{0} },
		"External":           func(s *podsteward.Spec) { s.External = true },
		"raise the revision": func(s *podsteward.Spec) { s.Groups[1].Name, s.Revision = "c", 0 },
	} {
		t.Run(field, func(t *testing.T) {
			withGroups(t, groups{{Name: "a", Size: 1}, {Name: "b", Size: 2, Slice: 2}}, nil, func(t *testing.T, w *groupsWorld) {
				w.start()
				w.revise(func(groups) { edit(&w.spec) })
				assert.Contains(t, w.after(time.Minute).Blocked, field)
				require.ErrorIs(t, w.lastError(), podsteward.ErrInvalid)
				assert.Equal(t, "a/0 b/0 b/1", w.running())
			})
		})
	}
}
