package podtest

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// killDelay is how long after the end of a grace period the kill comes.
const killDelay = time.Second

// ending is what a kubelet knows of a pod's end and has yet to report. It holds
// the phase, the reason and DisruptionTarget back until every container has stopped.
type ending struct {
	exitedAt        time.Time // zero until the containers have exited for good
	lag             time.Duration
	reason, message string // if the kubelet has ended the pod
	disruption      bool
}

// stop ends the containers of a deleted or evicted pod, or says when that is due.
func (k *kubelet) stop(t *task, now time.Time) (next time.Time) {
	if t.stopFrom.IsZero() {
		t.stopFrom = now
	}
	s, deadline := t.script, t.stopFrom.Add(time.Duration(*t.pod.Spec.TerminationGracePeriodSeconds)*time.Second)
	if t.pod.DeletionTimestamp != nil {
		deadline = t.pod.DeletionTimestamp.Time
	}
	at, code := t.stopFrom.Add(s.StopAfter), s.StopCode
	switch killAt := deadline.Add(killDelay); {
	case s.StopAfter == 0 && t.ending.disruption:
		code = exitKilled
	case s.StopAfter > 0 && killAt.Before(at):
		at, code = killAt, exitKilled
	}
	if now.Before(at) {
		return at
	}
	k.terminateAll(t, code, "")
	t.ending.exitedAt, t.ending.lag = at, s.Lag
	return next
}

// kill fails a pod with a reason of its own.
func (k *kubelet) kill(t *task, at time.Time, reason, message string) {
	k.warn(t, byKubelet, reason, message)
	k.terminateAll(t, exitKilled, "")
	t.ending = ending{exitedAt: at, lag: t.script.Lag, reason: reason, message: message}
}

func (k *kubelet) terminateAll(t *task, code int32, reason string) {
	t.crashed = false
	k.report(t, func(d draft) {
		if !hasStatuses(d.Pod) {
			d.createContainers()
		}
		d.terminateAll(code, reason)
	})
}

// evictForStorage fails a pod whose containers are removed before their exit is
// read, so that the kubelet at first takes them for new ones.
func (k *kubelet) evictForStorage(t *task, at time.Time, message string) {
	k.warn(t, byKubelet, reasonEvicted, message)
	k.report(t, func(d draft) {
		d.Status.Phase, d.Status.Reason, d.Status.Message = corev1.PodFailed, reasonEvicted, message
		for _, list := range [][]corev1.ContainerStatus{d.Status.InitContainerStatuses, d.Status.ContainerStatuses} {
			for i := range list {
				if c := &list[i]; isRunning(*c) {
					c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reasonCreating}}
					c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
						ExitCode: exitKilled, Reason: reasonStatusUnknown,
						Message: "The container could not be located when the pod was deleted.  The container used to be Running",
					}
					c.Ready, c.Started = false, ptr.To(false)
					c.RestartCount++
				}
			}
		}
	})
	t.ending = ending{exitedAt: at, lag: t.script.lag()}
}

// finish takes a pod from its containers' exit to its last status, and says when
// the next write is due. Sidecars stop half way.
func (k *kubelet) finish(t *task, now time.Time) (next time.Time) {
	end := t.ending
	if end.exitedAt.IsZero() {
		return next
	}
	if slices.ContainsFunc(t.pod.Status.InitContainerStatuses, isRunning) {
		if at := end.exitedAt.Add(end.lag / 2); now.Before(at) {
			return at
		}
		k.report(t, func(d draft) {
			for i := range d.Status.InitContainerStatuses {
				if c := &d.Status.InitContainerStatuses[i]; isRunning(*c) {
					d.terminate(c, exitTerminated, "", "")
				}
			}
		})
	}
	if at := end.exitedAt.Add(end.lag); now.Before(at) {
		return at
	}
	t.ending = ending{}
	k.report(t, func(d draft) {
		if !hasStatuses(d.Pod) { // A client has overwritten them.
			d.createContainers()
		}
		if !isFinal(phaseOf(d.Pod, false)) {
			d.terminateAll(exitKilled, "")
		}
		if finished(d.Pod) {
			return
		}
		// A kubelet keeps its reason only if the exit codes agree that the pod has failed.
		if d.Status.Phase = phaseOf(d.Pod, false); d.Status.Phase == corev1.PodFailed {
			d.Status.Reason, d.Status.Message = end.reason, end.message
		}
		if end.disruption {
			d.setCondition(corev1.DisruptionTarget, true, corev1.PodReasonTerminationByKubelet, end.message)
		}
	})
	return next
}
