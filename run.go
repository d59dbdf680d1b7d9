package podsteward

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/lifecycle"
)

// run is the round of a Pending or Running job.
func (st *step) run(ctx context.Context) error {
	switch {
	case st.specIsStale(ctx):
		return nil
	case st.spec.Suspend:
		return st.restartFree(ctx, "Suspended", "The job was suspended.")
	case st.spec.Revision > st.status.Revision:
		return st.restartFree(ctx, "SpecChanged", fmt.Sprintf("The spec changed to revision %d.", st.spec.Revision))
	case st.spec.Members != st.roster.size:
		return invalid(st.job, fmt.Errorf("revision %d started with %d members and now has %d; raise the revision",
			st.spec.Revision, st.roster.size, st.spec.Members))
	}
	cached := st.cached()
	if ready, err := st.clearTheWay(ctx, cached); !ready {
		return err
	}
	// A stray changes nothing, and neither does a failure to delete it.
	strayErr := st.tidy(ctx, cached)
	if errors.Is(strayErr, errOvertaken) {
		return strayErr
	}
	if err := st.tend(ctx, cached.pods); err != nil {
		return err
	}
	return strayErr
}

func (st *step) restartFree(ctx context.Context, reason, message string) error {
	return st.apply(ctx, lifecycle.Restart{
		Submission: st.status.Submission, Revision: st.spec.Revision,
		Cause: lifecycle.Cause{Reason: reason, Message: message},
	})
}

// clearTheWay holds a submission's first pod back until earlier ones are gone.
// A restart has seen to that, but a first attempt may follow a deleted job of
// the same name, whose pods the cache need not show.
func (st *step) clearTheWay(ctx context.Context, cached look) (bool, error) {
	begun := st.status.Created != "" || st.memory.cleared
	if begun || st.status.Attempt > 1 && len(st.condemned(cached.pods)) == 0 {
		return true, nil
	}
	left, err := st.sweep(ctx, cached)
	if err != nil {
		return false, st.fail(ctx, err)
	}
	if left != "" {
		return false, st.block(ctx, "Waiting for an earlier submission: "+left)
	}
	st.memory.cleared = true
	return true, nil
}

// tend judges the submission, and decides its fate or carries on with it.
func (st *step) tend(ctx context.Context, pods []*corev1.Pod) error {
	c, err := st.takeCensus(ctx, pods, nil)
	if err != nil {
		return st.fail(ctx, err)
	}
	if st.mustAct(c) {
		var handled bool
		if c, handled, err = st.resolve(ctx, c); handled {
			return err
		}
	}
	if c.verdict.Succeeded {
		return st.apply(ctx, st.progress(c), lifecycle.Report{Submission: st.status.Submission, State: lifecycle.Succeeding})
	}
	return st.carryOn(ctx, c)
}

// carryOn creates missing pods and records how far the submission has come.
func (st *step) carryOn(ctx context.Context, c *census) error {
	batch := st.create(ctx, c)
	progress := st.progress(c)
	progress.CreateRefused = batch.refused
	if batch.fatal != nil {
		return st.apply(ctx, progress, lifecycle.Report{Submission: st.status.Submission, State: lifecycle.Failing, Cause: *batch.fatal})
	}
	events, urgent := []lifecycle.Event{progress}, len(progress.Created) > 0 || batch.refused && st.status.CreateRefusedSince.IsZero()

	state := st.latest.Status.State
	if state == lifecycle.Pending && c.started {
		state, urgent = lifecycle.Running, true
		events = append(events, lifecycle.Report{Submission: st.status.Submission, State: state})
	}
	if st.status.Recoveries > 0 && !c.troubled() {
		events = append(events, lifecycle.Recovery{Submission: st.status.Submission})
	}
	blocked := batch.blocked
	if blocked == "" && c.troubled() {
		blocked = c.cause().Message
	}
	if st.blockChanges(blocked) {
		events = append(events, lifecycle.Block{Submission: st.status.Submission, State: state, Message: blocked})
	}

	var err error
	if urgent {
		err = st.apply(ctx, events...)
	} else if len(events) > 1 || len(progress.Finished) > 0 {
		err = st.applyLater(ctx, events...)
	}
	if err == nil && batch.err != nil {
		err = fmt.Errorf("job %s: %w", st.job, batch.err)
	}
	return err
}

// progress returns what this process knows and the status does not.
func (st *step) progress(c *census) lifecycle.Progress {
	progress := lifecycle.Progress{Submission: st.status.Submission}
	for member := range st.roster.size {
		if st.memory.created.Has(member) && !c.created.Has(member) {
			progress.Created = append(progress.Created, member)
		}
		if st.memory.finished.Has(member) && !c.finished.Has(member) {
			progress.Finished = append(progress.Finished, member)
		}
	}
	return progress
}
