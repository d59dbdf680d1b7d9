package podtest

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// killDelay is how long after the end of a grace period the kill comes.
const killDelay = time.Second

// cause is why a kubelet ends a pod of its own accord. It is zero for any other end.
type cause struct {
	reason, message string
	disruption      bool
}

// stop ends the containers of a deleted or evicted pod, or says when that is due.
func (k *kubelet) stop(t *task, now time.Time) (next time.Time) {
	if t.stopFrom.IsZero() {
		t.stopFrom = now
		if t.script.StopAfter > 0 {
			k.giveUpStarting(t)
		}
	}
	// The grace period counts from when the kubelet hears of it, not from the delete.
	s, from, grace := t.script, t.stopFrom, *t.pod.Spec.TerminationGracePeriodSeconds
	if t.pod.DeletionTimestamp != nil {
		from, grace = t.deletionSeenAt, ptr.Deref(t.pod.DeletionGracePeriodSeconds, 0)
	}
	at, code := t.stopFrom.Add(s.StopAfter), s.StopCode
	switch killAt := from.Add(time.Duration(grace)*time.Second + killDelay); {
	case s.StopAfter == 0 && t.eviction.disruption:
		code = exitKilled
	case s.StopAfter > 0 && killAt.Before(at):
		at, code = killAt, exitKilled
	}
	if now.Before(at) {
		return at
	}
	k.end(t, code, t.eviction)
	return next
}

// giveUpStarting drops what a kubelet forgets once it stops a pod: why a container
// could not start, and that it would be tried again.
func (k *kubelet) giveUpStarting(t *task) {
	if fate := t.script.Fate; fate != Waits && fate != CrashLoops || !hasStatuses(t.pod) {
		return
	}
	t.fateAt = time.Time{}
	k.report(t, func(d draft) {
		for c := range podstate.Statuses(d.Pod) {
			switch {
			case !isWaiting(*c):
			case c.LastTerminationState.Terminated != nil:
				c.State, c.LastTerminationState = c.LastTerminationState, corev1.ContainerState{}
				t.crashed = true
			default:
				c.State = notCreated(d.Pod)
			}
		}
	})
}

// end writes the final phase, and gives code to the containers that have yet to
// exit. A kubelet that stops containers itself reports nothing until all have stopped.
func (k *kubelet) end(t *task, code int32, why cause) {
	t.crashed = false
	k.report(t, func(d draft) {
		if !hasStatuses(d.Pod) {
			d.createContainers()
		}
		if t.exitedAt.IsZero() || !isFinal(phaseOf(d.Pod, false)) {
			d.terminateAll(code, "")
		}
		if !finished(d.Pod) {
			d.setFinalPhase(phaseOf(d.Pod, false), why)
		}
	})
}

func (d draft) setFinalPhase(phase corev1.PodPhase, why cause) {
	// A kubelet keeps its reason only if the exit codes agree that the pod has failed.
	if d.Status.Phase = phase; phase == corev1.PodFailed {
		d.Status.Reason, d.Status.Message = why.reason, why.message
	}
	if why.disruption {
		d.setCondition(corev1.DisruptionTarget, true, corev1.PodReasonTerminationByKubelet, why.message)
	}
}

// loseContainers fails a pod whose containers are removed before their exit is
// read, so that the kubelet at first takes them for new ones.
func (k *kubelet) loseContainers(t *task, at time.Time, why cause) {
	k.report(t, func(d draft) {
		d.setFinalPhase(corev1.PodFailed, why)
		for c := range podstate.Statuses(d.Pod) {
			if isRunning(*c) {
				c.State = notCreated(d.Pod)
				c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
					ExitCode: exitKilled, Reason: reasonStatusUnknown,
					Message: "The container could not be located when the pod was deleted.  The container used to be Running",
				}
				c.Ready, c.Started = false, ptr.To(false)
				c.RestartCount++
			}
		}
	})
	t.exitedAt, t.lag = at, t.script.lag()
}

// finish takes a pod from its containers' exit to its last status, and says when
// the next write is due. Sidecars stop half way.
func (k *kubelet) finish(t *task, now time.Time) (next time.Time) {
	if t.exitedAt.IsZero() {
		return next
	}
	if slices.ContainsFunc(t.pod.Status.InitContainerStatuses, isRunning) {
		if at := t.exitedAt.Add(t.lag / 2); now.Before(at) {
			return at
		}
		k.report(t, func(d draft) {
			for i := range d.Status.InitContainerStatuses {
				if c := &d.Status.InitContainerStatuses[i]; isRunning(*c) {
					d.terminate(c, cmp.Or(t.script.StopCode, exitTerminated), "", "")
				}
			}
		})
	}
	if at := t.exitedAt.Add(t.lag); now.Before(at) {
		return at
	}
	k.end(t, exitKilled, t.eviction)
	t.exitedAt = time.Time{}
	return next
}
