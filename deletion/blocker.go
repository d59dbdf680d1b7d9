package deletion

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Condition is the state that a Deleter waits for each pod to reach.
type Condition int

const (
	// Gone is met when the pod with that UID no longer exists on the API server.
	Gone Condition = iota
	// Stopped is also met by a pod that is being deleted and has either finished or was never
	// bound to a node. Use it where another controller, such as Kueue, keeps its finalizer on a
	// pod until it sees the replacement.
	Stopped
)

// A Reason says why a pod remains.
type Reason string

const (
	// ReasonNotTerminating means that no delete had reached the pod when it was last seen.
	ReasonNotTerminating Reason = "NotTerminating"
	// ReasonDeleteFailed means that the latest delete failed; see [Blocker.Err].
	ReasonDeleteFailed Reason = "DeleteFailed"
	// ReasonGracePeriod means that the pod still has time to stop.
	ReasonGracePeriod Reason = "GracePeriod"
	// ReasonOverdue means that the pod is past its deletionTimestamp, and its kubelet
	// has not confirmed that it has stopped.
	ReasonOverdue Reason = "Overdue"
	// ReasonFinalizers means that only finalizers hold the pod. Force does not help.
	ReasonFinalizers Reason = "Finalizers"
)

// A Blocker is a pod that remains, and why.
type Blocker struct {
	// Pod is the pod as last seen. It is shared: do not change it.
	Pod    *corev1.Pod
	Reason Reason
	// Finalizers are those of a terminating pod, whatever the Reason.
	Finalizers []string
	// Due reports that a delete or a forced delete would be sent now, ignoring Options.Marker.
	Due bool
	// Err is set with ReasonDeleteFailed.
	Err error
}

// blocker says why a pod does not meet the condition yet.
func (d *Deleter) blocker(pod *corev1.Pod, now time.Time) Blocker {
	b := d.policy.Blocker(pod, now)
	return Blocker{Pod: pod, Reason: Reason(b.Reason), Finalizers: b.Finalizers, Due: b.Due}
}

// nextChange returns the first time after now at which time alone changes the pod's blocker, or
// limit if that is sooner.
func (d *Deleter) nextChange(pod *corev1.Pod, now, limit time.Time) time.Time {
	if at := d.policy.NextChange(pod, now); !at.IsZero() && at.Before(limit) {
		return at
	}
	return limit
}
