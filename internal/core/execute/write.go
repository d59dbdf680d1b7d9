package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

// write stores the plan's status by compare-and-swap, and reports whether it won. One that
// lost is not judged again: the next plan is made from the winner's.
func (s *step) write(ctx context.Context, p *decide.Decision) (won bool, err error) {
	from, to := s.input.Status, *p.Status
	if err := ledger.Check(s.state.record.Status, to); err != nil {
		return false, fmt.Errorf("the next status breaks a rule, and is not written: %w", err)
	}
	if p.Paced {
		s.state.notes.WrittenAt = s.now()
	}
	old := s.state.record.Record
	record, err := s.records.store.Swap(ctx, s.job, old, to)
	switch {
	case errors.Is(err, lifecycle.ErrConflict):
		if from.State == "" {
			s.state.notes.List.Fresh = false // a record may have come and gone since, and left pods
		}
		if s.budget.late() { // a write may be planned at any time, so it could be lost again and again
			s.input.Step.Stopped, s.wake = s.input.Step.Stopped|members.Writing, s.now()
		}
		if err := s.confirm(ctx); err != nil {
			return false, err
		}
		//safeguard:never judging again after a conflict
		if s.state.record.Status != old.Status {
			return false, nil
		}
		// Only something else in the record's object has changed. To plan again could mean to prepare again, and lose again.
		if s.state.record.Token != old.Token {
			if s.swapsLost++; from.State == "" || s.swapsLost > maxSwapsLost {
				return false, nil
			}
			return s.write(ctx, p)
		}
		// No other writer won, so to plan again at once would spin.
		s.fail(members.Writing, fmt.Errorf("write the status: %w, though a read shows no change", err), false)
	case err != nil:
		s.confirmation = confirmation{} // it may have landed
		s.fail(members.Writing, fmt.Errorf("write the status: %w", err), false)
	default:
		s.takeStatus(record)
		s.logWrite(ctx, p.Ops)
		notes := &s.state.notes
		if notes.UnrecordedSince = (time.Time{}); to.Blocked != from.Blocked {
			if notes.Blocked.At.IsZero() || notes.Blocked.Message != to.Blocked {
				notes.Blocked = members.BlockedWrite{Message: to.Blocked, Since: s.now()}
			}
			notes.Blocked.At, notes.FailureWrittenAt = s.now(), time.Time{}
			since(&notes.FailureWrittenAt, s.now(), s.input.Step.Failure != "")
		}
		if to = s.input.Status; from.State == "" && to.State == lifecycle.Pending {
			s.keepFirstList()
		}
		if from.State != to.State || from.Run != to.Run {
			s.announceTransition(ctx, s.job, &s.state.hung, from, to)
		}
	}
	return err == nil, nil
}

func (s *step) logWrite(ctx context.Context, ops []ledger.Op) {
	if log, status := klog.FromContext(ctx).V(3), &s.input.Status; log.Enabled() {
		log.Info("Wrote the status", "job", s.job, "operations", ledger.Names(ops), "state", status.State, "reason", status.Reason, "blocked", status.Blocked)
	}
}
