package members

import (
	"fmt"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// outlives reports whether a has the better claim to an adopted member than b: it is live and b is
// not, or it ended later. So the choice still stands after a restart, when both may have ended.
func outlives(a, b *corev1.Pod) bool {
	endA, endB := endOf(a), endOf(b)
	return !endB.IsZero() && (endA.IsZero() || endA.After(endB))
}

// endOf returns about when the pod ended or is to go, or zero while it is live.
func endOf(pod *corev1.Pod) time.Time {
	switch {
	case podstate.DecidersExited(pod, nil):
		return timestamp.Latest(timestamp.Latest(podstate.LastExit(pod), pod.CreationTimestamp.Time), time.Unix(0, 0))
	case pod.DeletionTimestamp != nil:
		return pod.DeletionTimestamp.Time
	}
	return time.Time{}
}

// yields reports whether an adopted member gives its pod up for this one.
func (t *Table) yields(r *Row, pod *corev1.Pod) bool {
	undecided := r.Pod != nil && !r.Recorded.Finished
	return !t.status.AdoptedAt.IsZero() && undecided && outlives(pod, r.Pod)
}

// vacate files a member's pod among the others.
func (t *Table) vacate(r *Row) {
	old := *r
	delete(t.launched, r.Name)
	r.Known.Finished, r.Tolerated, r.Hooks = false, nil, nil
	if old.Present() {
		other := t.addOther(old.Name)
		t.fill(other, old.Pod, identity{ofJob: true, own: old.Own, submission: old.Submission})
		other.inherit(&old)
	}
}

// Misfit says how a spec of that size does not fit the pods that it would adopt, or returns "".
// If complete is set, every member must have a pod.
func (t *Table) Misfit(submission grouping.Submission, pods []*Row, size int, complete bool) string {
	if size == 0 {
		return ""
	}
	chosen, found := make([]*corev1.Pod, size), false
	for _, r := range pods {
		switch i := t.policy.IndexOf(t.scheme, r.Pod, math.MaxInt); {
		case podstate.HasGate(r.Pod) && !r.Terminating():
			return fmt.Sprintf("pod %s is behind the start gate, which an adoption does not lift; abort the job, or call ReleaseOrphans", r.Name)
		case i >= size && endOf(r.Pod).IsZero():
			return fmt.Sprintf("pod %s is member %d, and Spec.Members is %d", r.Name, i, size)
		case i >= 0 && i < size && (chosen[i] == nil || outlives(r.Pod, chosen[i])):
			chosen[i], found = r.Pod, true
		}
	}
	if !found {
		return fmt.Sprintf("none of its %d pods is a member; check Spec.MemberOf and the scheme's member key", len(pods))
	}
	for i, pod := range chosen {
		if pod == nil && complete {
			return fmt.Sprintf("member %d has no pod; correct Spec.Members, or adopt the job as Pending, which restarts it unless that pod appears", i)
		}
		if name := t.missingContainer(pod, Member{Submission: submission, Attempt: 1, Index: i}); name != "" {
			return fmt.Sprintf("pod %s has no container %q, which Spec.Containers names", pod.Name, name)
		}
	}
	return ""
}

// missingContainer returns a container that is to decide a decider's result, and that its pod lacks.
func (t *Table) missingContainer(pod *corev1.Pod, m Member) string {
	if pod == nil || t.policy.Containers == nil || t.policy.isFollower(m.Index) {
		return ""
	}
	return lackedBy(pod, t.policy.Containers(m))
}
