package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// ErrNothingToAdopt is podsteward.ErrNothingToAdopt.
var ErrNothingToAdopt = fmt.Errorf("%w: Spec.Adopt: nothing to adopt: no pod has the job's labels", lifecycle.ErrInvalid)

// reasonAdopted is the Reason of a job that had ended when it was adopted.
const reasonAdopted = "Adopted"

func wasAdoptedEnded(status *lifecycle.Status) bool {
	return status.State.Terminal() && status.Reason == reasonAdopted && !members.AdoptedAt(status).IsZero()
}

// adopt writes the first record of a job that other code started. It has the spec's size and
// revision and a launch that is done, so that nothing restarts and nothing starts.
func (p *planner) adopt() {
	adoption := p.Spec.Adopt
	id, state := cmp.Or(adoption.SubmissionID, statusformat.Unlabeled), cmp.Or(adoption.State, lifecycle.Running)
	if !state.Active() && !state.Terminal() {
		p.plan.Err = fmt.Errorf("%w: Spec.Adopt: a job cannot be adopted in state %.40q", lifecycle.ErrInvalid, state)
		return
	}
	if err := statusformat.CheckID(id); err != nil {
		p.plan.Err = fmt.Errorf("%w: Spec.Adopt: %w", lifecycle.ErrInvalid, err)
		return
	}
	next := p.opened()
	next.Submission, next.State = id, state
	if !adoption.Since.IsZero() {
		next.Since = timestamp.RoundDown(adoption.Since)
	}
	if next.LaunchDeadline, next.LaunchDone = timestamp.RoundUp(p.Now), true; next.PodOrigin != origin.External {
		next.PodOrigin = origin.Adopted
	}
	if state.Terminal() {
		next.Reason = reasonAdopted
	}
	// An ID that was left out by mistake would cost an ended job its pods, as those of another submission.
	if state.Active() || adoption.SubmissionID == "" {
		if _, complete := p.listLive(); !complete {
			return
		}
		if p.plan.Err = cmp.Or(p.checkAdoptedID(state), p.checkFit(next)); p.plan.Err != nil {
			return
		}
	}
	p.write(next)
}

// checkFit refuses a spec under which a job that has not ended would lose its pods.
func (p *planner) checkFit(next lifecycle.Status) error {
	if !next.State.Active() {
		return nil
	}
	external := next.PodOrigin == origin.External
	pods := slices.DeleteFunc(p.Table.First(members.Present, p.count(members.Present)), func(r *members.Row) bool {
		return !external && r.Submission != p.Spec.Adopt.SubmissionID
	})
	submission := grouping.Submission{Job: p.Table.Submission.Job, ID: next.Submission}
	// An external job waits for a missing pod for as long as it takes.
	if misfit := p.Table.Misfit(submission, pods, p.Spec.Members, next.State == lifecycle.Running && !external); misfit != "" {
		return fmt.Errorf("%w: Spec.Adopt: the spec does not fit the pods: %s", lifecycle.ErrInvalid, misfit)
	}
	return nil
}

// checkAdoptedID returns an error if no pod has the adoption's submission ID.
func (p *planner) checkAdoptedID(state lifecycle.State) error {
	id, pods := p.Spec.Adopt.SubmissionID, p.Table.First(members.Present, 1)
	var problem string
	switch {
	case len(pods) == 0 && state.Terminal(), len(pods) > 0 && p.Spec.PodOrigin == origin.External, p.podOfSubmission(id) != nil:
		return nil
	case len(pods) == 0:
		return ErrNothingToAdopt
	case id == "":
		problem = fmt.Sprintf("its ID is empty, but pod %s has the submission ID %q", pods[0].Name, pods[0].Submission)
	case p.podOfSubmission("") != nil:
		problem = fmt.Sprintf("no pod of the job has the submission ID %q; leave the ID empty to adopt the pods that have none", id)
	default:
		problem = fmt.Sprintf("no pod of the job has the submission ID %q", id)
	}
	return fmt.Errorf("%w: Spec.Adopt: %s", lifecycle.ErrInvalid, problem)
}
