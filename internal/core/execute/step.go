package execute

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

const (
	// stepTime is how long a step starts new work for.
	stepTime = 3 * time.Second
	// maxPlans ends a step that keeps losing the status to other writers.
	maxPlans = 64
	// maxLateReads is what one decision can need: a list and its cause by name, and again after a lost write.
	maxLateReads = 4
	// listLasts is how long a list can be completed by reads in later steps.
	listLasts = 5 * time.Minute
)

// step is one call of the Steward for one job.
type step struct {
	*Executor
	job     grouping.Job
	request *Request
	state   *jobState
	input   core.Input
	budget  budget

	confirmation confirmation
	// incarnation is that of the first status that the step saw, once hasStatus.
	incarnation string
	hasStatus   bool
	// deletedObjects has the other objects that the step has asked to go.
	deletedObjects sets.Set[objectKey]
	// justRead says that the last plan read from the API server.
	justRead bool
	// swapsLost counts the writes that lost to an edit of something else in the record's object.
	swapsLost int
	// lateReads counts the plans that wanted to read once the budget was spent.
	lateReads int
	// askedForSlot says that a plan wanted to launch.
	askedForSlot bool
	// askedTime says that the step has asked for the API server's time.
	askedTime bool

	result Result
	wake   time.Time
	// blocked is the last plan's, for the result.
	blocked string
	// err is the first failure that the step went on from.
	err error
}

// Step takes one step for the job.
func (e *Executor) Step(ctx context.Context, job grouping.Job, request Request) (Result, error) {
	var result Result
	err := e.withStep(ctx, job, &request, func(s *step, updates podUpdates) error {
		if request.Call == members.Release && !s.holdsAPod() {
			s.state.table = nil
			return nil
		}
		err := s.run(ctx, updates)
		if err == nil {
			s.state.unreadableSince = time.Time{}
		}
		s.releaseOverdue(ctx)
		result = s.result
		result.Status, result.RequeueAfter = cmp.Or(s.input.Status, s.input.Placeholder), s.untilWake()
		if result.Status.Blocked = cmp.Or(s.blocked, result.Status.Blocked); s.input.Status.State != "" {
			result.Pods = s.state.table.PodCounts()
		}
		return err
	})
	return result, err
}

// withStep runs fn in the job's turn, and then keeps the job's state if a later step will want it.
func (e *Executor) withStep(ctx context.Context, job grouping.Job, request *Request, fn func(*step, podUpdates) error) error {
	if !e.cache.HasSynced() {
		return fmt.Errorf("job %s: %w", job, podcache.ErrNotSynced)
	}
	slot, err := e.jobs.acquire(ctx, job)
	if err != nil {
		return fmt.Errorf("job %s: %w", job, err)
	}
	keep, returned := false, false
	defer func() {
		if !returned { // a panic in a callback leaves nothing half done behind
			slot.state = jobState{launch: slot.state.launch}
			keep = slot.state.launch != nil
		}
		e.jobs.release(slot, keep)
	}()

	s := &step{Executor: e, job: job, request: request, state: &slot.state}
	s.input = core.Input{Matching: request.Matching, Retrying: request.Retrying}
	s.input.View = members.View{Call: request.Call, Options: &e.config.Plan, Spec: request.Spec, Notes: &s.state.notes}
	s.input.Step.Batch = batchSize(ctx)
	err = fn(s, s.collectUpdates(e.jobs.takeInbox(slot)))
	keep, returned = s.finish(err), true
	return err
}

func (s *step) run(ctx context.Context, updates podUpdates) error {
	// The updates were collected before this read, so that the status is no older than any pod in them.
	// In the other order, a slow replica would take the next submission's pods for strays.
	readErr := s.readStatus(ctx, !updates.written)
	if readErr != nil && apierr.IsAbsent(readErr) {
		s.takeAbsence()
	} else if readErr != nil {
		s.applyUpdates(updates)
		return readErr
	}
	s.follow()
	s.applyUpdates(updates)
	s.confirmation.learned = s.state.table.Learned
	s.planAskingAgain(len(updates.changes) > 0)

	err := s.performPlans(ctx)
	if s.request.Call != members.Sync {
		return err
	}
	return cmp.Or(readErr, err)
}

func (s *step) performPlans(ctx context.Context) error {
	s.budget.begin(s.config.Clock, s.input.Step.Batch)
	for range maxPlans {
		if err := s.checkOwner(); err != nil {
			return s.failure(err)
		}
		if s.replaced() {
			return s.failure(nil) // reconfirmStatus has noted why
		}
		if err := s.learnServersClock(ctx); err != nil {
			return s.failure(err)
		}
		p := s.nextMove()
		if p.Idle() && !s.needsConfirmation(&p) {
			s.wake, s.result.Finalized = timestamp.Earliest(s.wake, p.Wake), p.Finalized && s.err == nil
			s.blocked = p.Blocked
			return s.failure(p.Err)
		}
		if err := cmp.Or(ctx.Err(), s.perform(ctx, &p)); err != nil {
			return s.failure(err)
		}
	}
	s.wake = s.now()
	return s.failure(nil)
}

// perform holds the order of calls. No plan can skip a part of it.
func (s *step) perform(ctx context.Context, p *core.Move) error {
	if s.justRead = p.Any(); s.justRead {
		s.read(ctx, p)
		return nil // what was read may change the rest
	}
	if s.needsConfirmation(p) {
		before := s.input.Status
		if err := s.confirm(ctx); err != nil || s.input.Status != before {
			return err
		}
	}
	switch {
	case p.CallsHooks():
		s.callHooks(ctx, p)
	case p.AskAgain:
		s.state.notes.AskedAt, s.state.notes.AskAt = s.now(), time.Time{}
		s.state.table.AskAgain()
	case p.Launch:
		return s.launch(ctx, p)
	case p.Status != nil:
		_, err := s.write(ctx, &p.Decision)
		return err
	default:
		s.act(ctx, p)
	}
	return nil
}

func (s *step) act(ctx context.Context, p *core.Move) {
	if p.Deliver {
		s.deliverOutcome(ctx)
	}
	if len(p.DeleteObjects)+len(p.Create)+len(p.Delete) > 0 {
		s.state.notes.List.Fresh = false
	}
	s.deleteObjects(ctx, p.DeleteObjects)
	s.settle() // afterwards, the cache would forget a new pod that has the name of one found gone
	s.createPods(ctx, p.Create)
	s.liftGates(ctx, p.Lift)
	s.releasePods(ctx, p.Release)
	s.stopPods(ctx, p.Stop)
	s.keepPods(ctx, p.Keep)
	s.deletePods(ctx, p.Delete)
}

// fail notes that a kind of work failed, and lets the step go on with the rest. If some of
// it succeeded, the job is woken at once: the queue's backoff would slow a large one to a crawl.
func (s *step) fail(work members.Work, err error, progressed bool) {
	s.input.Step.Stopped |= work
	switch {
	case progressed && apierr.Of(err) != apierr.NoPermission:
		s.wake = s.now()
	case s.err == nil:
		s.err, s.input.Step.Failure = err, err.Error()
		// Work that always fails, and takes the whole budget to do so, must not starve the rest.
		s.budget.begin(s.config.Clock, s.input.Step.Batch)
	}
}

func (s *step) failure(last error) error {
	if err := cmp.Or(s.err, last); err != nil {
		return fmt.Errorf("job %s: %w", s.job, err)
	}
	return nil
}

// finish ends the step, and reports whether the job's state is worth keeping.
func (s *step) finish(err error) (keep bool) {
	if s.state.awaitsSlot && !s.askedForSlot {
		s.state.awaitsSlot = false
		s.launcher.withdraw(s.job)
	}
	s.state.unfinished = !s.wake.IsZero() && !s.wake.After(s.now())
	table, list := s.state.table, &s.state.notes.List
	if table == nil {
		*s.state = jobState{launch: s.state.launch}
		return s.state.launch != nil
	}
	s.settle()
	table.ExpireReads()
	list.Fresh = list.Fresh && table.Count(members.Unread) > 0 && s.now().Sub(list.At) < listLasts
	state := s.input.Status.State
	if s.result.Finalized && state != "" {
		// A repeated call then costs one read. Only the table knows that a pod which the informer still shows is gone.
		if s.state.notes = (members.Notes{Finalized: true}); len(s.cache.Job(s.job)) == 0 {
			s.state.table = nil
		}
		return true
	}
	atRest := state == "" || state == lifecycle.Suspended || state.Terminal()
	comesBack := !atRest || err != nil || !s.wake.IsZero()
	return comesBack || table.Count(members.Present) > 0 || s.state.record.cacheIsBehind()
}

func (s *step) now() time.Time { return s.config.Clock.Now() }

func (s *step) untilWake() time.Duration {
	if s.wake.IsZero() {
		return 0
	}
	return max(s.wake.Sub(s.now()), time.Millisecond)
}
