package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/lifecycle"
)

// ErrPodsExist is podsteward.ErrPodsExist.
var ErrPodsExist = errors.New("the job has no record, but it has pods")

// startJob plans for a job with no record. Pods of a deleted record are released first,
// since in a namespace that is being deleted no new record can be written.
func (p *planner) startJob() {
	switch {
	case p.releasePods() || p.Spec.Err != nil:
	case p.Spec.Adopt != nil:
		p.adopt()
	case p.Spec.PodOrigin == origin.External || p.nothingIsUnaccounted():
		p.open()
	}
	if p.plan.Idle() {
		p.reportSpec()
	}
}

// markUnaccounted flags a pod that is someone else's, or ours and unfinished, while no record says what it is for.
func (m *marker) markUnaccounted() {
	row := m.row
	leftOver := row.Terminating() || row.Own && row.Exited
	m.set(members.Unaccounted, m.state == "" && row.Present() && !leftOver)
}

// nothingIsUnaccounted reports whether a live list has shown no such pod.
func (p *planner) nothingIsUnaccounted() bool {
	if _, complete := p.listLive(); !complete {
		return false
	}
	for _, row := range p.Table.First(members.Unaccounted, 1) {
		p.plan.Err = fmt.Errorf("%w, %s among them: set Spec.Adopt to take them over, or abort the job to delete them", ErrPodsExist, row.Name)
	}
	return p.count(members.Unaccounted) == 0
}

// reportSpec says in a placeholder why the job cannot start. It creates none for a job that other
// code may have started: through a mirror, it would overwrite the status that Adopt is filled in from.
func (p *planner) reportSpec() {
	problem, next := p.specProblem(), p.Placeholder
	theirs := p.Spec.Adopt != nil || p.count(members.Unaccounted) > 0
	if problem == "" || next.State == "" && theirs {
		return
	}
	if next.State == "" {
		next = p.apply(next, lifecycle.Open{Members: 1})
		next.Members = 0
	}
	next = p.apply(next, lifecycle.Block{Submission: next.Submission, State: next.State, Message: problem})
	if next != p.Placeholder && p.mayWrite() {
		p.plan.Status, p.plan.Paced = &next, true
	}
}

// open starts the submission that the spec asks for, or resumes or revises a suspended one.
func (p *planner) open() bool {
	if !p.hasCurrentSpec() {
		return false
	}
	next := p.opened()
	if p.Spec.ChoosesID && p.Status.State != lifecycle.Suspended {
		if planned, complete := p.listLive(); !complete {
			return planned
		}
		if p.plan.Err = p.checkChosenID(); p.plan.Err != nil {
			return false
		}
		next.Submission = p.Step.ChosenID
	}
	return p.write(next)
}

func (p *planner) opened() lifecycle.Status {
	spec, status := &p.Spec, p.Status
	next := p.apply(status, lifecycle.Open{
		From: status.State, Submission: status.Submission, Members: max(spec.Members, 1), Revision: spec.Revision, Suspend: spec.Suspend,
	})
	next.Members, next.PodOrigin = int32(spec.Members), spec.PodOrigin
	if spec.GatedStart && !spec.Suspend {
		next.CreateRefusedSince = status.CreateRefusedSince // see restartToFreeQuota
	}
	return next
}

func (p *planner) checkChosenID() error {
	id := p.Step.ChosenID
	if err := statusformat.CheckID(id); err != nil {
		return fmt.Errorf("%w: Spec.SubmissionID: %w", lifecycle.ErrInvalid, err)
	}
	if id == statusformat.Unlabeled {
		return fmt.Errorf("%w: Spec.SubmissionID: %q is reserved for adopted pods that have no ID", lifecycle.ErrInvalid, id)
	}
	if id == p.Status.Submission {
		return fmt.Errorf("%w: Spec.SubmissionID: %q is that of the previous attempt", lifecycle.ErrInvalid, id)
	}
	if row := p.podOfSubmission(id); row != nil && p.Spec.PodOrigin != origin.External {
		return fmt.Errorf("%w: Spec.SubmissionID: %q is that of pod %s, which still exists", lifecycle.ErrInvalid, id, row.Name)
	}
	return nil
}

func (p *planner) podOfSubmission(id string) *members.Row {
	rows := p.Table.First(members.Present, p.count(members.Present))
	if i := slices.IndexFunc(rows, func(r *members.Row) bool { return r.Submission == id }); i >= 0 {
		return rows[i]
	}
	return nil
}

// waitForEarlierPods holds a submission's first pod back until earlier ones are gone, and reports
// whether it must wait. A restart has seen to that, but a first attempt may follow a deleted
// job of the same name, whose pods the informer need not show.
func (p *planner) waitForEarlierPods() bool {
	s := &p.Status
	begun := s.Created != "" || s.Replacements != "" || !s.LaunchDeadline.IsZero() || s.PodOrigin == origin.External
	if begun || p.Notes.Cleared || s.Attempt > 1 && p.count(members.Remaining) == 0 {
		return false
	}
	switch planned, left, gone := p.remove(true); {
	case gone:
		p.plan.Cleared = true
	case planned:
	case left == s.Blocked || left == confirming:
		p.block(s.Blocked) // the list is unfinished, and there is nothing new to say
	case left != "":
		p.block("Waiting for an earlier submission: " + left)
	default:
		p.block("")
	}
	return !p.plan.Cleared
}
