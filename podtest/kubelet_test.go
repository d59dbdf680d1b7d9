package podtest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/podtest"
)

// lag is the default of Script.Lag.
const lag = 250 * time.Millisecond

// shape sums up a pod's status in one line.
func shape(pod *corev1.Pod) string {
	if pod == nil {
		return "gone"
	}
	parts := []string{string(pod.Status.Phase), pod.Status.Reason}
	if pod.DeletionTimestamp != nil {
		parts = append(parts, "deleting")
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			parts = append(parts, "ready")
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled || c.Type == corev1.DisruptionTarget {
			parts = append(parts, c.Reason)
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		state := "running"
		if c.State.Waiting != nil {
			state = c.State.Waiting.Reason
		} else if end := c.State.Terminated; end != nil {
			state = fmt.Sprintf("%s/%d", end.Reason, end.ExitCode)
		}
		parts = append(parts, c.Name+"="+state)
	}
	return words(parts...)
}

// words joins the parts that are not empty.
func words(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func withProxy(spec *corev1.PodSpec) {
	spec.Containers = append(spec.Containers, corev1.Container{Name: "proxy", Image: "proxy"})
}

func withInit(spec *corev1.PodSpec) {
	spec.InitContainers = []corev1.Container{{Name: "init", Image: "setup"}}
}

func withSidecar(spec *corev1.PodSpec) {
	spec.InitContainers = []corev1.Container{{Name: "side", Image: "proxy", RestartPolicy: ptr.To(corev1.ContainerRestartPolicyAlways)}}
}

func TestScriptsProduceTheirShapes(t *testing.T) {
	type script = podtest.Script
	const minute, up = time.Minute, "Running ready main=running"
	for name, tc := range map[string]struct {
		script        script
		spec          func(*corev1.PodSpec)
		before, after string // one minute and its lag; an empty after is the same as before
		event         string
	}{
		"success":        {script: script{After: minute}, before: up, after: "Succeeded main=Completed/0"},
		"failure":        {script: script{After: minute, ExitCode: 3}, before: up, after: "Failed main=Error/3"},
		"out of memory":  {script: script{After: minute, ExitCode: 137, Reason: "OOMKilled"}, before: up, after: "Failed main=OOMKilled/137"},
		"forever":        {script: script{Fate: podtest.Runs}, before: up},
		"manual":         {script: script{Fate: podtest.Manual}, before: "Pending"},
		"silent kubelet": {script: script{Fate: podtest.Unreported}, before: "Pending"},
		"unschedulable":  {script: script{Fate: podtest.Unschedulable}, before: "Pending Unschedulable", event: "FailedScheduling"},
		"rejected":       {script: script{Fate: podtest.Rejected}, before: "Failed OutOfcpu", event: "OutOfcpu"},
		"missing image":  {script: script{Fate: podtest.Waits}, before: "Pending main=ImagePullBackOff", event: "Failed"},
		"any waiting reason": {
			script: script{Fate: podtest.Waits, Reason: "ContainerCreating"}, before: "Pending main=ContainerCreating",
		},
		"crash loop": {
			script: script{Fate: podtest.CrashLoops, After: minute}, before: up, after: "Running main=CrashLoopBackOff", event: "BackOff",
		},
		"preempted": {
			script: script{Fate: podtest.Preempted, After: minute, StopAfter: time.Second},
			before: up, after: "Running deleting ready PreemptionByScheduler main=running",
		},
		"preempted and quick to stop": {script: script{Fate: podtest.Preempted, After: minute}, before: up, after: "gone"},
		"evicted": {
			script: script{Fate: podtest.Evicted, After: minute}, before: up, after: "Failed Evicted TerminationByKubelet main=Error/137", event: "Evicted",
		},
		"own storage limit": {
			script: script{Fate: podtest.Killed, After: minute}, before: up, after: "Failed Evicted main=ContainerStatusUnknown/137", event: "Evicted",
		},
		"own deadline": {
			script: script{Fate: podtest.Runs}, spec: func(s *corev1.PodSpec) { s.ActiveDeadlineSeconds = ptr.To[int64](60) },
			before: up, after: "Failed DeadlineExceeded main=Error/137", event: "DeadlineExceeded",
		},
		"node lost": {
			script: script{Fate: podtest.NodeLost, After: 10 * time.Second}, before: up, after: "Running main=running", event: "NodeNotReady",
		},
		"exit beside a proxy": {
			script: script{After: minute, Container: "main"}, spec: withProxy,
			before: up + " proxy=running", after: "Running main=Completed/0 proxy=running",
		},
		"exit beside a native sidecar": {
			script: script{After: minute}, spec: withSidecar,
			before: "Running ready side=running main=running", after: "Succeeded side=Error/143 main=Completed/0",
		},
		"sidecar that never starts": {
			script: script{Fate: podtest.Waits, Container: "side", Reason: "InvalidImageName"}, spec: withSidecar,
			before: "Pending side=InvalidImageName main=PodInitializing",
		},
		"slow init container": {
			script: script{After: minute, Container: "init"}, spec: withInit,
			before: "Pending init=running main=PodInitializing", after: "Running ready init=Completed/0 main=running",
		},
		"failing init container": {
			script: script{After: minute, Container: "init", ExitCode: 1}, spec: withInit,
			before: "Pending init=running main=PodInitializing", after: "Failed init=Error/1 main=PodInitializing",
		},
	} {
		bubble(t, name, func(t *testing.T) {
			f, pod := running(t, tc.script), newPod("p")
			if tc.spec != nil {
				tc.spec(&pod.Spec)
			}
			pod = f.create(pod)
			assert.Equal(t, tc.before, shape(f.after(minute-time.Millisecond, "p")))
			if tc.after == "" {
				tc.after = tc.before
			}
			assert.Equal(t, tc.after, shape(f.after(time.Millisecond+lag, "p")))

			events, err := f.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(pod.UID)})
			require.NoError(t, err)
			var reasons []string
			for _, event := range events.Items {
				reasons = append(reasons, event.Reason)
			}
			assert.Equal(t, tc.event, strings.Join(reasons, ","))
		})
	}
}

func TestDeletedPodStopsAsScripted(t *testing.T) {
	for name, tc := range map[string]struct {
		script podtest.Script
		takes  time.Duration
		last   string
	}{
		"in time":        {podtest.Script{Fate: podtest.Runs, StopAfter: 5 * time.Second, StopCode: 143}, 5 * time.Second, "Failed deleting main=Error/143"},
		"with success":   {podtest.Script{Fate: podtest.Runs, StopAfter: time.Second}, time.Second, "Succeeded deleting main=Completed/0"},
		"too slowly":     {podtest.Script{Fate: podtest.Runs, StopAfter: time.Hour}, 31 * time.Second, "Failed deleting main=Error/137"},
		"by itself":      {podtest.Script{After: 2 * time.Second, ExitCode: 7, StopAfter: time.Hour}, 2*time.Second + lag, "Failed deleting main=Error/7"},
		"before it runs": {podtest.Script{Fate: podtest.Waits, StopAfter: time.Second}, time.Second, "Failed deleting main=ContainerStatusUnknown/137"},
	} {
		bubble(t, name, func(t *testing.T) {
			var last *corev1.Pod
			f := newFixture(t, podtest.Options{Observe: func(c podtest.Change) {
				if pod, ok := c.Old.(*corev1.Pod); ok {
					last = pod
				}
			}})
			f.create(newPod("p"))
			require.NoError(t, f.Play(namespace, "p", tc.script))
			f.run()
			f.delete("p")
			assert.NotNil(t, f.after(tc.takes-time.Millisecond, "p"))
			assert.Nil(t, f.after(time.Millisecond, "p"))
			assert.Equal(t, tc.last, shape(last))
		})
	}
}

func TestPodThatWillNotStopNeedsForce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := running(t, podtest.Script{Fate: podtest.Runs, WillNotStop: true})
		f.create(newPod("p"))
		pass(0)
		f.delete("p")
		assert.Equal(t, "Running deleting ready main=running", shape(f.after(time.Hour, "p")))
		require.NoError(t, f.pods.Delete(t.Context(), "p", *metav1.NewDeleteOptions(0)))
		assert.Nil(t, f.after(0, "p"))
	})
}

func TestFinalizerKeepsAStoppedPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pod := running(t, podtest.Script{Fate: podtest.Runs, StopCode: 143}), newPod("p")
		pod.Finalizers = []string{"example.com/hold"}
		f.create(pod)
		pass(0)
		f.delete("p")
		assert.Equal(t, "Failed deleting main=Error/143", shape(f.after(time.Hour, "p")))
		_, err := f.pods.Patch(t.Context(), "p", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		require.NoError(t, err)
		assert.Nil(t, f.after(0, "p"))
	})
}

func TestCrashLoopBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := running(t, podtest.Script{Fate: podtest.CrashLoops, ExitCode: 2})
		f.create(newPod("p"))
		for restarts, seconds := range []time.Duration{10, 20, 40, 80, 160, 300, 300} {
			status := f.after(seconds*time.Second-time.Millisecond, "p").Status.ContainerStatuses[0]
			assert.EqualValues(t, restarts, status.RestartCount)
			assert.EqualValues(t, 2, status.LastTerminationState.Terminated.ExitCode)
			pass(time.Millisecond)
		}
	})
}

func TestGatedPodStartsWhenTheGateIsLifted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pod := running(t, podtest.Script{After: time.Minute}), newPod("p")
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/queue"}}
		f.create(pod)
		pod = f.after(time.Hour, "p")
		assert.Equal(t, "Pending SchedulingGated", shape(pod))
		pod.Spec.SchedulingGates = nil
		_, err := f.pods.Update(t.Context(), pod, metav1.UpdateOptions{})
		require.NoError(t, err)
		assert.Equal(t, "Running ready main=running", shape(f.after(59*time.Second, "p")))
	})
}

func TestDownNodeFreezesItsPodsUntilItIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := running(t, podtest.Script{After: time.Minute})
		f.create(newPod("lost"))
		f.create(newPod("peer"))
		pass(0)
		require.NoError(t, f.SetNodeDown("node-1", true))
		for i, node := range []string{"node-3", "node-2", "node-3"} {
			assert.Equal(t, node, f.after(0, f.create(newPod(fmt.Sprint("new-", i))).Name).Spec.NodeName)
		}

		assert.Equal(t, "Running ready main=running", shape(f.after(49*time.Second, "lost")))
		assert.Equal(t, "Running main=running", shape(f.after(300*time.Second, "lost")))
		assert.Equal(t, "Running deleting DeletionByTaintManager main=running", shape(f.after(time.Second, "lost")))
		assert.Equal(t, "Succeeded main=Completed/0", shape(f.after(0, "peer")))
		assert.NotNil(t, f.after(time.Hour, "lost"))
		require.NoError(t, f.SetNodeDown("node-1", false))
		assert.Nil(t, f.after(0, "lost"))
	})
}

func TestPodsWaitWhileEveryNodeIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{Nodes: []string{"only"}})
		f.run()
		require.ErrorContains(t, f.SetNodeDown("other", true), `no node "other"`)
		require.NoError(t, f.SetNodeDown("only", true))
		f.create(newPod("p"))
		assert.Equal(t, "Pending Unschedulable", shape(f.after(time.Hour, "p")))
		require.NoError(t, f.SetNodeDown("only", false))
		assert.Equal(t, "Succeeded main=Completed/0", shape(f.after(time.Second, "p")))
	})
}

func TestPlayActsAtOnceWithoutRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{})
		f.create(newPod("p"))
		pass(1500 * time.Millisecond)
		for _, step := range []struct {
			fate podtest.Fate
			want string
		}{
			{podtest.Unschedulable, "Pending Unschedulable"},
			{podtest.Waits, "Pending main=ImagePullBackOff"},
			{podtest.Runs, "Running ready main=running"},
			{podtest.Exits, "Succeeded main=Completed/0"},
			{podtest.Evicted, "Succeeded main=Completed/0"},
		} {
			require.NoError(t, f.Play(namespace, "p", podtest.Script{Fate: step.fate}))
			assert.Equal(t, step.want, shape(f.after(0, "p")))
		}
		pod := f.after(0, "p")
		assert.Equal(t, time.Second, pod.Status.ContainerStatuses[0].State.Terminated.FinishedAt.Sub(pod.CreationTimestamp.Time))
	})
}

func TestNodeThatIsBackCatchesUpWithoutRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{})
		f.create(newPod("p"))
		require.NoError(t, f.Play(namespace, "p", podtest.Script{Fate: podtest.CrashLoops}))
		require.NoError(t, f.SetNodeDown("node-1", true))
		pass(time.Minute)
		require.NoError(t, f.SetNodeDown("node-1", false))
		assert.Equal(t, "Running main=CrashLoopBackOff", shape(f.after(0, "p")))
	})
}

func TestFateSurvivesAnOverwrittenStatus(t *testing.T) {
	for want, script := range map[string]podtest.Script{
		"Failed main=Error/3":                            {After: time.Minute, ExitCode: 3},
		"Failed Evicted main=ContainerStatusUnknown/137": {After: time.Minute, Fate: podtest.Killed},
		"Running main=CrashLoopBackOff":                  {After: time.Minute, Fate: podtest.CrashLoops},
	} {
		bubble(t, want, func(t *testing.T) {
			f := running(t, script)
			f.create(newPod("p"))
			pod := f.after(0, "p")
			pod.Status = corev1.PodStatus{Phase: corev1.PodRunning}
			_, err := f.pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
			require.NoError(t, err)
			assert.Equal(t, want, shape(f.after(time.Minute+lag, "p")))
		})
	}
}

func TestInvalidScriptIsRefused(t *testing.T) {
	f := newFixture(t, podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { return podtest.Script{Container: "typo"} }})
	f.create(newPod("p"))
	require.EqualError(t, f.Run(t.Context()), `podtest: script for pod default/p: the pod has no container "typo"`)
	require.NoError(t, f.Play(namespace, "p", podtest.Script{Fate: podtest.Runs}))
	for cause, script := range map[string]podtest.Script{
		"unknown fate":     {Fate: 99},
		"negative":         {After: -1},
		"is negative":      {Lag: -1},
		"has a node":       {Fate: podtest.Unschedulable},
		"already accepted": {Fate: podtest.Rejected},
	} {
		require.ErrorContains(t, f.Play(namespace, "p", script), cause)
	}
	assert.True(t, apierrors.IsNotFound(f.Play(namespace, "other", podtest.Script{})))
}

func TestSecondRunIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := running(t, podtest.Script{})
		pass(0)
		require.ErrorContains(t, f.Run(t.Context()), "already running")
	})
}
