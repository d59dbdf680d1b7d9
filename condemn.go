package podsteward

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/podstate"
	"github.com/podsteward/podsteward/lifecycle"
)

// condemned returns those of the job's pods that the round's status wants gone.
func (st *step) condemned(pods []*corev1.Pod) []*corev1.Pod {
	finished := decode(st.status.Finished)
	var out []*corev1.Pod
	for _, pod := range pods {
		member, isMember := st.roster.member(st.opts.Scheme, pod)
		if st.condemnsPod(pod, isMember, isMember && finished.Has(member)) {
			out = append(out, pod)
		}
	}
	return out
}

func (st *step) condemnsPod(pod *corev1.Pod, isMember, recordedFinished bool) bool {
	id := st.status.Submission
	if !isMember {
		id = st.submissionOf(pod)
	}
	state := st.status.State
	switch outcome := state.Outcome(); {
	case st.isEarlier(id), st.finalizing, outcome == lifecycle.Aborted:
		return true
	case state.Active():
		// The member's own pod has ended, so this one came from a late create.
		return recordedFinished && !hasEnded(pod)
	case outcome == "":
		return st.condemns(id)
	case st.holds(pod):
		return false
	case !podstate.Exited(pod):
		return true
	case pod.DeletionTimestamp != nil:
		// Someone's finalizer on a pod that ended well does not hold the outcome back.
		return state.Terminal() || !recordedFinished
	case !state.Terminal():
		return false
	}
	// Each sweep lists the whole job, so pods go in groups.
	grain := st.opts.Retention / 100
	keepUntil := finishTime(pod, st.status.Since.Time).Add(st.opts.Retention).Add(grain).Truncate(grain)
	if st.now().Before(keepUntil) {
		st.wakeAt(keepUntil)
		return false
	}
	return true
}

// condemns reports whether the status wants an object of that submission gone,
// retention aside. An object with no submission serves the whole job.
func (st *step) condemns(id string) bool {
	state := st.status.State
	return st.isEarlier(id) || st.finalizing || state.Outcome() != "" || state == lifecycle.Restarting && id != ""
}

func (st *step) isEarlier(id string) bool {
	return id != "" && id != st.status.Submission
}

func (st *step) submissionOf(obj metav1.Object) string {
	submission, _ := st.opts.Scheme.Read(obj)
	return submission.ID
}

// holds reports whether the pod is kept for inspection.
func (st *step) holds(pod *corev1.Pod) bool {
	return st.status.State == lifecycle.Failing && !st.finalizing && pod.Name == st.status.Pod &&
		pod.DeletionTimestamp == nil && st.now().Before(st.status.NotBefore.Time)
}

// hasEnded reports whether the pod, or any of its containers, has ever ended.
func hasEnded(pod *corev1.Pod) bool {
	ended := func(c corev1.ContainerStatus) bool {
		return c.State.Terminated != nil || c.LastTerminationState.Terminated != nil
	}
	return podstate.Finished(pod) || slices.ContainsFunc(pod.Status.ContainerStatuses, ended) ||
		slices.ContainsFunc(pod.Status.InitContainerStatuses, ended)
}

// finishTime returns when the pod's last container ended, or fallback if none says.
func finishTime(pod *corev1.Pod, fallback time.Time) time.Time {
	var last time.Time
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for _, c := range statuses {
			if end := c.State.Terminated; end != nil && end.FinishedAt.After(last) {
				last = end.FinishedAt.Time
			}
		}
	}
	if last.Unix() <= 0 {
		return fallback
	}
	return last
}
