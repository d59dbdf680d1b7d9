package lifecycle

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Transition returns the status that follows s after event. It is pure: id is a
// fresh value from NewID, used only if the event opens a submission.
//
// The result has the latest version of the format. A repeated event returns s and no error. A stale or backward one returns s and
// a *RefusedError. The caller must store the result by compare-and-swap, and on
// a conflict read the status and call Transition again.
func Transition(s Status, event Event, now time.Time, id string) (Status, error) {
	if event == nil {
		return s, fmt.Errorf("%w: the event is nil", ErrInvalid)
	}
	if err := statusformat.CheckID(id); err != nil {
		return s, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := s.Validate(); err != nil {
		return s, err
	}
	upgraded := s.Upgraded()
	from := upgraded
	if s.IsPlaceholder() && !changesAPlaceholder(event) {
		from, id = Status{}, s.Incarnation
	}
	next, err := event.apply(from, now, id)
	if err != nil || next == upgraded {
		return s, err
	}
	if err := next.Validate(); err != nil {
		return s, unreadable(err)
	}
	return next, nil
}

func changesAPlaceholder(event Event) bool {
	switch event.(type) {
	case Abort, *Abort, Block, *Block:
		return true
	}
	return false
}

func (e Open) apply(s Status, now time.Time, id string) (Status, error) {
	switch {
	case e.Members < 1 || e.Members > MaxMembers:
		return s, fmt.Errorf("%w: %d members; a job has from 1 to %d", ErrInvalid, e.Members, MaxMembers)
	case e.Revision < 0:
		return s, fmt.Errorf("%w: revision %d is negative", ErrInvalid, e.Revision)
	case e.From != "" && e.From != Suspended && e.From != Restarting:
		return s, fmt.Errorf("%w: no submission opens from %.40q", ErrInvalid, e.From)
	case e.From == "" && e.Submission != "":
		return s, fmt.Errorf("%w: a new job's submission ID cannot be chosen", ErrInvalid)
	case e.From == "" && s.State != "":
		return s, nil
	case e.From != "":
		if err := expect(s, e.Submission); err != nil {
			return s, err
		}
	}
	switch {
	case e.Revision < s.Revision:
		return s, refuse(s, ErrStale, fmt.Sprintf("revision %d is below the recorded %d", e.Revision, s.Revision))
	case e.From == Suspended && s.State.Active() && !e.Suspend:
		return s, nil
	case e.From != s.State:
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s, not %s", s.State, e.From))
	case s.State == "":
		s = first(id)
	case s.State == Restarting:
		if id == s.Submission {
			return s, fmt.Errorf("%w: ID %q is not fresh", ErrInvalid, id)
		}
		s = Status{
			Version: s.Version, Incarnation: s.Incarnation, Owner: s.Owner, PreviousOwner: s.PreviousOwner,
			Run: s.Run, Attempt: s.Attempt + 1, FirstAttempt: s.FirstAttempt, Submission: id, RestartKey: s.RestartKey,
			Retries: s.Retries, Totals: s.Totals, RecentFailures: s.RecentFailures,
			DeadlineStart: s.DeadlineStart, SuspendedAt: s.SuspendedAt, OutcomeUndelivered: s.OutcomeUndelivered,
		}
	}
	s.Members, s.Revision = int32(e.Members), e.Revision
	state := Pending
	if e.Suspend {
		state = Suspended
	}
	if s.State == state {
		return s, nil
	}
	return enter(s, state, now), nil
}

func (e Report) apply(s Status, now time.Time, _ string) (Status, error) {
	if rank(e.State) == 0 || e.State == Aborting || e.State == Restarting {
		return s, fmt.Errorf("%w: state %.40q cannot be reported", ErrInvalid, e.State)
	}
	if err := expect(s, e.Submission); err != nil {
		return s, err
	}
	outcome := s.State.Outcome()
	switch {
	case e.Retryable:
		return e.askForRetry(s, now)
	case e.State == s.State, s.State.Terminal() && e.State.Outcome() == outcome:
		return s, nil
	case rank(e.State) <= rank(s.State),
		s.State == Restarting,
		outcome != "" && e.State != outcome,
		outcome == "" && e.State == Aborted:
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s and cannot become %s", s.State, e.State))
	case outcome != "" || e.State.Active():
		return enter(s, e.State, now), nil
	case rank(e.State) == rankDecided:
		s.Reported = true
	}
	return decide(s, e.State, e.Cause, now, time.Time{})
}

func (e Report) askForRetry(s Status, now time.Time) (Status, error) {
	switch {
	case e.State != Failing:
		return s, fmt.Errorf("%w: only Failing can be retryable, and not %s", ErrInvalid, e.State)
	case s.State == Restarting, s.State.Outcome() == Failed:
		return s, nil
	case s.RetryRequested && (s.Groups == "" || s.Pod == "" || s.Pod == e.Cause.Pod):
		return s, nil
	case s.RetryRequested && e.Cause.Pod != "": // it may be of another slice
		return s, fmt.Errorf("%w: the report on pod %s has yet to be acted on; report this one again", ErrConflict, s.Pod)
	case !s.State.Active():
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s and cannot be retried", s.State))
	}
	if s.Groups != "" {
		e.Cause.Member = -1 // the pod's name says which
	}
	failed, err := decide(s, Failing, e.Cause, now, time.Time{})
	s.RetryRequested, s.Reason, s.Message, s.Pod = true, failed.Reason, failed.Message, failed.Pod
	return s, err
}

func (e Restart) apply(s Status, now time.Time, _ string) (Status, error) {
	if e.Charge.User < 0 || e.Charge.Infrastructure < 0 {
		return s, fmt.Errorf("%w: charge %+v is negative", ErrInvalid, e.Charge)
	}
	if err := expect(s, e.Submission); err != nil {
		return s, err
	}
	if s.State.Outcome() != "" {
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s and cannot restart", s.State))
	}
	if s.State == Restarting {
		if e.Revision > s.Revision {
			s.Revision, s.NotBefore = e.Revision, metav1.Time{}
		}
		return s, nil
	}
	s, err := decide(s, Restarting, e.Cause, now, e.NotBefore)
	s.Revision = max(s.Revision, e.Revision)
	s.Retries.User += e.Charge.User
	s.Retries.Infrastructure += e.Charge.Infrastructure
	s.Totals.Retries.User += e.Charge.User
	s.Totals.Retries.Infrastructure += e.Charge.Infrastructure
	return s, err
}

func (e Abort) apply(s Status, now time.Time, id string) (Status, error) {
	if s.State == "" && e.Run.Incarnation == "" && (e.Run.Number == 0 || e.Run.Number == 1) {
		s = first(id)
	} else if err := expectRun(s, e.Run); err != nil {
		return s, err
	}
	switch s.State.Outcome() {
	case "":
		return decide(s, Aborting, Cause{Reason: jobstatus.ReasonAbortRequested, Message: e.Message}, now, time.Time{})
	case Aborted:
		return s, nil
	default:
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is already %s and cannot be aborted", s.State))
	}
}

func (e Resubmit) apply(s Status, now time.Time, _ string) (Status, error) {
	if s.Run > 1 && names(e.Run, s.Incarnation, s.Run-1) {
		return s, nil
	}
	if err := expectRun(s, e.Run); err != nil {
		return s, err
	}
	switch {
	case s.PodOrigin == origin.External:
		return s, refuse(s, ErrBackward, "an external job never restarts")
	case s.State.Outcome() != "" && !s.State.Terminal():
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s; resubmit it once it is %s", s.State, s.State.Outcome()))
	//safeguard:never delivery before a resubmit
	case s.State.Terminal() && s.OutcomeUndelivered:
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s; resubmit it once that outcome has been delivered", s.State))
	}
	if s.FirstAttempt = max(s.FirstAttempt, s.Attempt); s.State.Terminal() {
		s.FirstAttempt = s.Attempt + 1
	}
	s.Run++
	s.Retries, s.Totals, s.RecentFailures, s.Reported = Retries{}, jobstatus.Totals{}, "", false
	s.DeadlineStart, s.SuspendedAt = metav1.Time{}, metav1.Time{}
	return decide(s, Restarting, Cause{Reason: jobstatus.ReasonResubmitted, Message: e.Message}, now, time.Time{})
}

// first returns the beginning of a job's first record.
func first(id string) Status {
	return Status{Version: statusformat.Version, Incarnation: id, Run: 1, Attempt: 1, FirstAttempt: 1, Submission: id}
}

// enter moves to state and drops the waits of the state before.
func enter(s Status, state State, now time.Time) Status {
	if !s.State.Active() || !state.Active() {
		s.Blocked, s.Recoveries, s.NotBefore, s.CreateRefusedSince = "", 0, metav1.Time{}, metav1.Time{}
	}
	s.State, s.Since = state, timestamp.RoundDown(now)
	return s
}

// decide enters a state that records a decision, with its cause.
func decide(s Status, state State, cause Cause, now, notBefore time.Time) (Status, error) {
	if cause.Pod != "" && s.Finished.Has(cause.Member) {
		return s, refuse(s, ErrStale, fmt.Sprintf("member %d is recorded as finished", cause.Member))
	}
	s.Unstarted, s.Unsettled, s.KeepsResults = s.Unstarted || s.State == Suspended, false, false
	s = enter(s, state, now)
	s.Reason = statusformat.Word(cause.Reason)
	s.Message = statusformat.Sentence(cause.Message)
	s.Pod = statusformat.Word(cause.Pod)
	s.NotBefore, s.Retryable, s.RetryRequested = timestamp.RoundUp(notBefore), false, false
	return s, nil
}

func expect(s Status, submission string) error {
	switch {
	case submission == "":
		return fmt.Errorf("%w: the event names no submission", ErrInvalid)
	case s.State == "":
		return refuse(s, ErrNoRecord, "the job has not started")
	//safeguard:never submission check
	case submission != s.Submission:
		return refuse(s, ErrStale, fmt.Sprintf("submission %.63q is not the current one, %q", submission, s.Submission))
	}
	return nil
}

func expectRun(s Status, run RunRef) error {
	switch {
	case run.Number < 0:
		return fmt.Errorf("%w: run %d is negative", ErrInvalid, run.Number)
	case s.State == "":
		return refuse(s, ErrNoRecord, "the job has not started")
	case !names(run, s.Incarnation, s.Run):
		if !names(run, run.Incarnation, s.Run) {
			return refuse(s, ErrStale, fmt.Sprintf("run %d is not the current one, %d", max(run.Number, 1), s.Run))
		}
		return refuse(s, ErrStale, "the run is that of a deleted job of the same name")
	}
	return nil
}

func names(r RunRef, incarnation string, number int32) bool {
	return (r.Incarnation == "" || r.Incarnation == incarnation) && (r.Number == number || r.Number == 0 && number == 1)
}
