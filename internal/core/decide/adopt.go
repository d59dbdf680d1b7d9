package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/lifecycle"
)

// ErrNothingToAdopt is podsteward.ErrNothingToAdopt.
var ErrNothingToAdopt = fmt.Errorf("%w: Spec.Adopt: nothing to adopt: no pod has the job's labels", lifecycle.ErrInvalid)

// adopt writes the first record of a job that other code started. It has the spec's size and
// revision and a launch that is done, so that nothing restarts and nothing starts.
func (d *decider) adopt() {
	adoption := d.Spec.Adopt
	id, state := cmp.Or(adoption.SubmissionID, statusformat.Unlabeled), cmp.Or(adoption.State, lifecycle.Running)
	if !state.Active() && !state.Terminal() {
		d.decision.Err = fmt.Errorf("%w: Spec.Adopt: a job cannot be adopted in state %.40q", lifecycle.ErrInvalid, state)
		return
	}
	if state.Active() && d.Spec.Groups != nil {
		d.decision.Err = fmt.Errorf("%w: Spec.Adopt: a job with Spec.Groups can be adopted only while it is suspended, or once it has ended", lifecycle.ErrInvalid)
		return
	}
	if err := statusformat.CheckID(id); err != nil {
		d.decision.Err = fmt.Errorf("%w: Spec.Adopt: %w", lifecycle.ErrInvalid, err)
		return
	}
	// An ID that was left out by mistake would cost an ended job its pods, as those of another submission.
	if state.Active() || adoption.SubmissionID == "" {
		if _, complete := d.ListLive(); !complete {
			return
		}
		if d.decision.Err = cmp.Or(d.checkAdoptedID(state), d.checkFit(id, state)); d.decision.Err != nil {
			return
		}
	}
	open := d.opening()
	open.ID = id
	d.record(open, ledger.Adopt{State: state, Since: adoption.Since, MembersBy: d.Now.Add(d.Spec.LaunchTimeout), Spent: adoption.Spent})
}

// checkFit refuses a spec under which a job that has not ended would lose its pods.
func (d *decider) checkFit(id string, state lifecycle.State) error {
	if !state.Active() {
		return nil
	}
	external := d.Spec.PodOrigin == origin.External
	pods := slices.DeleteFunc(d.Table.All(members.Present), func(r *members.Row) bool {
		return !external && r.Submission != d.Spec.Adopt.SubmissionID
	})
	submission := grouping.Submission{Job: d.Table.Submission.Job, ID: id}
	// An external job waits for a missing pod for as long as it takes.
	if misfit := d.Table.Misfit(submission, pods, d.Spec.Members, state == lifecycle.Running && !external); misfit != "" {
		return fmt.Errorf("%w: Spec.Adopt: the spec does not fit the pods: %s", lifecycle.ErrInvalid, misfit)
	}
	return nil
}

// checkAdoptedID returns an error if no pod has the adoption's submission ID.
func (d *decider) checkAdoptedID(state lifecycle.State) error {
	id, pods := d.Spec.Adopt.SubmissionID, d.Table.First(members.Present, 1)
	var problem string
	switch {
	case len(pods) == 0 && state.Terminal(), len(pods) > 0 && d.Spec.PodOrigin == origin.External, d.Table.PodOfSubmission(id) != nil:
		return nil
	case len(pods) == 0:
		return ErrNothingToAdopt
	case id == "":
		problem = fmt.Sprintf("its ID is empty, but pod %s has the submission ID %q", pods[0].Name, pods[0].Submission)
	case d.Table.PodOfSubmission("") != nil:
		problem = fmt.Sprintf("no pod of the job has the submission ID %q; leave the ID empty to adopt the pods that have none", id)
	default:
		problem = fmt.Sprintf("no pod of the job has the submission ID %q", id)
	}
	return fmt.Errorf("%w: Spec.Adopt: %s", lifecycle.ErrInvalid, problem)
}
