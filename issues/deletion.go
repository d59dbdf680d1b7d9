package issues

import (
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// deletionMargin is how long before its deletion a pod must have stopped for the
// timestamps alone to prove that order. It covers the kubelet's delay before its
// final delete, and a node whose clock is a little behind.
const deletionMargin = time.Minute

// deletion is what is known of when a pod's deletion began.
type deletion struct {
	requested bool
	at        time.Time
	// doubt is how much earlier it may have begun. The kubelet ends a graceful
	// deletion with a second one, of no grace, which overwrites the timestamp.
	doubt time.Duration
	exact bool
}

func (e *exam) deletion() deletion {
	if e.Pod.DeletionTimestamp == nil {
		return deletion{}
	}
	if began, seen := podstate.DeletionBegan(e.Pod); seen {
		return deletion{requested: true, at: began, exact: true}
	}
	// The timestamp is the end of the grace period, not the start.
	if grace := e.deletionGrace(); grace > 0 {
		return deletion{requested: true, at: e.Pod.DeletionTimestamp.Add(-grace), exact: true}
	}
	return deletion{requested: true, at: e.Pod.DeletionTimestamp.Time, doubt: podstate.GracePeriod(e.Pod)}
}

func (e *exam) deletionGrace() time.Duration {
	return seconds(ptr.Deref(e.Pod.DeletionGracePeriodSeconds, 0))
}

// knownOrder returns the order of a deleted pod's own ending and its deletion, as
// far as that is known without comparing two clocks.
func (e *exam) knownOrder(own finding) podstate.Order {
	if own.end == notEnded {
		return podstate.DeletedFirst
	}
	containers, exitedFirst := 0, 0
	for s, init := range podstate.Statuses(e.Pod) {
		if s.Name != own.Container && (own.Container != "" || !e.decides(s.Name, init)) {
			continue
		}
		order := podstate.SeenOrder(e.Pod, s.Name)
		if order == podstate.DeletedFirst {
			return order
		}
		containers++
		exitedFirst += count(order == podstate.ExitedFirst)
	}
	// A deletion raises the generation, so an exit in a status of an older one came first.
	observed := e.Pod.Status.ObservedGeneration
	if containers > 0 && exitedFirst == containers || !own.since.IsZero() && 0 < observed && observed < e.Pod.Generation {
		return podstate.ExitedFirst
	}
	return podstate.OrderUnseen
}

// endedBefore reports whether the pod had ended by itself when it was deleted.
// In doubt it had not: a needless retry costs less than a false success.
func (e *exam) endedBefore(deleted deletion, own finding, order podstate.Order) bool {
	switch {
	case own.end == interrupted:
		return false
	case order != podstate.OrderUnseen:
		return order == podstate.ExitedFirst
	case own.since.IsZero():
		// No container has exited. The garbage collector fails such a pod once it is
		// terminating, and nothing but a fake makes it succeed.
		return !deleted.exact && (own.end == succeeded || e.Pod.Status.Reason != "")
	case own.end != succeeded && !e.mayBeKilled(own, deleted):
		// The server grants no grace to a pod that has finished, which breaks a tie.
		return own.since.Before(deleted.at) || !deleted.exact && own.since.Equal(deleted.at)
	}
	// The kubelet's final delete follows the last container, which may be a slow sidecar.
	stopped := timestamp.Earliest(podstate.LastExit(e.Pod), own.since.Add(deleted.doubt))
	return deleted.at.Sub(stopped) > deletionMargin
}

// mayBeKilled reports whether a failure looks like the effect of the deletion.
func (e *exam) mayBeKilled(own finding, deleted deletion) bool {
	// The kubelet last wrote the status when it knew of the deletion.
	observed := !deleted.exact && e.Pod.Status.ObservedGeneration > 0
	return own.isPlainExit() && (observed || e.diedBySignal(own.Container))
}

func (e *exam) stuckTerminating() finding {
	finalizers := strings.Join(e.Pod.Finalizers, ", ")
	// A kubelet that has done its part leaves a grace period of zero.
	if finalizers != "" && (e.deletionGrace() == 0 || podstate.Finished(e.Pod)) {
		return e.problem(KindStuckTerminating, ActionWait, BlameUnknown, "is past its deletion deadline, held by finalizers", finalizers)
	}
	detail := ""
	if finalizers != "" {
		detail = "it also has finalizers " + finalizers
	}
	return e.problem(KindStuckTerminating, ActionWait, BlameInfrastructure,
		"is past its deletion deadline, and "+e.node()+" has not confirmed that it stopped", detail)
}
