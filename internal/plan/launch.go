package plan

import (
	"errors"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// launchGrace is how long past its deadline a launch that has not returned is waited for.
const launchGrace = 10 * time.Second

// launch records the submission's launch. Only the writer that wins then makes the call.
func (p *planner) launch() bool {
	if p.Status.PodOrigin != origin.Launched || !p.Status.LaunchDeadline.IsZero() {
		return false
	}
	if !p.may(Launching) {
		p.wakeAt(p.Now.Add(recheckAfter(p.Now.Sub(p.Status.Since.Time))))
		return false
	}
	next := p.withBlocked(p.Status, "")
	next.LaunchDeadline = timestamp.RoundUp(p.Now.Add(p.Spec.LaunchTimeout))
	p.plan.Launch = true
	return p.write(next)
}

// launchPending reports whether the submission's launch may still create something.
func (in *Input) launchPending() bool {
	return !in.Status.LaunchDeadline.IsZero() && !in.Status.LaunchDone
}

// recordLaunchReturn records that the launch has returned and, if it failed, what follows from that.
// A teardown stops waiting for one whose caller has died, or that hangs, soon after its deadline.
func (p *planner) recordLaunchReturn() bool {
	if !p.launchPending() {
		return false
	}
	next, launch := p.Status, &p.Launch
	next.LaunchDone = true
	switch {
	case launch.Submission != next.Submission || launch.Running:
		return !next.State.Active() && p.reached(next.LaunchDeadline.Add(launchGrace)) && p.write(next)
	case launch.Err == nil || !next.State.Active():
		return p.write(next)
	case !p.runsSpec():
		return false // the result is kept until a Sync has the current spec, with its budget
	case errors.Is(launch.Err, lifecycle.ErrInvalid):
		return p.fail(next, lifecycle.Cause{Reason: "LaunchFailed", Message: "The launch failed: " + launch.Err.Error()}, false, time.Time{})
	case launch.TimedOut:
		return p.retry(next, lifecycle.Cause{Reason: "LaunchTimedOut", Message: "The launch did not return by its deadline: " + launch.Err.Error()})
	default:
		return p.retry(next, lifecycle.Cause{Reason: "LaunchFailed", Message: "The launch failed: " + launch.Err.Error()})
	}
}

// enforceLaunchDeadline gives up on a launch that hangs, or whose members have not appeared.
// One whose caller died has not failed if they have.
func (p *planner) enforceLaunchDeadline() bool {
	s := p.Status
	missing := p.count(members.Missing)
	noSign := s.Members == 0 && !s.LaunchDone && s.State == lifecycle.Pending && p.podOfSubmission(s.Submission) == nil
	if s.LaunchDeadline.IsZero() || s.LaunchDone && missing == 0 || !p.reached(s.LaunchDeadline.Time) {
		return false
	}
	cause := lifecycle.Cause{Reason: "LaunchTimedOut"}
	switch {
	case p.Launch.Submission == s.Submission && p.Launch.Running && !s.LaunchDone:
		cause.Message = "The launch did not return by its deadline."
		return p.retry(p.withProgress(), cause)
	case missing > 0:
		cause.Message = fmt.Sprintf("The pods of %d of %d members had not appeared within Spec.LaunchTimeout; check that they were created, and their labels.", missing, s.Members)
	case noSign:
		cause.Message = "By its deadline the launch had not returned, and no pod had appeared."
	default:
		s.LaunchDone = true
		return p.reached(s.LaunchDeadline.Add(launchGrace)) && p.write(s)
	}
	if planned, complete := p.listLive(); !complete {
		return planned
	}
	return p.retry(p.withProgress(), cause)
}
