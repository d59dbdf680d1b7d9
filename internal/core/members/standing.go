package members

import (
	"time"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// This file says where the submission stands, for deciding and planning alike.

// hopelessFor is time for a person to supply what a create lacks, such as a service account that is applied beside the job.
const hopelessFor = 5 * time.Minute

// Count returns the number of rows that have a flag.
func (v *View) Count(flags Flags) int { return v.Table.Count(flags) }

// MustDecide reports whether an issue calls for a restart or a failure.
func (v *View) MustDecide() bool {
	return IsDue(v.Table.RootCause().Issue) && !v.Options.ObserveOnly
}

// LaunchPending reports whether the submission's launch may still create something.
func (v *View) LaunchPending() bool { return !v.Status.LaunchDeadline.IsZero() && !v.Status.LaunchDone }

// AwaitsEarlierPods reports whether the submission's first pod must wait for earlier ones to go. A restart has seen
// to that, but a first attempt may follow a deleted job of the same name, whose pods the informer need not show.
func (v *View) AwaitsEarlierPods() bool {
	s := &v.Status
	hadPods := s.Created != "" || s.LastEpoch > 0 || s.PodOrigin == origin.External
	cleared := v.Notes.Cleared || s.Attempt > 1 && v.Count(Remaining) == 0
	return !hadPods && s.LaunchDeadline.IsZero() && !cleared
}

// CreatesAreUrgent reports whether pods that were created or lifted are recorded at once.
// Replacements, and an array's later tasks, come one by one as other pods end, so those are paced.
func (v *View) CreatesAreUrgent() bool {
	pastFirstTasks := v.Status.Groups != "" && v.Status.Finished != "" && v.Status.Created != ""
	trickles := v.Status.LastEpoch > 0 || pastFirstTasks
	if v.Count(ToRecordCreated|ToRecordLifted) == 0 || trickles {
		return false
	}
	return !v.Options.MergeWrites || v.Count(ToRecordCreated) > 0 && v.Count(ToCreate|ToLift) > 0
}

// GangIsPartial reports whether a gated gang lacks pods, and none of it has been let go.
func (v *View) GangIsPartial() bool {
	if v.Status.Groups != "" {
		return len(v.PartialGangs()) > 0
	}
	noneLetGo := v.Status.GateLifted == "" && v.Status.Replacements == "" && v.Count(ToLift) == int(v.Status.Members)-v.Count(Missing|HeldBack)
	return v.Spec.GatedStart && noneLetGo && v.Count(Missing) > 0
}

// PartialGangs returns the members of such gangs in a job with groups. One gang is all that may
// start in the groups of which nothing was let go. In the others, each slice is one.
func (v *View) PartialGangs() (slots []int) {
	if !v.Spec.GatedStart || v.Count(Missing) == 0 {
		return nil
	}
	var first []int
	var firstHas Flags
	isPartial := func(has Flags) bool { return has&(ToLift|Missing|Lifted) == ToLift|Missing }
	for _, g := range v.Table.groups {
		if !g.LetGo {
			firstHas |= v.Table.FlagsIn(g.Span)
		}
		var slice memberset.Span
		for _, r := range v.Table.FirstIn(g.Span, ToLift|Missing, g.Count(ToLift|Missing)) {
			if slice.Has(r.Member) {
				continue
			}
			switch slice = r.Slice(); {
			case !g.LetGo:
				first = append(first, slice.Members()...)
			case isPartial(v.Table.FlagsIn(slice)):
				slots = append(slots, slice.Members()...)
			}
		}
	}
	if isPartial(firstHas) {
		return append(slots, first...)
	}
	return slots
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
	since := v.RefusedSince()
	if g := v.GroupAtQuota(); g != nil {
		since = timestamp.Latest(since, g.LastRan(v.Now))
	}
	deadline := since.Add(v.Options.CreateDeadline)
	if since := v.Notes.Refusal.HopelessSince; !since.IsZero() && since.Add(hopelessFor).Before(deadline) {
		return since.Add(hopelessFor), hopelessFor
	}
	return deadline, v.Options.CreateDeadline
}

// GroupAtQuota returns the group whose pod a quota has refused, or nil.
func (v *View) GroupAtQuota() *Group {
	if !v.Notes.Refusal.Quota {
		return nil
	}
	return v.Table.GroupOf(v.Notes.Refusal.Pod)
}
