package issues

import (
	"cmp"
	"math"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/internal/timestamp"
)

const (
	maxMessageBytes = 512
	// longestQuietWait is how long a wait passes for KindStarting, however long its grace period.
	longestQuietWait = 30 * time.Minute
)

// exam is one look at one member.
type exam struct {
	*Classifier
	Member
	now time.Time
}

// judge holds the order in which a pod's signs are read.
func (e *exam) judge() finding {
	if e.Pod == nil {
		if e.Gone {
			return e.withRules(e.vanished())
		}
		return notSeen
	}
	e.lookPastStop()
	if name, ok := e.missingContainer(); ok {
		if !e.Follower {
			return e.problem(KindFailedStarting, ActionFail, BlameUser,
				"has no container "+strconv.Quote(name)+" to decide its result", "").endedAs(stopped, time.Time{})
		}
		e.Containers = nil // the names were meant for the deciding members
	}
	switch f := e.ending(); f.end {
	case succeeded:
		return e.untilFinalPhase(f)
	case exited:
		if f = e.withRules(f); e.Follower && f.Rule == "" {
			f = healthy.endedAs(succeeded, f.since) // a follower may exit as it likes
		}
		return e.untilFinalPhase(f)
	case notEnded:
		return e.withActiveDeadline(e.unended())
	default:
		return e.withRules(f)
	}
}

// untilFinalPhase holds back the meaning of an exit. A kubelet reports its own
// eviction of a pod only with the final phase, and the exits may come before that.
func (e *exam) untilFinalPhase(f finding) finding {
	phase := e.Pod.Status.Phase
	if e.Gone || phase != corev1.PodRunning && phase != corev1.PodPending || !podstate.Exited(e.Pod) {
		return f
	}
	exit := podstate.LastExit(e.Pod)
	deadline := podstate.FinalPhaseDeadline(e.Pod, exit)
	switch {
	case exit.IsZero() || !e.now.Before(deadline):
		return f
	case f.end == succeeded:
		f = healthy
		f.Deadline = deadline
	case f.due():
		f = f.waitingUntil(deadline)
	default:
		f.next, f.Deadline = "", timestamp.Earliest(f.Deadline, deadline) // a rule's grace period runs too
	}
	f.awaitsPhase = true
	return f
}

// unended judges a pod that has not ended, with the rules.
func (e *exam) unended() finding {
	if gates := e.Pod.Spec.SchedulingGates; len(gates) == 1 && gates[0].Name == podstate.Gate {
		return starting("the pod is waiting for the other members to be created", time.Time{})
	}
	f := e.withRules(e.progress())
	if f.Kind == "" {
		return e.partlyFinished()
	}
	if f.neverStarted = !f.due() && !e.workHasStarted(); f.Kind == KindStarting {
		f.since = e.Pod.CreationTimestamp.Time
	}
	return f
}

// progress judges a pod that has not ended, by the defaults.
func (e *exam) progress() finding {
	if f, ok := e.nodeLost(); ok {
		return f
	}
	status := &e.Pod.Status
	switch {
	case len(status.InitContainerStatuses)+len(status.ContainerStatuses) > 0:
		return e.containerProgress()
	case status.Phase == corev1.PodRunning:
		return healthy
	case e.Pod.Spec.NodeName == "":
		return e.unscheduled()
	default:
		return e.bound()
	}
}

// withActiveDeadline enforces activeDeadlineSeconds, which a dead kubelet does not.
func (e *exam) withActiveDeadline(f finding) finding {
	limit, start := e.Pod.Spec.ActiveDeadlineSeconds, e.Pod.Status.StartTime
	if f.due() || limit == nil || start.IsZero() {
		return f
	}
	deadline := start.Add(seconds(*limit))
	if e.now.Before(deadline) {
		f.Deadline = timestamp.Earliest(f.Deadline, deadline)
		return f
	}
	f = e.problem(KindDeadlineExceeded, ActionFail, BlameUser,
		"outlived its active deadline of "+seconds(*limit).String(), "").endedAs(stopped, deadline)
	// A live kubelet is stopping the pod now. Deleting it would lose its logs.
	if stopped := podstate.FinalPhaseDeadline(e.Pod, deadline); e.now.Before(stopped) {
		f = f.waitingUntil(stopped)
		f.awaitsPhase = true
	}
	return f
}

// problem builds a finding that is due now. Its message reads "pod NAME what: detail".
func (e *exam) problem(kind Kind, action Action, blame Blame, what, detail string) finding {
	name := e.Name
	if e.Pod != nil {
		name = cmp.Or(name, e.Pod.Name)
	}
	message := "pod " + name + " " + what
	if detail = printable.Abridge(detail, maxMessageBytes); detail != "" {
		message += ": " + detail
	}
	return finding{Issue: Issue{Kind: kind, Action: action, Blame: blame, Message: printable.Abridge(message, maxMessageBytes)}}
}

// after is timed for the defaults, which Options.NoTimers holds back for good.
func (e *exam) after(since time.Time, grace time.Duration, f finding) finding {
	if f.since = since; e.noTimers && grace > 0 {
		return f.waitingUntil(time.Time{})
	}
	return e.timed(since, grace, f)
}

// timed holds f at ActionWait until grace has passed since the given time.
func (e *exam) timed(since time.Time, grace time.Duration, f finding) finding {
	f.since = since
	if deadline, overdue := e.timer(since, grace); !overdue {
		return f.waitingUntil(deadline)
	}
	return f
}

// quiet reports whether a wait that shows no cause is still too short to be an
// issue, and until when.
func (e *exam) quiet(since time.Time, grace time.Duration) (until time.Time, ok bool) {
	until, overdue := e.timer(since, min(grace, longestQuietWait))
	return until, !overdue
}

// timer never runs out if the start is unknown, unless there is no grace at all.
func (e *exam) timer(since time.Time, grace time.Duration) (deadline time.Time, overdue bool) {
	if grace == 0 || since.IsZero() {
		return time.Time{}, grace == 0
	}
	deadline = timestamp.Latest(since, e.Since).Add(grace)
	return deadline, !e.now.Before(deadline)
}

// seconds saturates instead of overflowing.
func seconds(n int64) time.Duration {
	return time.Duration(min(max(n, 0), math.MaxInt64/int64(time.Second))) * time.Second
}

// explain joins a reason and its message, either of which may be empty.
func explain(reason, message string) string {
	if reason == "" || message == "" {
		return reason + message
	}
	return reason + ": " + message
}
