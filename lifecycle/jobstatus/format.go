package jobstatus

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/internal/statusformat"
)

var (
	// ErrDamaged means that the stored record cannot be read. It is left as it is.
	ErrDamaged = errors.New("the status record is damaged")
	// ErrNewerFormat means that a later release wrote the record. It is left as it is.
	ErrNewerFormat = errors.New("the status record is in a newer format")
)

// Validate refuses a record that no release could have written.
func (s Status) Validate() error {
	if s.Version > statusformat.Version {
		return fmt.Errorf("%w: it has version %d, and this program reads up to %d", ErrNewerFormat, s.Version, statusformat.Version)
	}
	if s == (Status{}) {
		return nil
	}
	if err := errors.Join(s.checkShape(), s.checkValues()); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

func (s Status) checkShape() error {
	switch {
	case s.Version < 1:
		return errors.New("it has no version")
	case s != s.fieldsOf(s.Version):
		return fmt.Errorf("it has version %d and fields of a later one", s.Version)
	case s.Version == statusformat.Version && s.FirstAttempt < 1:
		return errors.New("it lacks firstAttempt; if it is in a custom resource, generate and apply the CRD again")
	case !s.State.isKnown():
		return fmt.Errorf("state %.40q is unknown", s.State)
	case s.Run < 1 || s.Attempt < 1:
		return fmt.Errorf("run %d and attempt %d must count from 1", s.Run, s.Attempt)
	case !slices.Contains([]string{origin.Created, origin.Launched, origin.Adopted, origin.External}, s.PodOrigin):
		return fmt.Errorf("podOrigin %.40q is unknown", s.PodOrigin)
	case s.Members < 0, s.Members > MaxMembers, s.Members == 0 && s.State == Running && s.PodOrigin == origin.Created:
		return fmt.Errorf("it has %d members", s.Members)
	}
	return nil
}

func (s Status) checkValues() error {
	size, totals := min(max(int(s.Members), 0), MaxMembers), s.Totals
	if s.Revision < 0 || min(s.Retries.User, s.Retries.Infrastructure, s.Recoveries, s.LastEpoch,
		totals.Failures, totals.Restarts, totals.Retries.User, totals.Retries.Infrastructure) < 0 {
		return errors.New("a counter is negative")
	}
	for _, t := range [...]metav1.Time{s.Since, s.NotBefore, s.CreateRefusedSince, s.DeadlineStart, s.SuspendedAt, s.AdoptedAt, s.LaunchDeadline} {
		if year := t.UTC().Year(); year < 0 || year > 9999 { // RFC 3339 holds no more
			return fmt.Errorf("a time is in the year %d", year)
		}
	}
	for _, set := range [...]MemberSet{s.Created, s.GateLifted, s.Finished, s.Failed} {
		if err := memberset.Scan(string(set), size, nil); err != nil {
			return err
		}
	}
	_, failuresErr := s.RecentFailures.parse()
	_, groupsErr := layout.Parse(s.Groups, size)
	_, historiesErr := replacements.Parse(s.Replacements, size, replacements.Room(s.Groups != ""))
	return errors.Join(statusformat.CheckID(s.Incarnation), statusformat.CheckID(s.Submission), failuresErr, groupsErr, historiesErr)
}

// fieldsOf returns s without the fields that came after that version.
func (s Status) fieldsOf(version int32) Status {
	if version >= statusformat.Version {
		return s
	}
	old := Status{
		Version: s.Version, Incarnation: s.Incarnation, Run: s.Run, Attempt: s.Attempt, Submission: s.Submission,
		State: s.State, Since: s.Since, Reason: s.Reason, Message: s.Message, Pod: s.Pod, Blocked: s.Blocked,
		Revision: s.Revision, Members: s.Members, Created: s.Created, Finished: s.Finished,
		Retries: s.Retries, Recoveries: s.Recoveries, NotBefore: s.NotBefore, CreateRefusedSince: s.CreateRefusedSince,
	}
	if version == 2 {
		old.PodOrigin, old.LaunchDeadline, old.LaunchDone, old.DeadlineStart = s.PodOrigin, s.LaunchDeadline, s.LaunchDone, s.DeadlineStart
		old.OutcomeUndelivered, old.Retryable, old.RetryRequested = s.OutcomeUndelivered, s.Retryable, s.RetryRequested
		old.Replacements, old.GateLifted = s.Replacements, s.GateLifted
	}
	return old
}

// Upgraded returns a valid status in the version that is written today. The zero Status stays zero.
func (s Status) Upgraded() Status {
	if s.Version == 0 || s.Version >= statusformat.Version {
		return s
	}
	s.Version, s.FirstAttempt, s.Totals.Retries = statusformat.Version, 1, s.Retries
	if s.State == Restarting && s.Reason == ReasonResubmitted {
		s.FirstAttempt = saturated(int64(s.Attempt) + 1)
	}
	s.Totals.Restarts = saturated(int64(s.Retries.User) + int64(s.Retries.Infrastructure))
	s.Totals.Failures = s.Totals.Restarts
	for _, run := range replacements.Read(s.Replacements) {
		members := int64(run.Len())
		s.LastEpoch = max(s.LastEpoch, int32(run.Epoch))
		s.Totals.Failures = saturated(int64(s.Totals.Failures) + members*int64(run.Epoch))
		s.Totals.Retries.User = saturated(int64(s.Totals.Retries.User) + members*int64(run.User))
		s.Totals.Retries.Infrastructure = saturated(int64(s.Totals.Retries.Infrastructure) + members*int64(run.Infrastructure))
	}
	if !s.DeadlineStart.IsZero() && (s.State == Suspended || s.State == Restarting && s.Reason == ReasonSuspended) {
		s.SuspendedAt = s.Since
	}
	if s.PodOrigin == origin.Adopted && s.LaunchDeadline.Year() > 1 {
		s.AdoptedAt = metav1.NewTime(s.LaunchDeadline.Add(-time.Minute)) // exact for the default Spec.LaunchTimeout
	}
	return s
}

func saturated(n int64) int32 { return int32(min(n, 1<<30)) }
