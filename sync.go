package podsteward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

const (
	// maxBatch caps the creates, the deletes and the reads by name of one round.
	// Raising it would let an older replica miss pods: see step.unconfirmed.
	maxBatch = 256
	// maxRounds caps the phases that one step goes through.
	maxRounds = 6
	// writeInterval spaces the status writes that decide nothing.
	writeInterval = time.Second
	// recheck is the longest wait for something that the informer may not report.
	recheck = 30 * time.Second
)

// Result is what one step found. It is meaningful beside an error too.
type Result struct {
	// Status is the job's status as last read or written. It is zero if the step
	// failed before reading it, or the job has no record.
	Status lifecycle.Status
	// RequeueAfter is when the job needs another step even if nothing changes.
	// Zero means never.
	RequeueAfter time.Duration
	// Forced names the pods that this step deleted by force.
	Forced []string
	// Finalized is set by Finalize once nothing of the job is left but its status.
	Finalized bool
}

// Sync moves a job one step towards spec: it starts it, creates its pods, judges
// them, retries, and tears them down. It never waits for a pod, makes a bounded
// number of API calls, and writes nothing if there is nothing to do.
//
// Call it again when the job is enqueued, after Result.RequeueAfter, and, with
// backoff, after an error. An error costs the job no retry.
func (s *Steward) Sync(ctx context.Context, job grouping.Job, spec Spec) (Result, error) {
	if err := errors.Join(spec.validate(), s.cannotRun); err != nil {
		return Result{}, invalid(job, err)
	}
	return s.take(ctx, &step{Steward: s, job: job, spec: spec})
}

// Finalize replaces Sync for a job whose owner is being deleted. It aborts the
// job if that is undecided, keeps a decided outcome, and removes every pod and
// resource, held and retained pods too. Call it as you would Sync, and remove
// the finalizer once Result.Finalized is set.
//
// The status stays in the store, where it stops a late Sync from starting the
// job again. It must go with the owner before the job's name is used afresh. In
// a namespace that is being deleted, Finalize does without a status that has gone.
func (s *Steward) Finalize(ctx context.Context, job grouping.Job) (Result, error) {
	return s.take(ctx, &step{Steward: s, job: job, finalizing: true})
}

// step is the state of one call.
type step struct {
	*Steward
	job        grouping.Job
	spec       Spec
	finalizing bool
	memory     *memory

	// latest is the record as last read or written.
	latest lifecycle.Record
	// status and roster are fixed for a round, which acts on one phase.
	status lifecycle.Status
	roster roster
	wake   time.Time
	result Result
	// tidying keeps the notes of a job at rest while its pods go. Without them,
	// each pod's removal would cost a list of the job.
	tidying bool
}

// errOvertaken ends a round whose phase another writer has ended.
var errOvertaken = errors.New("the job has moved on")

func (s *Steward) take(ctx context.Context, st *step) (Result, error) {
	if err := st.begin(ctx); err != nil {
		return Result{}, err
	}
	defer func() {
		state := st.latest.Status.State
		atRest := (state.Terminal() || state == lifecycle.Suspended) && !st.tidying
		s.memories.release(st.memory, !atRest || st.finalizing && !st.result.Finalized)
	}()
	err := st.advance(ctx)
	st.result.Status, st.result.RequeueAfter = st.latest.Status, st.untilWake()
	return st.result, err
}

// begin waits for the job's turn.
func (st *step) begin(ctx context.Context) (err error) {
	if err := st.opts.Scheme.Validate(st.job); err != nil {
		return invalid(st.job, err)
	}
	if !st.cache.HasSynced() {
		return fmt.Errorf("job %s: %w", st.job, podcache.ErrNotSynced)
	}
	if st.memory, err = st.memories.acquire(ctx, st.job); err != nil {
		return fmt.Errorf("job %s: %w", st.job, err)
	}
	return nil
}

func (st *step) advance(ctx context.Context) (err error) {
	// The reads may be for any job, and each that fails is scheduled again.
	if _, err := st.cache.Expire(ctx); err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Could not read pods that the informer has not shown")
	}
	if st.latest, err = st.guard.Get(ctx, st.job); err != nil {
		return err
	}
	for range maxRounds {
		// The caller spoke of the job that the step began with, not of its successor.
		if was := st.status.Incarnation; was != "" && was != st.latest.Status.Incarnation {
			return fmt.Errorf("job %s: %w: its record was deleted during the step", st.job, lifecycle.ErrStale)
		}
		st.status, st.wake = st.latest.Status, time.Time{}
		st.roster = newRoster(grouping.Submission{Job: st.job, ID: st.status.Submission}, int(st.status.Members))
		st.memories.enter(st.memory, phaseOf(st.status))

		switch err := st.round(ctx); {
		case errors.Is(err, errOvertaken):
		case err != nil:
			return err
		case phaseOf(st.latest.Status) == phaseOf(st.status):
			return nil
		}
	}
	st.wakeAt(st.now())
	return nil
}

func (st *step) round(ctx context.Context) error {
	if events := st.spec.intent(st.status); len(events) > 0 {
		return cmp.Or(st.apply(ctx, events...), errOvertaken) // the next round acts on it
	}
	switch state := st.status.State; {
	case st.finalizing && state.Outcome() == "":
		err := st.apply(ctx, lifecycle.Abort{Run: st.status.CurrentRun(), Message: "The job was deleted."})
		if state == "" && namespaceClosed(err) {
			return st.tearDown(ctx)
		}
		return err
	case state == "":
		return st.open(ctx)
	case state == lifecycle.Suspended:
		if err := st.open(ctx); err != nil || st.latest.Status.State != state {
			return err
		}
		return st.tidy(ctx, st.cached())
	case state.Active():
		return st.run(ctx)
	case state.Terminal() && !st.finalizing:
		return st.tidy(ctx, st.cached())
	default:
		return st.tearDown(ctx)
	}
}

// open starts the submission that the spec asks for, unless the spec is stale.
func (st *step) open(ctx context.Context) error {
	if st.specIsStale(ctx) {
		return nil
	}
	return st.apply(ctx, lifecycle.Open{
		From: st.status.State, Submission: st.status.Submission,
		Members: st.spec.Members, Revision: st.spec.Revision, Suspend: st.spec.Suspend,
	})
}

func (st *step) specIsStale(ctx context.Context) bool {
	stale := st.spec.Revision < st.status.Revision
	if stale {
		klog.FromContext(ctx).V(2).Info("Waiting for a newer spec", "job", st.job, "have", st.spec.Revision, "want", st.status.Revision)
	}
	return stale
}

func (st *step) apply(ctx context.Context, events ...lifecycle.Event) (err error) {
	st.latest, err = st.guard.ApplyTo(ctx, st.job, st.latest, events...)
	if refused(err) {
		return errOvertaken
	}
	return err
}

// applyLater is apply for events that decide nothing. It writes them at most
// once in writeInterval, so that a stream of pod events costs few writes.
func (st *step) applyLater(ctx context.Context, events ...lifecycle.Event) error {
	if st.now().Before(st.memory.nextWrite) {
		st.wakeAt(st.memory.nextWrite)
		return nil
	}
	st.memory.nextWrite = st.now().Add(writeInterval)
	return st.apply(ctx, events...)
}

// block records what the job is waiting for; "" for nothing.
func (st *step) block(ctx context.Context, message string) error {
	if !st.blockChanges(message) {
		return nil
	}
	return st.applyLater(ctx, lifecycle.Block{Submission: st.status.Submission, State: st.latest.Status.State, Message: message})
}

func (st *step) blockChanges(message string) bool {
	status := st.latest.Status
	if message == status.Blocked {
		return false
	}
	// The status holds the message as the transition trims it.
	next, _ := lifecycle.Transition(status, lifecycle.Block{Submission: status.Submission, State: status.State, Message: message}, time.Time{}, status.Submission)
	return phaseOf(status) == phaseOf(st.status) && next != status
}

// fail shows a failed call in the status, if it can, and returns it.
func (st *step) fail(ctx context.Context, cause error) error {
	if errors.Is(cause, errOvertaken) {
		return cause
	}
	if ctx.Err() == nil {
		if err := st.block(ctx, cause.Error()); err != nil {
			klog.FromContext(ctx).V(2).Info("Could not record what blocks the job", "job", st.job, "err", err)
		}
	}
	return fmt.Errorf("job %s: %w", st.job, cause)
}

// fence reads the status again and fails if the round's phase is over. What was
// read from the cluster before a fence that passes is safe to act on: had the
// status been read first, a slow replica could take the next submission's pods
// for strays.
func (st *step) fence(ctx context.Context) error {
	record, err := st.guard.Get(ctx, st.job)
	if err != nil {
		return err
	}
	if st.latest = record; phaseOf(record.Status) != phaseOf(st.status) {
		return errOvertaken
	}
	return nil
}

func (st *step) now() time.Time { return st.opts.Clock.Now() }

// wakeAt asks for another step no later than t. The zero time asks for none.
func (st *step) wakeAt(t time.Time) {
	if !t.IsZero() && (st.wake.IsZero() || t.Before(st.wake)) {
		st.wake = t
	}
}

func (st *step) untilWake() time.Duration {
	if st.wake.IsZero() {
		return 0
	}
	return max(st.wake.Sub(st.now()), time.Millisecond)
}
