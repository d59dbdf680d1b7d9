package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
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
