// Package teardown holds the rules of a teardown, which package deletion and the
// Steward share: when a pod counts as gone, why it remains, when it is due a delete,
// and how to say that. It makes no calls; both send their deletes through deletion.Deleter.
package teardown

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/objectname"
	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// Policy is what the user chose.
type Policy struct {
	UntilStopped bool
	ForceAfter   *time.Duration
}

// Reason says why a pod remains. The values are those of deletion.Reason.
type Reason string

// The reasons.
const (
	NotTerminating Reason = "NotTerminating"
	DeleteFailed   Reason = "DeleteFailed"
	GracePeriod    Reason = "GracePeriod"
	Overdue        Reason = "Overdue"
	Finalizers     Reason = "Finalizers"
)

// Blocker is why a pod remains. The zero value is a pod that does not.
type Blocker struct {
	Reason     Reason
	Finalizers []string
	// Node is where the pod is, if it is Overdue.
	Node string
	// Due says that a delete or a forced delete should be sent now.
	Due bool
}

// interruptedAfter is how long a pod that awaits removal may linger before it is deleted again. The server
// removes a pod in two writes, and nothing else makes the second if it stops between them.
const interruptedAfter = time.Minute

// Met reports whether a pod that still exists needs no more waiting for.
func (p Policy) Met(pod *corev1.Pod) bool { return p.UntilStopped && HasStopped(pod) }

// HasStopped reports whether a pod is terminating, and has finished or never ran. Once true it stays
// true: the server does not bind a terminating pod, and a kubelet does not restart a finished one.
func HasStopped(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && (podstate.Finished(pod) || pod.Spec.NodeName == "")
}

// Blocker judges a pod that does not meet the policy, by the API server's clock.
func (p Policy) Blocker(pod *corev1.Pod, now time.Time) Blocker {
	if pod.DeletionTimestamp == nil {
		return Blocker{Reason: NotTerminating, Due: true}
	}
	at, ok := p.SecondDeleteAt(pod)
	b := Blocker{Reason: Overdue, Finalizers: pod.Finalizers, Due: ok && !now.Before(at)}
	switch {
	case len(pod.Finalizers) > 0 && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0:
		b.Reason = Finalizers
	case now.Before(pod.DeletionTimestamp.Time), AwaitsRemoval(pod) && !b.Due:
		b.Reason = GracePeriod
	default:
		b.Node = pod.Spec.NodeName
	}
	return b
}

// SecondDeleteAt returns when a terminating pod is due another delete, if ever.
func (p Policy) SecondDeleteAt(pod *corev1.Pod) (time.Time, bool) {
	switch {
	case AwaitsRemoval(pod):
		return pod.DeletionTimestamp.Add(interruptedAfter), true
	case NeedsForce(pod) && p.ForceAfter != nil:
		return pod.DeletionTimestamp.Add(*p.ForceAfter), true
	}
	return time.Time{}, false
}

// NextChange returns the first time after now at which time alone changes the pod's
// Blocker, or zero if there is none.
func (p Policy) NextChange(pod *corev1.Pod, now time.Time) time.Time {
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	again, _ := p.SecondDeleteAt(pod)
	for _, at := range [...]time.Time{pod.DeletionTimestamp.Time, again} {
		if at.After(now) {
			return at
		}
	}
	return time.Time{}
}

// AwaitsRemoval reports whether nothing holds a terminating pod, so that the next write removes it.
func AwaitsRemoval(pod *corev1.Pod) bool { return GraceWaived(pod) && len(pod.Finalizers) == 0 }

// GraceWaived reports whether a terminating pod no longer waits for its kubelet.
func GraceWaived(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && ptr.Deref(pod.DeletionGracePeriodSeconds, -1) == 0
}

// NeedsForce reports whether the next delete of pod, whenever it is due, is a forced one.
func NeedsForce(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil && !GraceWaived(pod) }

// GracePeriodFor returns the grace period to send with the next delete of pod, or nil
// for the pod's own. A pod's own period of 0 would remove it without its kubelet's word.
func GracePeriodFor(pod *corev1.Pod) *int64 {
	switch {
	case NeedsForce(pod):
		return ptr.To[int64](0)
	//safeguard:never a grace period of at least 1 s
	case pod.DeletionTimestamp == nil && ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 1) == 0:
		return ptr.To[int64](1)
	}
	return nil
}

// IsRecord reports whether obj holds the job's status, as its ConfigMap or as the custom
// resource that the job stands for. It may carry the job's keys, but deleting it would
// make the job look new.
func IsRecord(job grouping.Job, obj metav1.Object) bool {
	return obj.GetName() == objectname.Record(job) || obj.GetUID() != "" && grouping.JobOf(obj) == job
}
