package podtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	exitKilled     = 137 // SIGKILL
	exitTerminated = 143 // SIGTERM

	firstCrashBackoff = 10 * time.Second
	maxCrashBackoff   = 5 * time.Minute
)

// step does all that is due for one pod, and plans its next step.
func (k *kubelet) step(t *task) error {
	next, err := k.advance(t, time.Now())
	if t.pod != nil {
		k.plan(t, next)
	}
	return err
}

func (k *kubelet) advance(t *task, now time.Time) (next time.Time, err error) {
	if t.script.Fate == Manual {
		return next, nil
	}
	if t.pod.Spec.NodeName == "" && t.pod.DeletionTimestamp == nil && !finished(t.pod) {
		k.schedule(t)
	}
	if t.pod.Spec.NodeName == "" {
		return next, nil
	}
	if t.lostAt.IsZero() && k.down[t.pod.Spec.NodeName] {
		t.lostAt = now
	}
	if t.lostAt.IsZero() && !finished(t.pod) {
		if next, err = k.live(t, now); err != nil || t.pod == nil {
			return next, err
		}
	}
	switch {
	case !t.lostAt.IsZero():
		return k.stepLost(t, now)
	case t.pod.DeletionTimestamp == nil || t.script.WillNotStop:
		return next, nil
	}
	stopAt, err := k.stop(t, now)
	return earliest(next, stopAt), err
}

// live plays the script of an unfinished pod on a working node.
func (k *kubelet) live(t *task, now time.Time) (next time.Time, err error) {
	// A kubelet does not start a pod that is already being deleted.
	if !t.started && (t.pod.DeletionTimestamp == nil || t.pod.Status.StartTime != nil) {
		t.started = true
		k.start(t, now)
	}
	for !t.fateAt.IsZero() && !now.Before(t.fateAt) {
		t.fateAt = time.Time{}
		if err := k.meetFate(t, now); err != nil || t.pod == nil {
			return next, err
		}
	}
	if finished(t.pod) {
		return next, nil
	}
	if seconds, start := t.pod.Spec.ActiveDeadlineSeconds, t.pod.Status.StartTime; seconds != nil && start != nil && t.lostAt.IsZero() {
		if next = start.Add(time.Duration(*seconds) * time.Second); !now.Before(next) {
			k.kill(t, "DeadlineExceeded", "Pod was active on the node longer than the specified deadline", false)
			return time.Time{}, nil
		}
	}
	return earliest(next, t.fateAt), nil
}

func (k *kubelet) start(t *task, now time.Time) {
	s := t.script
	switch s.Fate {
	case Unreported:
		return
	case Rejected:
		k.kill(t, cmp.Or(s.Reason, "OutOfcpu"), cmp.Or(s.Message, "Pod was rejected: Node didn't have enough resource: cpu"), false)
		return
	}
	if !hasStatuses(t.pod) {
		k.report(t, createContainers)
	}
	if s.Fate == Waits {
		k.wait(t)
		return
	}
	if t.pod.Status.Phase != corev1.PodRunning || slices.ContainsFunc(t.pod.Status.ContainerStatuses, isWaiting) {
		k.report(t, func(pod *corev1.Pod) { startContainers(pod, s.Container, nil) })
	}
	if s.Fate != Runs {
		t.fateAt = now.Add(s.After)
	}
}

func (k *kubelet) wait(t *task) {
	s := t.script
	waiting := corev1.ContainerStateWaiting{Reason: cmp.Or(s.Reason, "ImagePullBackOff"), Message: s.Message}
	if s.Reason == "" && s.Message == "" {
		image := targets(t.pod, s.Container)[0].Image
		waiting.Message = fmt.Sprintf("Back-off pulling image %q: ErrImagePull: failed to resolve reference %[1]q: not found", image)
	}
	k.report(t, func(pod *corev1.Pod) { startContainers(pod, s.Container, &waiting) })
	if waiting.Message != "" {
		k.warn(t, byKubelet, "Failed", waiting.Message)
	}
}

func (k *kubelet) meetFate(t *task, now time.Time) error {
	s := t.script
	if !hasStatuses(t.pod) { // A client has overwritten them.
		k.report(t, func(pod *corev1.Pod) {
			createContainers(pod)
			startContainers(pod, s.Container, nil)
		})
	}
	switch s.Fate {
	case Exits:
		k.report(t, func(pod *corev1.Pod) {
			for _, c := range targets(pod, s.Container) {
				terminate(c, s.ExitCode, s.Reason, s.Message)
			}
			startContainers(pod, "", nil) // whatever an init container held back
		})
	case CrashLoops:
		t.fateAt = now.Add(k.crashOrRestart(t))
	case Preempted:
		message := cmp.Or(s.Message, "default-scheduler: preempting to accommodate a higher priority pod")
		return k.cluster.disrupt(byScheduler, t.pod, cmp.Or(s.Reason, corev1.PodReasonPreemptionByScheduler), message, nil)
	case Evicted:
		k.kill(t, cmp.Or(s.Reason, "Evicted"), cmp.Or(s.Message, "The node was low on resource: memory."), true)
	case Killed:
		k.kill(t, cmp.Or(s.Reason, "Evicted"), cmp.Or(s.Message, "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi."), false)
	case NodeLost:
		t.lostAt = now
	}
	return nil
}

// crashOrRestart takes a crash loop half a turn further, and says how long that lasts.
func (k *kubelet) crashOrRestart(t *task) time.Duration {
	s := t.script
	first := targets(t.pod, s.Container)[0]
	if isWaiting(*first) {
		k.report(t, func(pod *corev1.Pod) {
			for _, c := range targets(pod, s.Container) {
				run(c)
			}
		})
		return s.After
	}
	backoff := min(firstCrashBackoff<<min(first.RestartCount, 5), maxCrashBackoff)
	k.report(t, func(pod *corev1.Pod) {
		for _, c := range targets(pod, s.Container) {
			terminate(c, cmp.Or(s.ExitCode, 1), s.Reason, s.Message)
			c.LastTerminationState = c.State
			c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{
				Reason:  "CrashLoopBackOff",
				Message: fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)", backoff, c.Name, pod.Name, pod.Namespace, pod.UID),
			}}
		}
	})
	if first.RestartCount == 0 {
		k.warn(t, byKubelet, "BackOff", "Back-off restarting failed container "+first.Name)
	}
	return backoff
}

// kill fails a pod with a reason of its own.
func (k *kubelet) kill(t *task, reason, message string, disruption bool) {
	k.cluster.edit(byKubelet, t.pod, func(pod *corev1.Pod) {
		if pod.Status.StartTime == nil {
			pod.Status = corev1.PodStatus{StartTime: ptr.To(stamp(time.Now()))}
		} else {
			terminateAll(pod, exitKilled)
			summarize(pod)
		}
		pod.Status.Phase, pod.Status.Reason, pod.Status.Message = corev1.PodFailed, reason, message
		if disruption {
			setCondition(pod, corev1.DisruptionTarget, true, corev1.PodReasonTerminationByKubelet, message)
		}
	})
	k.warn(t, byKubelet, reason, message)
}

// stop ends a deleted pod's containers when they are due, and then confirms the deletion.
func (k *kubelet) stop(t *task, now time.Time) (next time.Time, err error) {
	if !finished(t.pod) {
		if t.stopFrom.IsZero() {
			t.stopFrom = now
		}
		at, code := t.stopFrom.Add(t.script.StopAfter), t.script.StopCode
		if deadline := t.pod.DeletionTimestamp.Time; t.script.StopAfter > 0 && deadline.Before(at) {
			at, code = deadline, exitKilled
		}
		if now.Before(at) {
			return at, nil
		}
		k.report(t, func(pod *corev1.Pod) {
			if !hasStatuses(pod) {
				createContainers(pod)
			}
			terminateAll(pod, code)
		})
	}
	return next, k.cluster.pods.delete(byKubelet, t.pod.Namespace, t.pod.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)})
}

// report commits a change to the containers' states, with the phase and
// conditions that follow from it.
func (k *kubelet) report(t *task, change func(*corev1.Pod)) {
	k.cluster.edit(byKubelet, t.pod, func(pod *corev1.Pod) {
		change(pod)
		summarize(pod)
	})
}

// warn records a Warning event, which lasts as long as the pod.
func (k *kubelet) warn(t *task, source, reason, message string) {
	pod, now := t.pod, stamp(time.Now())
	event, err := k.cluster.events.create(write{client: source, namespace: pod.Namespace}, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%016x", pod.UID, k.cluster.version)},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: source},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err == nil { // Events are best effort, here as in a cluster.
		t.events = append(t.events, event.Name)
	}
}

// earliest returns the earlier of two times, where zero is never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
