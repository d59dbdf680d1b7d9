package lifecycle

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// Caps on text, in bytes. They keep the record small.
const (
	maxWord     = 253
	maxSentence = statusformat.MaxSentence
)

// Transition returns the status that follows s after event. It is pure: id is a
// fresh value from NewID, used only if the event opens a submission.
//
// A repeated event returns s and no error. A stale or backward one returns s and
// a *RefusedError. The caller must store the result by compare-and-swap, and on
// a conflict read the status and call Transition again.
func Transition(s Status, event Event, now time.Time, id string) (Status, error) {
	if event == nil {
		return s, fmt.Errorf("%w: the event is nil", ErrInvalid)
	}
	if err := statusformat.CheckID(id); err != nil {
		return s, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := s.validate(); err != nil {
		return s, err
	}
	from := s
	if s.IsPlaceholder() && !changesAPlaceholder(event) {
		from, id = Status{}, s.Incarnation
	}
	next, err := event.apply(from, now, id)
	if err != nil {
		return s, err
	}
	if err := next.validate(); err != nil {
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
		if err := s.expect(e.Submission); err != nil {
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
	case s.State == Suspended && !e.Suspend:
		s = s.skipTime(now)
	case s.State == Restarting:
		if id == s.Submission {
			return s, fmt.Errorf("%w: ID %q is not fresh", ErrInvalid, id)
		}
		if e.Suspend {
			s = s.skipTime(now)
		}
		s = Status{
			Version: s.Version, Incarnation: s.Incarnation, Run: s.Run, Retries: s.Retries,
			Attempt: s.Attempt + 1, Submission: id, DeadlineStart: s.DeadlineStart, OutcomeUndelivered: s.OutcomeUndelivered,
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
	return s.enter(state, now), nil
}

func (e Report) apply(s Status, now time.Time, _ string) (Status, error) {
	if e.State.rank() == 0 || e.State == Aborting || e.State == Restarting {
		return s, fmt.Errorf("%w: state %.40q cannot be reported", ErrInvalid, e.State)
	}
	if err := s.expect(e.Submission); err != nil {
		return s, err
	}
	outcome := s.State.Outcome()
	switch {
	case e.Retryable:
		return e.askForRetry(s, now)
	case e.State == s.State, s.State.Terminal() && e.State.Outcome() == outcome:
		return s, nil
	case e.State.rank() <= s.State.rank(),
		s.State == Restarting,
		outcome != "" && e.State != outcome,
		outcome == "" && e.State == Aborted:
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s and cannot become %s", s.State, e.State))
	case outcome != "" || e.State.Active():
		return s.enter(e.State, now), nil
	case e.State.rank() == rankDecided:
		return s.decide(e.State, e.Cause, now, e.HoldUntil)
	default:
		return s.decide(e.State, e.Cause, now, time.Time{})
	}
}

func (e Report) askForRetry(s Status, now time.Time) (Status, error) {
	switch {
	case e.State != Failing:
		return s, fmt.Errorf("%w: only Failing can be retryable, and not %s", ErrInvalid, e.State)
	case s.State == Restarting, s.State.Outcome() == Failed, s.RetryRequested:
		return s, nil
	case !s.State.Active():
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s and cannot be retried", s.State))
	}
	failed, err := s.decide(Failing, e.Cause, now, time.Time{})
	s.Version, s.RetryRequested, s.Reason, s.Message, s.Pod = statusformat.V2, true, failed.Reason, failed.Message, failed.Pod
	return s, err
}

func (e Restart) apply(s Status, now time.Time, _ string) (Status, error) {
	if e.Charge.User < 0 || e.Charge.Infrastructure < 0 {
		return s, fmt.Errorf("%w: charge %+v is negative", ErrInvalid, e.Charge)
	}
	if err := s.expect(e.Submission); err != nil {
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
	s, err := s.decide(Restarting, e.Cause, now, e.NotBefore)
	s.Revision = max(s.Revision, e.Revision)
	s.Retries.User += e.Charge.User
	s.Retries.Infrastructure += e.Charge.Infrastructure
	return s, err
}

func (e Abort) apply(s Status, now time.Time, id string) (Status, error) {
	if s.State == "" && e.Run.Incarnation == "" && (e.Run.Number == 0 || e.Run.Number == 1) {
		s = first(id)
	} else if err := s.expectRun(e.Run); err != nil {
		return s, err
	}
	switch s.State.Outcome() {
	case "":
		return s.decide(Aborting, Cause{Reason: "AbortRequested", Message: e.Message}, now, time.Time{})
	case Aborted:
		return s, nil
	default:
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is already %s and cannot be aborted", s.State))
	}
}

func (e Resubmit) apply(s Status, now time.Time, _ string) (Status, error) {
	if s.Run > 1 && e.Run.names(s.Incarnation, s.Run-1) {
		return s, nil
	}
	if err := s.expectRun(e.Run); err != nil {
		return s, err
	}
	switch {
	case s.PodOrigin == origin.External:
		return s, refuse(s, ErrBackward, "an external job never restarts")
	case s.State.Outcome() != "" && !s.State.Terminal():
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s; resubmit it once it is %s", s.State, s.State.Outcome()))
	case s.State.Terminal() && s.OutcomeUndelivered:
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s; resubmit it once that outcome has been delivered", s.State))
	}
	s.Run++
	s.Retries, s.DeadlineStart = Retries{}, metav1.Time{}
	return s.decide(Restarting, Cause{Reason: "Resubmitted", Message: e.Message}, now, time.Time{})
}

// first returns the beginning of a job's first record.
func first(id string) Status {
	return Status{Version: statusformat.V1, Incarnation: id, Run: 1, Attempt: 1, Submission: id}
}

// skipTime keeps the time spent in the present state out of the run's deadline.
func (s Status) skipTime(now time.Time) Status {
	if !s.DeadlineStart.IsZero() && now.After(s.Since.Time) {
		s.DeadlineStart = timestamp.RoundDown(s.DeadlineStart.Add(now.Sub(s.Since.Time)))
	}
	return s
}

// enter moves to state and drops the waits of the state before.
func (s Status) enter(state State, now time.Time) Status {
	if !s.State.Active() || !state.Active() {
		s.Blocked, s.Recoveries, s.NotBefore, s.CreateRefusedSince = "", 0, metav1.Time{}, metav1.Time{}
	}
	s.State, s.Since = state, timestamp.RoundDown(now)
	return s
}

// decide enters a state that records a decision, with its cause.
func (s Status) decide(state State, cause Cause, now, notBefore time.Time) (Status, error) {
	if cause.Pod != "" && s.Finished.Has(cause.Member) {
		return s, refuse(s, ErrStale, fmt.Sprintf("member %d is recorded as finished", cause.Member))
	}
	s = s.enter(state, now)
	s.Reason = printable.Line(cause.Reason, maxWord)
	s.Message = printable.Line(cause.Message, maxSentence)
	s.Pod = printable.Line(cause.Pod, maxWord)
	s.NotBefore, s.Retryable, s.RetryRequested = timestamp.RoundUp(notBefore), false, false
	return s, nil
}

func (s Status) expect(submission string) error {
	switch {
	case submission == "":
		return fmt.Errorf("%w: the event names no submission", ErrInvalid)
	case s.State == "":
		return refuse(s, ErrNoRecord, "the job has not started")
	case submission != s.Submission:
		return refuse(s, ErrStale, fmt.Sprintf("submission %.63q is not the current one, %q", submission, s.Submission))
	}
	return nil
}

func (s Status) expectRun(run RunRef) error {
	switch {
	case run.Number < 0:
		return fmt.Errorf("%w: run %d is negative", ErrInvalid, run.Number)
	case s.State == "":
		return refuse(s, ErrNoRecord, "the job has not started")
	case !run.names(s.Incarnation, s.Run):
		if !run.names(run.Incarnation, s.Run) {
			return refuse(s, ErrStale, fmt.Sprintf("run %d is not the current one, %d", max(run.Number, 1), s.Run))
		}
		return refuse(s, ErrStale, "the run is that of a deleted job of the same name")
	}
	return nil
}

func (r RunRef) names(incarnation string, number int32) bool {
	return (r.Incarnation == "" || r.Incarnation == incarnation) && (r.Number == number || r.Number == 0 && number == 1)
}
