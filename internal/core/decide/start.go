package decide

import (
	"errors"
	"fmt"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/lifecycle"
)

// ErrPodsExist is podsteward.ErrPodsExist.
var ErrPodsExist = errors.New("the job has no record, but it has pods")

// startJob writes a job's first record.
func (d *decider) startJob() {
	switch {
	case d.Spec.Err != nil:
	case d.Spec.Adopt != nil && d.Spec.Adopt.State != lifecycle.Suspended: // a suspended job has no pods to take over
		d.adopt()
	case d.Spec.PodOrigin == origin.External || d.nothingIsUnaccounted():
		d.open()
	}
	if d.decision.Status == nil && !d.Reads.Any() {
		d.reportSpec()
	}
}

// nothingIsUnaccounted reports whether a live list has shown no such pod.
func (d *decider) nothingIsUnaccounted() bool {
	if _, complete := d.ListLive(); !complete {
		return false
	}
	for _, row := range d.Table.First(members.Unaccounted, 1) {
		d.decision.Err = fmt.Errorf("%w, %s among them: set Spec.Adopt to take them over, or abort the job to delete them", ErrPodsExist, row.Name)
	}
	return d.Count(members.Unaccounted) == 0
}

// reportSpec says in a placeholder why the job cannot start. It creates none for a job that other
// code may have started: through a mirror, it would overwrite the status that Adopt is filled in from.
func (d *decider) reportSpec() {
	problem := d.specProblem()
	needsOldRecord := d.Predecessor.State != "" && d.Count(members.Present) > 0 // nothing else accounts for those pods
	theirs := d.Spec.Adopt != nil || d.Count(members.Unaccounted) > 0 || needsOldRecord
	if problem == "" || d.Placeholder.State == "" && theirs {
		return
	}
	ops := []ledger.Op{ledger.Placeholder{}, d.own(), ledger.Block{Message: problem}}
	if next := d.apply(d.Placeholder, ops...); next != d.Placeholder && d.mayWrite() {
		d.decision.Ops, d.decision.Status, d.decision.Paced = ops, &next, true
	}
}

// open starts the submission that the spec asks for, or resumes or revises a suspended one.
func (d *decider) open() bool {
	if !d.HasCurrentSpec() {
		return false
	}
	open := d.opening()
	if d.Spec.ChoosesID && d.Status.State != lifecycle.Suspended {
		if planned, complete := d.ListLive(); !complete {
			return planned
		}
		if d.Status.State == "" && d.Count(members.Remaining) > 0 {
			d.decision.Blocked = "Waiting for the pods of an earlier job that have this submission's ID: " + d.Table.Remaining().Describe(d.Options.Teardown, 0, nil)
			return false
		}
		if d.decision.Err = d.checkChosenID(); d.decision.Err != nil {
			return false
		}
		open.ID = d.Step.ChosenID
	}
	if d.Status.State == "" && d.Spec.Adopt != nil {
		open.Suspend = d.Spec.PodOrigin != origin.External
		return d.record(open, ledger.Inherit{Spent: d.Spec.Adopt.Spent})
	}
	if d.Spec.GatedStart && !d.Spec.Suspend {
		return d.record(open, ledger.Refused{Since: d.Status.CreateRefusedSince.Time}) // see restartToFreeQuota
	}
	return d.record(open)
}

func (d *decider) opening() ledger.Open {
	spec := &d.Spec
	return ledger.Open{
		Members: spec.Members, Groups: spec.Groups, PodOrigin: spec.PodOrigin, Revision: spec.Revision, RestartKey: spec.RestartKey,
		Suspend: spec.Suspend, Afresh: d.AsksForRestart(),
	}
}

func (d *decider) checkChosenID() error {
	id := d.Step.ChosenID
	if err := statusformat.CheckID(id); err != nil {
		return fmt.Errorf("%w: Spec.SubmissionID: %w", lifecycle.ErrInvalid, err)
	}
	if id == statusformat.Unlabeled {
		return fmt.Errorf("%w: Spec.SubmissionID: %q is reserved for adopted pods that have no ID", lifecycle.ErrInvalid, id)
	}
	if id == d.Status.Submission {
		return fmt.Errorf("%w: Spec.SubmissionID: %q is that of the previous attempt", lifecycle.ErrInvalid, id)
	}
	if row := d.Table.PodOfSubmission(id); row != nil && d.Spec.PodOrigin != origin.External {
		return fmt.Errorf("%w: Spec.SubmissionID: %q is that of pod %s, which still exists", lifecycle.ErrInvalid, id, row.Name)
	}
	return nil
}
