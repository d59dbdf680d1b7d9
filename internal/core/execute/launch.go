package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
)

// launch is one call of a spec's launch function, which runs beside the job's steps.
type launch struct {
	submission string
	cancel     context.CancelFunc
	// err and timedOut may be read once done is closed.
	done     chan struct{}
	err      error
	timedOut bool
	// polled says that a step has seen it return.
	polled bool
}

// launch takes a slot, records the launch, and makes the call only if that write won.
func (s *step) launch(ctx context.Context, p *core.Move) error {
	s.askedForSlot = true
	if s.state.awaitsSlot = !s.launcher.reserve(s.job); s.state.awaitsSlot {
		s.input.Step.Stopped |= members.Launching
		s.input.Step.Failure = fmt.Sprintf("Waiting for one of the %d launches in flight to return.", s.launcher.limit)
		return nil
	}
	won := false
	defer func() {
		if !won {
			s.launcher.free()
		}
	}()
	if !s.prepare(ctx, members.Launching) {
		return nil
	}
	won, err := s.recordLaunch(ctx, p.Decision)
	//safeguard:always only the winner launches
	if won {
		s.startLaunch(ctx)
	}
	return err
}

// recordLaunch writes the launch's deadline, and reports whether this process is to make the call.
// A write so slow that it ate into the launch's time is followed by one that allows for that.
func (s *step) recordLaunch(ctx context.Context, claim decide.Decision) (won bool, err error) {
	timeout := s.input.Spec.LaunchTimeout
	s.state.claim = claim.Status.LaunchToken
	var allowance time.Duration
	for {
		began := s.now()
		next, err := ledger.Apply(*claim.Status, began, "", ledger.Launch{Token: s.state.claim, Deadline: began.Add(allowance + timeout)})
		if err != nil {
			return false, err
		}
		claim.Status = &next
		if won, err = s.write(ctx, &claim); !won || next.LaunchDeadline.Sub(s.now()) >= timeout-timeout/10 {
			return won, err
		}
		allowance = s.now().Sub(began)
	}
}

func (s *step) startLaunch(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.input.Status.LaunchDeadline.Sub(s.now()))
	l := &launch{submission: s.input.Status.Submission, cancel: cancel, done: make(chan struct{})}
	s.state.claim = ""
	s.state.launch, s.input.Launch = l, members.Launch{Submission: l.submission, Running: true}
	e, call, submission := s.Executor, s.request.Launch, s.state.table.Submission
	slot := e.jobs.hold(submission.Job)
	go func() {
		defer e.launcher.free()
		defer cancel()
		l.err = withoutPanic(ctx, func(ctx context.Context) error { return call(ctx, submission) })
		l.timedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
		close(l.done)
		e.jobs.letGo(slot, true)
		e.enqueue(submission.Job)
	}()
}

// pollLaunch gives the plan the job's launch, and reports whether that has just returned.
func (s *step) pollLaunch() (returned bool) {
	l := s.state.launch
	if l == nil {
		return false
	}
	if s.input.Launch = l.progress(); !s.input.Launch.Running {
		returned, l.polled = !l.polled, true
	}
	return returned
}

func (l *launch) progress() members.Launch {
	select {
	case <-l.done:
		return members.Launch{Submission: l.submission, Err: l.err, TimedOut: l.timedOut}
	default:
		return members.Launch{Submission: l.submission, Running: true}
	}
}

// cancelUnwantedLaunch ends the launch of a submission about which a decision is recorded,
// and forgets one that the status has no more to learn of.
func (s *step) cancelUnwantedLaunch() {
	l, status := s.state.launch, &s.input.Status
	if l == nil {
		return
	}
	if status.Submission != l.submission || !status.State.Active() {
		l.cancel()
	}
	if status.Submission != l.submission || status.LaunchDone && l.polled {
		s.state.launch, s.input.Launch = nil, members.Launch{}
	}
}
