package deletion

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/podstate"
)

// A Condition is what a pod is waited for.
type Condition int

const (
	// Gone is met when the pod with that UID no longer exists on the API server.
	Gone Condition = iota
	// Stopped is also met by a pod that is being deleted and has either finished or was never
	// bound to a node. Use it where another controller, such as Kueue, keeps its finalizer on a
	// pod until it sees the replacement.
	Stopped
)

// metBy reports whether a pod that still exists meets the condition. Once true it stays true:
// the server does not bind a terminating pod, and a kubelet does not restart a finished one.
func (c Condition) metBy(pod *corev1.Pod) bool {
	finished := podstate.Finished(pod)
	return c == Stopped && pod.DeletionTimestamp != nil && (finished || pod.Spec.NodeName == "")
}

// A Reason says why a pod remains.
type Reason string

const (
	// ReasonNotTerminating means that no delete had reached the pod when it was last seen.
	ReasonNotTerminating Reason = "NotTerminating"
	// ReasonDeleteFailed means that the latest delete failed; see [Blocker.Err].
	ReasonDeleteFailed Reason = "DeleteFailed"
	// ReasonGracePeriod means that the pod still has time to stop.
	ReasonGracePeriod Reason = "GracePeriod"
	// ReasonOverdue means that the pod is past its deletionTimestamp, and its kubelet has not let it go.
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

// interruptedAfter is how long a released pod may linger before it is deleted again. The server
// removes a pod in two writes, and nothing else makes the second if it stops between them.
const interruptedAfter = time.Minute

// released reports whether nothing holds a terminating pod, so that the next write removes it.
func released(pod *corev1.Pod) bool {
	return graceWaived(pod) && len(pod.Finalizers) == 0
}

func graceWaived(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && ptr.Deref(pod.DeletionGracePeriodSeconds, -1) == 0
}

// needsForce reports whether the next delete of pod, whenever it is due, is a forced one.
func needsForce(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && !graceWaived(pod)
}

// secondDeleteAt returns when a terminating pod is due another delete, if ever.
func (d *Deleter) secondDeleteAt(pod *corev1.Pod) (time.Time, bool) {
	switch {
	case released(pod):
		return pod.DeletionTimestamp.Add(interruptedAfter), true
	case needsForce(pod) && d.opts.ForceAfter != nil:
		return pod.DeletionTimestamp.Add(*d.opts.ForceAfter), true
	}
	return time.Time{}, false
}

// blocker judges a pod that does not meet the condition.
func (d *Deleter) blocker(pod *corev1.Pod, now time.Time) Blocker {
	if pod.DeletionTimestamp == nil {
		return Blocker{Pod: pod, Reason: ReasonNotTerminating, Due: true}
	}
	at, ok := d.secondDeleteAt(pod)
	b := Blocker{Pod: pod, Reason: ReasonOverdue, Finalizers: pod.Finalizers, Due: ok && !now.Before(at)}
	switch {
	case len(pod.Finalizers) > 0 && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0:
		b.Reason = ReasonFinalizers
	case now.Before(pod.DeletionTimestamp.Time), released(pod) && !b.Due:
		b.Reason = ReasonGracePeriod
	}
	return b
}

// nextChange returns the first time after now at which time alone changes the pod's blocker, or
// limit if that is sooner.
func (d *Deleter) nextChange(pod *corev1.Pod, now, limit time.Time) time.Time {
	if pod.DeletionTimestamp == nil {
		return limit
	}
	again, _ := d.secondDeleteAt(pod)
	for _, at := range [...]time.Time{pod.DeletionTimestamp.Time, again} {
		if at.After(now) && at.Before(limit) {
			limit = at
		}
	}
	return limit
}
