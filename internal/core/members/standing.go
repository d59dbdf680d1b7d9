package members

import (
	"time"

	"github.com/podsteward/podsteward/internal/origin"
)

// This file says where the submission stands, for deciding and planning alike.

// hopelessFor is time for a person to supply what a create lacks, such as a service account that is applied beside the job.
const hopelessFor = 5 * time.Minute

// Count returns the number of rows that have a flag.
func (v *View) Count(flags Flags) int { return v.Table.Count(flags) }

// MustDecide reports whether an issue calls for a restart or a failure.
func (v *View) MustDecide() bool {
	issue, _ := v.Table.RootCause()
	return IsDue(issue) && !v.Options.ObserveOnly
}

// LaunchPending reports whether the submission's launch may still create something.
func (v *View) LaunchPending() bool { return !v.Status.LaunchDeadline.IsZero() && !v.Status.LaunchDone }

// AwaitsEarlierPods reports whether the submission's first pod must wait for earlier ones to go. A restart has seen
// to that, but a first attempt may follow a deleted job of the same name, whose pods the informer need not show.
func (v *View) AwaitsEarlierPods() bool {
	s := &v.Status
	hadPods := s.Created != "" || s.Replacements != "" || s.PodOrigin == origin.External
	cleared := v.Notes.Cleared || s.Attempt > 1 && v.Count(Remaining) == 0
	return !hadPods && s.LaunchDeadline.IsZero() && !cleared
}

// CreatesAreUrgent reports whether pods that were created or lifted are recorded at once.
// Replacements come one by one as the old pods go, so those are paced.
func (v *View) CreatesAreUrgent() bool {
	if v.Count(ToRecordCreated|ToRecordLifted) == 0 || v.Status.Replacements != "" {
		return false
	}
	return !v.Options.MergeWrites || v.Count(ToRecordCreated) > 0 && v.Count(ToCreate|ToLift) > 0
}

// GangIsPartial reports whether a gated gang lacks pods, and none of it has been let go.
func (v *View) GangIsPartial() bool {
	noneLetGo := v.Status.GateLifted == "" && v.Status.Replacements == "" && v.Count(ToLift) == int(v.Status.Members)-v.Count(Missing|HeldBack)
	return v.Spec.GatedStart && noneLetGo && v.Count(Missing) > 0
}

// Refused reports whether the last create was turned down, and there are still pods to create.
func (v *View) Refused() bool {
	return v.Notes.Refusal.Message != "" && (v.Notes.Refusal.Invalid || v.Count(ToCreate) > 0)
}

// RefusedSince returns when the present run of refusals began.
func (v *View) RefusedSince() time.Time {
	since := v.Status.CreateRefusedSince
	if since.IsZero() || v.Count(ToRecordCreated) > 0 && !v.GangIsPartial() {
		return v.Notes.Refusal.At
	}
	return since.Time
}

// CreateDeadline returns when refused creates fail the job, and how long they will then have lasted.
func (v *View) CreateDeadline() (time.Time, time.Duration) {
	deadline := v.RefusedSince().Add(v.Options.CreateDeadline)
	if since := v.Notes.Refusal.HopelessSince; !since.IsZero() && since.Add(hopelessFor).Before(deadline) {
		return since.Add(hopelessFor), hopelessFor
	}
	return deadline, v.Options.CreateDeadline
}
