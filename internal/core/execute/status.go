package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/lifecycle"
)

const (
	// cacheLag is how long a cache may go on showing a status that this process knows to be past.
	cacheLag = time.Minute
	// maxPast bounds the statuses that are remembered for that.
	maxPast = 16
	// maxSwapsLost is how often a step writes the same status again at once.
	maxSwapsLost = 3
)

// records reads and writes the jobs' statuses.
type records struct {
	store lifecycle.Store
	guard *lifecycle.Guard
	// cached is nil unless the store has a cache.
	cached lifecycle.CachedStore
}

// get reads a record with read, and validates it unless it is the known one, since that costs what the job's size does.
func (s *step) get(ctx context.Context, read func(context.Context, grouping.Job) (lifecycle.Record, error)) (lifecycle.Record, error) {
	record, err := read(ctx, s.job)
	if err == nil && record.Status != s.state.record.Status {
		err = record.Status.Validate()
	}
	if err != nil {
		return lifecycle.Record{}, fmt.Errorf("read the status of job %s: %w", s.job, err)
	}
	return record, nil
}

// knownRecord is the latest record that this process has seen of a job.
type knownRecord struct {
	lifecycle.Record
	seen bool
	// past has the statuses that came before it, until the store's cache has caught up.
	past   []lifecycle.Status
	pastAt time.Time
}

func (k *knownRecord) cacheIsBehind() bool { return len(k.past) > 0 }

// confirmation is the last proof that the step's status is current: a live read, or a write that won.
type confirmation struct {
	at time.Time
	// learned is the table's count of pods by then, and listed says that a list has followed.
	learned int
	listed  bool
}

// readStatus begins a step with the cached record where that may be current, and else reads live.
func (s *step) readStatus(ctx context.Context, mayUseCache bool) error {
	if s.records.cached == nil || s.input.Call != members.Sync || !mayUseCache {
		return s.readLive(ctx)
	}
	known := &s.state.record
	switch cached, err := s.get(ctx, s.records.cached.GetCached); {
	case err != nil:
	case !known.seen || cached.Status == known.Status:
		known.Record, known.seen, known.past = cached, true, nil
		s.goBy(cached.Status)
		return nil
	case slices.Contains(known.past, cached.Status) && s.now().Before(known.pastAt.Add(cacheLag)):
		s.goBy(known.Status)
		s.wake = known.pastAt.Add(cacheLag)
		return nil
	}
	return s.readLive(ctx)
}

func (s *step) readLive(ctx context.Context) error {
	record, err := s.get(ctx, s.records.store.Get)
	if known := s.state.record.Status; err == nil {
		if now := record.Status; now.Groups != "" && (now.Failed != known.Failed || now.LastEpoch != known.LastEpoch) {
			s.state.table.Doubt()
		}
		s.takeStatus(record)
	}
	// A record in a newer format is a newer replica's to see to.
	since(&s.state.unreadableSince, s.now(), err != nil && !errors.Is(err, lifecycle.ErrNewerFormat))
	return err
}

// takeStatus takes in a record that is current.
func (s *step) takeStatus(record lifecycle.Record) {
	known := &s.state.record
	if s.records.cached != nil && known.seen && known.Status != record.Status {
		known.past, known.pastAt = append(known.past[max(len(known.past)-maxPast, 0):], known.Status), s.now()
	}
	if known.Status.LaunchDone != record.Status.LaunchDone {
		s.state.notes.List.Fresh = false // it may have missed what the launch created
	}
	known.Record, known.seen, s.state.unreadableSince = record, true, time.Time{}
	s.confirmation = confirmation{at: s.now(), learned: s.state.table.Learned}
	s.goBy(record.Status)
	s.cancelUnwantedLaunch()
}

// goBy has the next move chosen from status. A placeholder counts as no record, and so does that of another owner's job.
func (s *step) goBy(stored lifecycle.Status) {
	in, status := &s.input, stored.Upgraded()
	in.Status, in.Placeholder, in.Predecessor, in.Outdated = lifecycle.Status{}, lifecycle.Status{}, lifecycle.Status{}, status != stored
	// A job whose name holds its owner's UID has no predecessor. Its record was restored with that owner.
	mayBeReused := in.Spec.Owner != "" && string(in.Spec.Owner) != s.job.Project
	switch {
	case mayBeReused && status.Owner != "" && status.Owner != in.Spec.Owner:
		in.Predecessor = status
	case status.IsPlaceholder():
		in.Placeholder = status
	default:
		in.Status = status
	}
	// Sync goes on with a record that appears. For Finalize, that may be the successor's of a job whose record is deleted.
	if !s.hasStatus || s.incarnation == "" && s.input.Call != members.Finalize {
		s.incarnation, s.hasStatus = s.input.Status.Incarnation, true
	}
}

// checkOwner refuses the spec of a job whose successor has the record.
func (s *step) checkOwner() error {
	if successor := &s.input.Predecessor; successor.PreviousOwner != "" && successor.PreviousOwner == s.input.Spec.Owner {
		return fmt.Errorf("%w: Spec.Owner is that of a deleted job, and the record is now that of owner %s", lifecycle.ErrStale, successor.Owner)
	}
	return nil
}

// takeAbsence takes in that the record has gone with its owner. The job cannot start, but no finalizer of ours may outlast it.
func (s *step) takeAbsence() {
	if s.input.Call == members.Sync {
		s.input.Call, s.input.Spec = members.Release, members.Spec{}
	}
	s.takeStatus(lifecycle.Record{})
}

// needsConfirmation reports whether the status must be read live before the plan is performed.
func (s *step) needsConfirmation(p *core.Move) bool {
	c := s.confirmation
	if s.input.Call == members.Observe {
		return false
	}
	concludes := p.Idle() && (p.Err != nil || p.Finalized)
	// What is deleted or patched must have been known before the status was read.
	learnedSince := p.ChangesPods() && c.learned != s.state.table.Learned
	listedSince := c.listed && (len(p.DeleteObjects) > 0 || concludes)
	switch {
	//safeguard:never status after list
	case learnedSince, listedSince:
		return true
	case p.Acts() || p.Launch:
		//safeguard:never confirmation of a cached status
		return c.at.IsZero() || s.now().Sub(c.at) > stepTime
	case p.Idle():
		return c.at.IsZero() && concludes && s.err == nil
	}
	return c.at.IsZero() && p.CallsHooks() && len(p.FetchEvents) == 0
}

// reconfirmStatus confirms the status again if a callback has taken long, and reports whether it is unchanged.
func (s *step) reconfirmStatus(ctx context.Context, work members.Work) bool {
	if s.now().Sub(s.confirmation.at) <= stepTime {
		return true
	}
	before := s.input.Status
	err := s.confirm(ctx)
	if err != nil {
		s.fail(work, err, false)
	}
	return err == nil && s.input.Status == before
}

func (s *step) confirm(ctx context.Context) error {
	err := s.readLive(ctx)
	switch {
	case apierr.IsAbsent(err):
		if s.input.Call == members.Sync {
			s.fail(0, err, false)
		}
		s.takeAbsence()
	case err != nil:
		return err
	}
	if s.replaced() {
		return fmt.Errorf("%w: its record was deleted or created during the step", lifecycle.ErrStale)
	}
	return nil
}

// replaced reports whether the record is no longer that of the job that the step began with.
// The caller spoke of that job, not of its successor.
func (s *step) replaced() bool {
	return s.incarnation != s.input.Status.Incarnation && s.input.Call != members.Release
}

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
