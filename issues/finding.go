package issues

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/timestamp"
)

// finding is an Issue with what a verdict needs to weigh it against others.
type finding struct {
	Issue
	since   time.Time // when it began, if known
	started time.Time // when the container that failed had started, if known
	end     ending
	// next is the action that follows a wait, if one does.
	next Action
	// awaitsPhase says that the pod has ended, but its kubelet has yet to say why.
	awaitsPhase bool
	// neverStarted says that the issue keeps the pod from starting its work.
	neverStarted bool
	// plainCrash says that a crash loop's last exit was the program's own.
	plainCrash bool
	// independent is Member.Independent.
	independent bool
}

// ending says whether a pod's work is over, and how.
type ending int

const (
	notEnded    ending = iota
	succeeded          // its deciding containers exited 0 by themselves
	exited             // one of them failed by itself
	stopped            // it could not run, or broke a limit of its own
	interrupted        // the cluster or a person took it away
)

var healthy = finding{Issue: Issue{Action: ActionNone}}

// starting takes a constant message, so that the common case formats nothing.
func starting(message string, deadline time.Time) finding {
	return finding{Issue: Issue{Kind: KindStarting, Action: ActionWait, Message: message, Deadline: deadline}}
}

func (f finding) endedAs(end ending, at time.Time) finding {
	f.end, f.since = end, at
	return f
}

func (f finding) in(container string) finding {
	f.Container = container
	return f
}

// due reports whether the issue calls for a retry or a failure now.
func (i Issue) due() bool { return i.Action == ActionRetry || i.Action == ActionFail }

// waitingUntil puts the finding's action off. A zero deadline is no limit.
func (f finding) waitingUntil(deadline time.Time) finding {
	f.next, f.Action, f.Deadline = f.Action, ActionWait, deadline
	return f
}

// labelled swaps a rule's label in for the kind, by which the issue has been weighed.
func (i Issue) labelled() Issue {
	if i.label != "" {
		i.Kind, i.label, i.unlabelled = i.label, "", i.Kind
	}
	return i
}

// isPlainExit reports whether the issue may be a mere effect of a peer's trouble.
func (i Issue) isPlainExit() bool { return i.Kind == KindFailed && i.Rule == "" }

// weight is how much a finding explains. Causes weigh more than their symptoms.
func (f *finding) weight() int {
	const (
		nothing = iota
		onItsWay
		heldBack
		waiting
		waitingOnUser
		waitingOnNode
		plainExit
		endedInGrace
		crashLoop
		retryable
		hopeless
		removed
		disrupted
		ownFailure
	)
	due := f.weighsAs() == ActionRetry || f.weighsAs() == ActionFail
	switch {
	case f.Kind == "":
		return nothing
	case f.Kind == KindStarting:
		return onItsWay
	case f.independent && f.due() && (f.Action == ActionFail || f.end == exited):
		return ownFailure
	case !due && f.end != notEnded:
		return endedInGrace // a rule delays this end, and the exits that it caused must wait too
	case !due && (f.Kind == KindGated || f.Kind == KindPartlyFinished):
		return heldBack
	case !due && f.Kind == KindNodeLost:
		return waitingOnNode
	case !due && f.Blame == BlameUser && f.Kind != KindCrashLoop:
		return waitingOnUser
	case !due:
		return waiting
	case f.Kind == KindDeletedByOthers || f.Kind == KindVanished:
		return removed
	case f.end == interrupted || f.Kind == KindNodeLost:
		return disrupted
	case f.isPlainExit():
		return plainExit
	case f.Kind == KindCrashLoop:
		return crashLoop
	case f.weighsAs() == ActionRetry:
		return retryable
	default:
		return hopeless
	}
}

// compare is positive if f is a better root cause than g: the weightier, then
// one that fails the job, then the earlier.
func (f *finding) compare(g *finding) int {
	if c := cmp.Compare(f.weight(), g.weight()); c != 0 {
		return c
	}
	return cmp.Or(count(f.weighsAs() == ActionFail)-count(g.weighsAs() == ActionFail), g.since.Compare(f.since))
}

// weighsAs looks past the wait for a final phase. Otherwise members that fail one
// after another could put the verdict off for ever.
func (f *finding) weighsAs() Action {
	if f.awaitsPhase && f.next != "" {
		return f.next
	}
	return f.Action
}

// worse returns the better root cause, with the earlier of the two deadlines.
func worse(f, g finding) finding {
	deadline := timestamp.Earliest(f.Deadline, g.Deadline)
	if g.compare(&f) > 0 {
		f = g
	}
	if !f.due() {
		f.Deadline = deadline
	}
	return f
}
