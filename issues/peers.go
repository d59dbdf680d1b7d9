package issues

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// This file tells when a program has failed for want of a peer.

const (
	// shortestTimeout is how long a program must have run without a peer that cannot start for its failure
	// to count as a timeout on that peer. shortestSlowStart is the same for a peer that is merely slow.
	shortestTimeout, shortestSlowStart = 30 * time.Second, 2 * time.Minute
	// warmUp is how long a peer that has started may take to answer.
	warmUp = time.Minute
)

// lateStart is a member's long wait for the node that it now has, or for its containers to
// start, in Unix seconds to keep a row small. It is zero for any other member.
type lateStart struct {
	name                     string
	created, scheduled, done int64
}

func (e *exam) lateStart(name string) lateStart {
	created := e.Pod.CreationTimestamp.Time
	var scheduled time.Time
	if c := podstate.Condition(e.Pod, corev1.PodScheduled, corev1.ConditionTrue); c != nil {
		scheduled = c.LastTransitionTime.Time
	}
	done := timestamp.Latest(scheduled, podstate.FirstStart(e.Pod))
	for s := range podstate.Statuses(e.Pod) {
		if s.RestartCount > 0 && e.decides(s.Name, false) {
			done = scheduled // the time of its first start is lost
		}
	}
	if created.IsZero() || done.Sub(created) < shortestTimeout {
		return lateStart{}
	}
	return lateStart{name, created.Unix(), scheduled.Unix(), done.Unix()}
}

// crashesAwaitAPeer reports whether a crash loop may yet end by itself: its kubelet keeps trying,
// and a peer has not started, or had only just at the time of the last try.
func (s *summary) crashesAwaitAPeer(crash *memberFinding) bool {
	triedTooSoon := s.late.done != 0 && s.lateIndex != crash.index && !crash.since.IsZero() &&
		cmp.Or(crash.started, crash.since).Before(time.Unix(s.late.done, 0).Add(warmUp))
	return crash.mayAwaitPeer() && crash.Kind == KindCrashLoop && s.ended == 0 && (s.unstarted != nil || s.slow != nil || triedTooSoon)
}

// awaitedBy returns the member on which a failed program has probably timed out,
// and the issue that it has for that. The issue names the failure too, since that is a guess.
func (s *summary) awaitedBy(failed *memberFinding) (index int, issue Issue, ok bool) {
	if !failed.mayAwaitPeer() || failed.since.IsZero() {
		return 0, Issue{}, false
	}
	waited := func(from time.Time, atLeast time.Duration) bool {
		return failed.since.Sub(timestamp.Latest(from, failed.started)) >= atLeast
	}
	late := s.late
	wasLate := func(done int64, atLeast time.Duration) bool {
		return late.done != 0 && done > failed.since.Unix() && s.lateIndex != failed.index && waited(time.Unix(late.created, 0), atLeast)
	}
	tooSlow := func(name string) Issue {
		return Issue{Kind: KindStuckStarting, Action: ActionRetry, Blame: BlameUnknown, Message: "pod " + name + " was slow to start"}
	}

	switch f := s.unstarted; {
	case f != nil && waited(f.since, shortestTimeout):
		// Its own grace period has no use now that its peers have given up.
		index, issue = f.index, f.Issue
		issue.Action, issue.Blame, issue.Deadline = ActionRetry, cmp.Or(f.Blame, BlameUnknown), time.Time{}
		if f.next == ActionFail && f.Rule == "" {
			issue.Action = ActionFail
		}
	case wasLate(late.scheduled, shortestTimeout): // the failure itself frees a node
		index, issue = s.lateIndex, Issue{Kind: KindUnschedulable, Action: ActionRetry, Blame: BlameInfrastructure, Message: "pod " + late.name + " could not be scheduled in time"}
	case s.slow != nil && waited(s.slow.since, shortestSlowStart):
		index, issue = s.slow.index, tooSlow(s.slow.name)
	case wasLate(late.done, shortestSlowStart):
		index, issue = s.lateIndex, tooSlow(late.name)
	default:
		return 0, Issue{}, false
	}
	const meanwhile = "; meanwhile "
	effect := meanwhile + printable.Abridge(failed.Message, maxMessageBytes/2-len(meanwhile))
	issue.Message = printable.Abridge(issue.Message, maxMessageBytes-len(effect)) + effect
	return index, issue, true
}

// mayAwaitPeer reports whether the finding is a program's own exit, which a missing peer can cause.
func (f *finding) mayAwaitPeer() bool {
	return f.isPlainExit() || f.plainCrash && f.Rule == "" && f.due()
}
