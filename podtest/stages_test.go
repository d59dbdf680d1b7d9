package podtest_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/podtest"
)

// The timeline of each script, from the write after the pod's first status.
func TestKubeletReportsInStages(t *testing.T) {
	type script = podtest.Script
	const second, up = time.Second, "0s Running ready main=running"
	never := func(s *corev1.PodSpec) { s.RestartPolicy = corev1.RestartPolicyNever }
	for name, tc := range map[string]struct {
		script script
		spec   func(*corev1.PodSpec)
		want   []string
	}{
		"exit": {script: script{After: second}, want: []string{
			up, "1s Running main=Completed/0", "1.25s Succeeded main=Completed/0"}},
		"exit at once": {want: []string{
			up, "0s Running main=Completed/0", "0s Succeeded main=Completed/0"}},
		"exit before the kubelet looks": {script: script{Lag: second}, want: []string{
			"0s Pending main=Completed/0", "1s Succeeded main=Completed/0"}},
		"sidecar": {script: script{After: second, ExitCode: 1, Lag: 10 * second}, spec: withSidecar, want: []string{
			"0s Pending side=running main=PodInitializing", "0s Running ready side=running main=running", "1s Running side=running main=Error/1",
			"6s Running side=Error/143 main=Error/1", "11s Failed side=Error/143 main=Error/1"}},
		"init container": {script: script{After: second, Container: "init", ExitCode: 1}, spec: withInit, want: []string{
			"0s Pending init=running main=PodInitializing", "1s Pending init=Error/1 main=PodInitializing",
			"1.25s Failed init=Error/1 main=PodInitializing"}},
		"eviction, killed": {script: script{Fate: podtest.Evicted, After: second, WillNotStop: true}, want: []string{
			up, "1s event Evicted", "1s Failed Evicted TerminationByKubelet main=Error/137"}},
		"eviction, exit 0": {script: script{Fate: podtest.Evicted, After: second, StopAfter: second, Lag: second}, want: []string{
			up, "1s event Evicted", "2s Succeeded TerminationByKubelet main=Completed/0"}},
		"storage eviction": {script: script{Fate: podtest.Killed, After: second}, want: []string{
			up, "1s event Evicted", "1s Failed Evicted main=ContainerCreating", "1.25s Failed Evicted main=ContainerStatusUnknown/137"}},
		"eviction, exit lost": {script: script{Fate: podtest.Evicted, After: second, LosesExit: true}, want: []string{
			up, "1s event Evicted", "1s Failed Evicted TerminationByKubelet main=ContainerCreating",
			"1.25s Failed Evicted TerminationByKubelet main=ContainerStatusUnknown/137"}},
		"liveness probe": {script: script{Fate: podtest.FailsProbe, After: second}, want: []string{
			up, "1s event Unhealthy spec.containers{main}", "1s event Killing spec.containers{main}",
			"1s Running main=Completed/0", "1.25s Succeeded main=Completed/0"}},
		"postStart hook": {script: script{Fate: podtest.FailsHook, After: second, ExitCode: 137}, want: []string{
			"1s event FailedPostStartHook spec.containers{main}", "1s event Killing spec.containers{main}",
			"1s Pending main=Error/137", "1.25s Failed main=Error/137"}},
		"reboot": {script: script{Fate: podtest.Rebooted, After: second}, want: []string{
			up, "1s Running main=Unknown/255", "1.25s Failed main=Unknown/255"}},
		"crash loop": {script: script{Fate: podtest.CrashLoops, After: second, Lag: 5 * second}, want: []string{
			up, "1s Running main=Error/1", "6s Running main=CrashLoopBackOff", "6s event BackOff spec.containers{main}",
			"11s Running ready main=running", "12s Running main=Error/1", "17s Running main=CrashLoopBackOff", "32s Running ready main=running",
			"33s Running main=Error/1"}},
		"crash loop, never shown running again": {script: script{Fate: podtest.CrashLoops, Lag: 15 * second}, want: []string{
			up, "0s Running main=Error/1", "15s Running main=CrashLoopBackOff", "15s event BackOff spec.containers{main}",
			"15s Running main=Error/1", "30s Running main=CrashLoopBackOff", "35s Running main=Error/1"}},
		"crash loop against the restart policy": {script: script{Fate: podtest.CrashLoops, After: 20 * second}, spec: never, want: []string{
			up, "20s Running main=CrashLoopBackOff", "20s event BackOff spec.containers{main}", "30s Running ready main=running"}},
		"failed pull": {script: script{Fate: podtest.Waits}, want: []string{
			"0s Pending main=ErrImagePull", "0s event Failed spec.containers{main}", "0s Pending main=ImagePullBackOff", "9.75s Pending main=ErrImagePull",
			"10s Pending main=ImagePullBackOff", "29.75s Pending main=ErrImagePull", "30s Pending main=ImagePullBackOff"}},
		"failed pull, by its other reason": {script: script{Fate: podtest.Waits, Reason: "ErrImagePull", Lag: 5 * second}, want: []string{
			"0s Pending main=ErrImagePull", "5s Pending main=ImagePullBackOff", "10s Pending main=ErrImagePull",
			"25s Pending main=ImagePullBackOff", "30s Pending main=ErrImagePull"}},
		"late kill": {script: script{Fate: podtest.Preempted, StopAfter: time.Hour}, want: []string{
			up, "0s Running ready PreemptionByScheduler main=running", "0s Running deleting ready PreemptionByScheduler main=running",
			"31s Failed deleting PreemptionByScheduler main=Error/137", "31s gone"}},
	} {
		bubble(t, name, func(t *testing.T) {
			var got []string
			began, last := time.Now(), ""
			f := newFixture(t, podtest.Options{Kubelet: func(*corev1.Pod) script { return tc.script }, Observe: func(c podtest.Change) {
				if event, ok := c.New.(*corev1.Event); ok {
					got = append(got, words(time.Since(began).String(), "event", event.Reason, event.InvolvedObject.FieldPath))
				} else if pod, _ := c.New.(*corev1.Pod); c.Resource == "pods" && shape(pod) != last {
					last = shape(pod)
					got = append(got, fmt.Sprint(time.Since(began), " ", last))
				}
			}})
			f.run()
			pod := newPod("p")
			if tc.spec != nil {
				tc.spec(&pod.Spec)
			}
			f.create(pod)
			pass(36 * second)
			assert.Equal(t, tc.want, got[2:])
		})
	}
}

func TestStorageEvictionLosesTheContainer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := running(t, podtest.Script{Fate: podtest.Killed, After: time.Second})
		f.create(newPod("p"))
		assert.EqualValues(t, 1, f.after(time.Second, "p").Status.ContainerStatuses[0].RestartCount)
		assert.Zero(t, f.after(lag, "p").Status.ContainerStatuses[0].State.Terminated.FinishedAt)
	})
}

func TestFailedPullsGrowRare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes atomic.Int32
		f := newFixture(t, podtest.Options{Observe: func(podtest.Change) { writes.Add(1) }})
		f.create(newPod("p"))
		require.NoError(t, f.Play(namespace, "p", podtest.Script{Fate: podtest.Waits}))
		f.run()
		pass(time.Hour)
		writes.Store(0)
		pass(time.Hour)
		assert.Equal(t, int32(24), writes.Load(), "two in five minutes")
	})
}

func TestObservedGenerationTellsWhetherAPodFinishedFirst(t *testing.T) {
	for name, tc := range map[string]struct {
		deleteAfter time.Duration
		restart     bool
		observed    int64
	}{
		"deleted while it ran":           {deleteAfter: time.Second, observed: 2},
		"deleted between exit and phase": {deleteAfter: time.Minute + time.Second, observed: 2},
		"deleted after it finished":      {deleteAfter: time.Hour, observed: 1},
		"and then its kubelet restarted": {deleteAfter: time.Hour, restart: true, observed: 2},
	} {
		bubble(t, name, func(t *testing.T) {
			f, pod := running(t, podtest.Script{After: time.Minute, Lag: 5 * time.Second, StopAfter: time.Second}), newPod("p")
			pod.Finalizers = []string{"example.com/hold"}
			f.create(pod)
			assert.EqualValues(t, 1, f.after(tc.deleteAfter, "p").Status.ObservedGeneration)
			f.delete("p")
			if tc.restart {
				require.NoError(t, f.SetNodeDown("node-1", true))
				require.NoError(t, f.SetNodeDown("node-1", false))
			}
			assert.Equal(t, tc.observed, f.after(0, "p").Status.ObservedGeneration)
			pod = f.after(time.Minute, "p")
			assert.Equal(t, "Succeeded deleting main=Completed/0", shape(pod))
			assert.Equal(t, []int64{2, tc.observed, 0}, []int64{pod.Generation, pod.Status.ObservedGeneration, *pod.DeletionGracePeriodSeconds})
			assert.WithinDuration(t, time.Now().Add(-time.Minute), pod.DeletionTimestamp.Time, 10*time.Second, "the last delete moves it to its own time")
		})
	}
}

func TestGraceZeroRemovesAPodThatStillRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := running(t, podtest.Script{Fate: podtest.Runs, StopAfter: time.Hour})
		for _, name := range []string{"up", "down", "confirmed"} {
			pod := newPod(name)
			pod.Spec.TerminationGracePeriodSeconds = ptr.To[int64](0)
			f.create(pod)
		}
		stillRunning := func(after time.Duration) (names []string) {
			pass(after)
			for _, pod := range f.StillRunning() {
				names = append(names, pod.Name)
			}
			return names
		}
		assert.Empty(t, stillRunning(0))
		require.NoError(t, f.SetNodeDown("node-2", true))
		f.delete("up")
		f.delete("down")
		require.NoError(t, f.pods.Delete(t.Context(), "confirmed", *metav1.NewDeleteOptions(1)))
		assert.Equal(t, "gone", shape(f.after(0, "up")))
		assert.Equal(t, "Running deleting ready main=running", shape(f.after(time.Second, "confirmed")))
		assert.Equal(t, []string{"down", "up"}, stillRunning(0))
		assert.Equal(t, "gone", shape(f.after(time.Second, "confirmed")))
		assert.Equal(t, []string{"down"}, stillRunning(0))
		assert.Equal(t, []string{"down"}, stillRunning(time.Hour))
		require.NoError(t, f.SetNodeDown("node-2", false))
		assert.Equal(t, []string{"down"}, stillRunning(time.Second))
		assert.Empty(t, stillRunning(time.Second))
	})
}

func TestNodeClockShiftsOnlyWhatItsKubeletWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pod, began := running(t, podtest.Script{Fate: podtest.Runs}), newPod("p"), time.Now()
		require.ErrorContains(t, f.SetNodeClock("other", time.Hour), `no node "other"`)
		require.NoError(t, f.SetNodeClock("node-1", -time.Hour))
		pod.Spec.ActiveDeadlineSeconds = ptr.To[int64](60)
		f.create(pod)
		assert.Equal(t, "Running ready main=running", shape(f.after(59*time.Second, "p")))
		pod = f.after(time.Second, "p")
		events, err := f.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Zero(t, pod.CreationTimestamp.Sub(began))
		assert.Equal(t, -time.Hour, pod.Status.StartTime.Sub(began))
		assert.Equal(t, -59*time.Minute, pod.Status.ContainerStatuses[0].State.Terminated.FinishedAt.Sub(began))
		assert.Equal(t, -59*time.Minute, events.Items[0].LastTimestamp.Sub(began))
	})
}

func TestGatedPodCountsInTheQuota(t *testing.T) {
	f, pod := newFixture(t, podtest.Options{}), newPod("gated")
	f.SetQuota(namespace, 1)
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/queue"}}
	f.create(pod)
	_, err := f.pods.Create(t.Context(), newPod("p"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.ErrorContains(t, err, "exceeded quota")
	f.delete("gated")
	require.NoError(t, f.tryCreate("p"))
}
