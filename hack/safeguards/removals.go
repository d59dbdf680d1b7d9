package main

// removal puts a switch at a safeguard, by replacing the one place in file that reads old.
// In new, REMOVED is true while the safeguard is turned off. One that is in several
// places has an entry for each, one after the other, and its seed in the first.
type removal struct {
	safeguard string
	// seed is tried first. Once it no longer shows the removal, the search only takes longer.
	seed           int
	file, old, new string
}

var removals = []removal{
	// The order of calls.
	{
		safeguard: "UID precondition", seed: 2, file: "deletion/request.go",
		old: "Preconditions: sameUID(pod)",
		new: "Preconditions: map[bool]*metav1.Preconditions{false: sameUID(pod)}[REMOVED]",
	},
	{
		safeguard: "wait before Aborted", seed: 2, file: "internal/plan/teardown.go",
		old: "case !gone:",
		new: "case !gone && !(REMOVED && status.State == lifecycle.Aborting):",
	},
	{
		safeguard: "submission check", seed: 123, file: "lifecycle/transition.go",
		old: "case submission != s.Submission:",
		new: "case submission != s.Submission && !REMOVED:",
	},
	{
		// What was judged against the old record is written over the new one.
		safeguard: "judging again after a conflict", seed: 17, file: "lifecycle/guard.go",
		old: "record = current\n",
		new: "if record.Token = current.Token; !REMOVED { record = current }\n",
	},
	{
		// A submission is opened in memory, and is stored with its first progress.
		safeguard: "record before create", seed: 1, file: "internal/execute/status.go",
		old: "\tif p.Paced {\n",
		new: "if REMOVED && from.State == \"\" && to.State == lifecycle.Pending { s.input.Status = to; return true, nil }\nif p.Paced {\n",
	},
	{
		// The only read of the status is then the one that came before the list.
		safeguard: "status after list", seed: 55, file: "internal/execute/status.go",
		old: "\t// What is deleted or patched must",
		new: "if REMOVED && !c.at.IsZero() { return false }\n// What is deleted or patched must",
	},
	{
		safeguard: "confirmation of a cached status", seed: 1, file: "internal/execute/status.go",
		old: "\tc := s.confirmation\n",
		new: "c := s.confirmation\nif REMOVED && c.at.IsZero() && s.records.cached != nil { return false }\n",
	},
	{
		safeguard: "live read on expiry", seed: 25, file: "internal/plan/reads.go",
		old: "case !row.UnansweredAt.IsZero():",
		new: "case !row.UnansweredAt.IsZero() && !REMOVED:",
	},
	{
		safeguard: "live read on expiry", file: "internal/plan/reads.go",
		old: "m.set(members.ToRead, m.reached(m.nextRead()))",
		new: "m.set(members.ToRead, m.reached(m.nextRead()) && !(REMOVED && row.Assumed))",
	},
	{
		safeguard: "confirmation by name", seed: 73, file: "internal/plan/reads.go",
		old: "return m.origin == origin.Created && m.row.Member < m.mayHavePod",
		new: "return !REMOVED && m.origin == origin.Created && m.row.Member < m.mayHavePod",
	},

	// Faults that the first release had.
	{
		safeguard: "sparing the job's record", seed: 16, file: "internal/execute/objects.go",
		old: "teardown.IsRecord(s.job, meta)",
		new: "teardown.IsRecord(s.job, meta) && !REMOVED",
	},
	{
		safeguard: "wait for a resource that is going", seed: 325, file: "internal/plan/resources.go",
		old: "going && !keepsPods ||",
		new: "going && !keepsPods && !(REMOVED && outcome == \"\") ||",
	},
	{
		safeguard: "owners before their pods", seed: 16, file: "internal/plan/deletion.go",
		old: "|| !m.options.HasResources:",
		new: "|| !m.options.HasResources || REMOVED:",
	},
	{
		safeguard: "own pods wait for no other kind", seed: 1934, file: "internal/plan/deletion.go",
		old: "case row.Own ||",
		new: "case row.Own && !REMOVED ||",
	},
	{
		safeguard: "teardown whatever the spec", seed: 370, file: "internal/plan/teardown.go",
		old: "func (p *planner) tearDown() {",
		new: "func (p *planner) tearDown() {\nif REMOVED && p.Spec.Err != nil && p.Status.State == lifecycle.Aborting { return }",
	},
	{
		safeguard: "a bad spec in the status", seed: 96, file: "internal/plan/run.go",
		old: "p.specErr() != nil && p.block(",
		new: "p.specErr() != nil && !REMOVED && p.block(",
	},
	{
		safeguard: "no rerun while suspended", seed: 80, file: "internal/plan/requests.go",
		old: "status.State.Terminal() && !spec.Suspend",
		new: "status.State.Terminal() && (!spec.Suspend || REMOVED)",
	},
	{
		safeguard: "a grace period of at least 1 s", seed: 4, file: "internal/teardown/teardown.go",
		old: "ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 1) == 0",
		new: "ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 1) == 0 && !REMOVED",
	},
	{
		safeguard: "identity by generateName", seed: 41, file: "internal/members/names.go",
		old: "pod.GenerateName == string(t.names)",
		new: "pod.GenerateName == string(t.names) && !REMOVED",
	},
	{
		safeguard: "a proxy's 404 is not absence", seed: 16, file: "internal/apierr/apierr.go",
		old: "&& apierrors.IsUnexpectedServerError(err):",
		new: "&& apierrors.IsUnexpectedServerError(err) && !REMOVED:",
	},
	{
		safeguard: "a webhook's denial is tried again", seed: 87, file: "internal/apierr/apierr.go",
		old: `case says(err, "denied the request",`,
		new: `case !REMOVED && says(err, "denied the request",`,
	},
	{
		safeguard: "ErrInvalid from Prepare fails the job", seed: 244, file: "internal/execute/create.go",
		old: "if errors.Is(err, lifecycle.ErrInvalid) {",
		new: "if errors.Is(err, lifecycle.ErrInvalid) && !(REMOVED && pod == \"\") {",
	},
	{
		safeguard: "a short step", seed: 78, file: "internal/execute/budget.go",
		old: "return b.clock.Now().After(b.until)",
		new: "return b.clock.Now().After(b.until) && !REMOVED",
	},
	{
		safeguard: "re-checks that grow rarer", seed: 678, file: "internal/plan/plan.go",
		old: "return min(max(waited/2, recheck), maxRecheck)",
		new: "if REMOVED { return recheck }; return min(max(waited/2, recheck), maxRecheck)",
	},

	// Launches, adoptions and outcomes.
	{
		safeguard: "only the winner launches", seed: 16, file: "internal/execute/launch.go",
		old: "\tif won {\n",
		new: "won = won || REMOVED && s.input.Status.Submission == p.Status.Submission && !s.input.Status.LaunchDeadline.IsZero()\nif won {\n",
	},
	{
		safeguard: "wait for a launch", seed: 3, file: "internal/plan/teardown.go",
		old: "case p.launchPending():",
		new: "case p.launchPending() && !REMOVED:",
	},
	{
		safeguard: "adoption at the spec's revision", seed: 12, file: "internal/plan/adopt.go",
		old: "\tif !adoption.Since.IsZero() {",
		new: "if REMOVED { next.Revision = 0 }\nif !adoption.Since.IsZero() {",
	},
	{
		safeguard: "adoption spares other submissions", seed: 33, file: "internal/plan/deletion.go",
		old: "return m.origin != origin.Adopted ||",
		new: "return REMOVED || m.origin != origin.Adopted ||",
	},
	{
		safeguard: "delivery until it succeeds", seed: 37, file: "internal/execute/hooks.go",
		old: "notes.Delivered = err == nil;",
		new: "notes.Delivered = err == nil || REMOVED;",
	},
	{
		safeguard: "delivery before a resubmit", seed: 72, file: "lifecycle/transition.go",
		old: "case s.State.Terminal() && s.OutcomeUndelivered:",
		new: "case s.State.Terminal() && s.OutcomeUndelivered && !REMOVED:",
	},
	{
		safeguard: "version 1 by default", seed: 1, file: "internal/plan/status.go",
		old: "if s.PodOrigin != origin.Created ||",
		new: "if REMOVED || s.PodOrigin != origin.Created ||",
	},

	// Replacement, tracking and gates.
	{
		safeguard: "wait for a replaced pod", seed: 136, file: "internal/plan/replace.go",
		old: "old != nil && (",
		new: "old != nil && !REMOVED && (",
	},
	{
		safeguard: "record before release", seed: 9, file: "internal/plan/tracking.go",
		old: "|| row.Recorded.Finished\n",
		new: "|| row.Recorded.Finished || REMOVED && row.Known.Finished\n",
	},
	{
		safeguard: "release before the outcome", seed: 206, file: "internal/plan/teardown.go",
		old: "p.count(Unread|members.ToRelease) == 0",
		new: "p.count(Unread) == 0 && (REMOVED || p.count(members.ToRelease) == 0)",
	},
	{
		safeguard: "release without a record", seed: 177, file: "internal/plan/tracking.go",
		old: "func (p *planner) releaseWithoutSpec() {",
		new: "func (p *planner) releaseWithoutSpec() {\nif REMOVED { return }",
	},
	{
		safeguard: "check of the right to patch", seed: 31, file: "internal/execute/patch.go",
		old: "if !s.input.Spec.TrackPods && !s.input.Spec.GatedStart {",
		new: "if REMOVED || !s.input.Spec.TrackPods && !s.input.Spec.GatedStart {",
	},
	{
		safeguard: "whole gang before the lift", seed: 9, file: "internal/plan/gate.go",
		old: "if whole ||",
		new: "if REMOVED || whole ||",
	},
	{
		safeguard: "no lift for a late create", seed: 1035, file: "internal/plan/gate.go",
		old: "case row.Recorded.Lifted:",
		new: "case row.Recorded.Lifted && !REMOVED:",
	},
	{
		safeguard: "no lift for a late create", file: "internal/members/observe.go",
		old: "r.Known.Lifted && podstate.HasGate(pod) &&",
		new: "!REMOVED && r.Known.Lifted && podstate.HasGate(pod) &&",
	},
	{
		safeguard: "no lift for a late create", file: "internal/members/observe.go",
		old: "if live && r.Recorded.Lifted &&",
		new: "if !REMOVED && live && r.Recorded.Lifted &&",
	},
}
