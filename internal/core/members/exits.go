package members

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

const (
	// failureEventsWait is how long a failure waits for events that cannot be fetched. They only explain it.
	failureEventsWait = 30 * time.Second
	// successEventsWait is the same for an exit 0, which only they tell from a kill. By then they have expired.
	successEventsWait = time.Hour
)

func (r *Row) exitEventsWait() time.Duration {
	if r.Follower {
		return failureEventsWait // it finishes either way
	}
	return successEventsWait
}

// noteExit sets whether the row's pod has its result.
func (t *Table) noteExit(r *Row) {
	switch {
	case r.Pod == nil:
		r.Exited = false
	case podstate.Exited(r.Pod):
		r.Exited = true
	case !slices.ContainsFunc(r.Pod.Status.ContainerStatuses, hasExited) && !slices.ContainsFunc(r.Pod.Status.InitContainerStatuses, hasExited):
		r.Exited = false
	default:
		// The record stands, whichever containers a later spec names.
		isRecorded := r.slot != nil && r.slot.finishedWell(r) && slices.ContainsFunc(r.Pod.Status.ContainerStatuses, hasExited)
		//safeguard:never a pod beside a proxy is kept
		r.Exited = podstate.DecidersExited(r.Pod, t.Containers(r)) || isRecorded
	}
}

// finishedWell reports whether the member's recorded result is a success, and is that of the row's pod.
func (r *Row) finishedWell(pod *Row) bool {
	return r.Recorded.Finished && (pod == r || r.ended) && !pod.HasFailed()
}

func hasExited(s corev1.ContainerStatus) bool { return s.State.Terminated != nil }

// Containers returns those that the spec names to decide the pod's result, if it has them all.
func (t *Table) Containers(r *Row) []string {
	if r.Member < 0 && !r.HasEnded() || t.policy.Containers == nil {
		return nil
	}
	if names := t.policy.Containers(t.Member(r.slot)); lackedBy(r.Pod, names) == "" {
		return names
	}
	return nil
}

// lackedBy returns the first of the containers that the pod does not have, or "".
func lackedBy(pod *corev1.Pod, containers []string) string {
	for _, name := range containers {
		if podstate.Container(pod, name) == nil {
			return name
		}
	}
	return ""
}

// awaitExitEvents reports whether a verdict on the pod should wait for its events: only
// they tell that the kubelet killed a container for a probe, a hook or a storage limit.
func (t *Table) awaitExitEvents(r *Row, now time.Time, longest time.Duration) bool {
	doubtful := r.Pod != nil && podstate.MayBeKilledSilently(r.Pod) && !podstate.LastExit(r.Pod).IsZero()
	if !t.policy.ReadsEvents || !doubtful {
		return false
	}
	log := r.hookLog()
	if log.ExitSeenAt.IsZero() {
		log.ExitSeenAt = now
	}
	giveUp := log.ExitSeenAt.Add(longest)
	if log.ExitEventsRead = log.ExitEventsRead || !now.Before(giveUp); !log.ExitEventsRead {
		r.judgeAt = giveUp
	}
	return !log.ExitEventsRead
}
