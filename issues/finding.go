package issues

import (
	"cmp"
	"time"
)

// finding is an Issue with what a verdict needs to weigh it against others.
type finding struct {
	Issue
	since time.Time // when it began, if known
	end   ending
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

// due reports whether the finding calls for a retry or a failure now.
func (f finding) due() bool { return f.Action == ActionRetry || f.Action == ActionFail }

// isPlainExit reports whether the issue may be no more than the echo of a
// peer's trouble.
func (i Issue) isPlainExit() bool { return i.Kind == KindFailed && i.Rule == "" }

// weight is how much a finding explains. Causes weigh more than their symptoms.
func (f finding) weight() int {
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
	)
	switch {
	case f.Kind == "":
		return nothing
	case f.Kind == KindStarting:
		return onItsWay
	case !f.due() && f.end != notEnded:
		return endedInGrace // only a rule delays an end, and the echoes must wait with it
	case !f.due() && f.Kind == KindGated:
		return heldBack
	case !f.due() && f.Kind == KindNodeLost:
		return waitingOnNode
	case !f.due() && f.Blame == BlameUser && f.Kind != KindCrashLoop:
		return waitingOnUser
	case !f.due():
		return waiting
	case f.Kind == KindDeletedByOthers || f.Kind == KindVanished:
		return removed
	case f.end == interrupted || f.Kind == KindNodeLost:
		return disrupted
	case f.isPlainExit():
		return plainExit
	case f.Kind == KindCrashLoop:
		return crashLoop
	case f.Action == ActionRetry:
		return retryable
	default:
		return hopeless
	}
}

// compare is positive if f is a better root cause than g: the weightier, then
// one that fails the job, then the earlier.
func (f finding) compare(g finding) int {
	if c := cmp.Compare(f.weight(), g.weight()); c != 0 {
		return c
	}
	if f.Action != g.Action {
		if f.Action == ActionFail {
			return 1
		}
		return -1
	}
	return g.since.Compare(f.since)
}

// worse returns the better root cause, with the earlier of the two deadlines.
func worse(f, g finding) finding {
	deadline := earliest(f.Deadline, g.Deadline)
	if g.compare(f) > 0 {
		f = g
	}
	if !f.due() {
		f.Deadline = deadline
	}
	return f
}

// earliest returns the earlier time, where zero means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
