package plan

import (
	"errors"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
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
		return false // it has failed only if its members are not there
	default:
		return p.retry(next, lifecycle.Cause{Reason: "LaunchFailed", Message: "The launch failed: " + launch.Err.Error()}, time.Time{})
	}
}

// enforceLaunchDeadline gives up on a launch or an adoption whose members have not appeared in
// time. If they have, the job goes on, even if the launch hangs or its caller has died.
func (p *planner) enforceLaunchDeadline() bool {
	s, deadline := p.Status, p.Status.LaunchDeadline.Time
	missing := p.count(members.Missing)
	if s.PodOrigin == origin.Adopted {
		deadline = deadline.Add(p.Spec.LaunchTimeout)
	}
	awaited := !s.LaunchDeadline.IsZero() && s.PodOrigin != origin.External && (!s.LaunchDone || missing > 0)
	if !awaited || !p.reached(deadline) {
		return false
	}
	var launch Launch
	if p.Launch.Submission == s.Submission && !s.LaunchDone {
		launch = p.Launch
	}
	noSign := s.Members == 0 && s.State == lifecycle.Pending && p.podOfSubmission(s.Submission) == nil
	if missing == 0 && !noSign {
		s.LaunchDone = true
		return (launch.TimedOut || p.reached(deadline.Add(launchGrace))) && p.write(s)
	}
	if planned, complete := p.listLive(); !complete {
		return planned
	}
	next, cause := p.withProgress(), lifecycle.Cause{Reason: "LaunchTimedOut"}
	switch {
	case launch.Running:
		cause.Message = "The launch did not return by its deadline."
	case launch.TimedOut:
		next.LaunchDone, cause.Message = true, "The launch did not return by its deadline: "+launch.Err.Error()
	case missing > 0:
		cause.Message = fmt.Sprintf("The pods of %d of %d members had not appeared within Spec.LaunchTimeout; check that they were created, and their labels.", missing, s.Members)
	default:
		cause.Message = "By its deadline the launch had not returned, and no pod had appeared."
	}
	return p.retry(next, cause, time.Time{})
}
