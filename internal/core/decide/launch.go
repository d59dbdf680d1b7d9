package decide

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// launchGrace is how long past its deadline a launch that has not returned is waited for.
const launchGrace = 10 * time.Second

// holdsClaim reports whether this process recorded the launch, never learned that it had, and so has not begun it.
func (d *decider) holdsClaim() bool {
	return d.LaunchPending() && d.Claim != "" && d.Claim == d.Status.LaunchToken
}

// launch records the submission's launch. Only the writer that wins then makes the call.
func (d *decider) launch() bool {
	unclaimed := d.Status.PodOrigin == origin.Launched && d.Status.LaunchDeadline.IsZero()
	if !unclaimed && !d.holdsClaim() || d.MustDecide() {
		return false
	}
	if !d.May(members.Launching) {
		d.WakeAt(d.Now.Add(members.RecheckAfter(d.Now.Sub(d.Status.Since.Time))))
		return false
	}
	d.decision.Launch = true
	d.record(d.blocked(""), ledger.Launch{Token: cmp.Or(d.Status.LaunchToken, d.Step.Token), Deadline: d.Now.Add(d.Spec.LaunchTimeout)})
	d.decision.Status = cmp.Or(d.decision.Status, &d.Status) // a claim may be renewed within its second
	return true
}

// recordLaunchReturn records that the launch has returned and, if it failed, what follows from that.
// A teardown stops waiting for one whose caller has died, or that hangs, soon after its deadline.
func (d *decider) recordLaunchReturn() bool {
	if !d.LaunchPending() {
		return false
	}
	status, launch := &d.Status, &d.Launch
	switch {
	case launch.Submission != status.Submission || launch.Running:
		givenUp := !status.State.Active() && (d.holdsClaim() || d.Reached(status.LaunchDeadline.Add(launchGrace)))
		return givenUp && d.record(ledger.LaunchDone{})
	case launch.Err == nil || !status.State.Active():
		return d.record(ledger.LaunchDone{})
	case !d.RunsSpec():
		return false // the result is kept until a Sync has the current spec, with its budget
	}
	f := d.faultOfJob(jobstatus.ReasonLaunchFailed, "The launch failed: "+launch.Err.Error())
	if f.first = []ledger.Op{ledger.LaunchDone{}}; errors.Is(launch.Err, lifecycle.ErrInvalid) {
		return d.fail(f)
	}
	return !launch.TimedOut && d.retry(f) // one that timed out has failed only if its members are not there
}

// enforceLaunchDeadline gives up on a launch or an adoption whose members have not appeared in
// time. If they have, the job goes on, even if the launch hangs or its caller has died.
func (d *decider) enforceLaunchDeadline() bool {
	s, deadline, missing := &d.Status, d.Status.LaunchDeadline.Time, d.Count(members.Missing)
	awaited := !deadline.IsZero() && (!s.LaunchDone || missing > 0)
	if !awaited || d.holdsClaim() || !d.Reached(deadline) {
		return false
	}
	var launch members.Launch
	if d.Launch.Submission == s.Submission && !s.LaunchDone {
		launch = d.Launch
	}
	noSign := s.Members == 0 && s.State == lifecycle.Pending && d.Table.PodOfSubmission(s.Submission) == nil
	if missing == 0 && !noSign {
		return (launch.TimedOut || d.Reached(deadline.Add(launchGrace))) && d.record(ledger.LaunchDone{})
	}
	if planned, complete := d.ListLive(); !complete {
		return planned
	}
	f := d.faultOfJob(jobstatus.ReasonLaunchTimedOut, "By its deadline the launch had not returned, and no pod had appeared.")
	switch {
	case launch.Running:
		f.Message = "The launch did not return by its deadline."
	case launch.TimedOut:
		f.first, f.Message = []ledger.Op{ledger.LaunchDone{}}, "The launch did not return by its deadline: "+launch.Err.Error()
	case missing > 0:
		f.Message = fmt.Sprintf("The pods of %d of %d members had not appeared within Spec.LaunchTimeout; check that they were created, and their labels.", missing, s.Members)
	}
	return d.retry(f)
}
