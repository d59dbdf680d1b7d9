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
		safeguard: "UID precondition", seed: 28, file: "deletion/request.go",
		old: "Preconditions: sameUID(pod)",
		new: "Preconditions: map[bool]*metav1.Preconditions{false: sameUID(pod)}[REMOVED]",
	},
	{
		safeguard: "wait before Aborted", seed: 2, file: "internal/core/plan/teardown.go",
		old: "case !gone:",
		new: "case !gone && !(REMOVED && status.State == lifecycle.Aborting):",
	},
	{
		safeguard: "submission check", seed: 6, file: "lifecycle/transition.go",
		old: "case submission != s.Submission:",
		new: "case submission != s.Submission && !REMOVED:",
	},
	{
		// What was judged against the old record is written over the new one.
		safeguard: "judging again after a conflict", seed: 27, file: "lifecycle/update.go",
		old: "idle, record = 0, current\n",
		new: "if idle, record.Token = 0, current.Token; !REMOVED { record = current }\n",
	},
	{
		// A submission is opened in memory, and is stored with its first progress.
		safeguard: "record before create", seed: 1, file: "internal/core/execute/status.go",
		old: "\tif p.Paced {\n",
		new: "if REMOVED && from.State == \"\" && to.State == lifecycle.Pending { s.input.Status = to; return true, nil }\nif p.Paced {\n",
	},
	{
		// The only read of the status is then the one that came before the list.
		safeguard: "status after list", seed: 101, file: "internal/core/execute/status.go",
		old: "\t// What is deleted or patched must",
		new: "if REMOVED && !c.at.IsZero() { return false }\n// What is deleted or patched must",
	},
	{
		safeguard: "confirmation of a cached status", seed: 1, file: "internal/core/execute/status.go",
		old: "\tc := s.confirmation\n",
		new: "c := s.confirmation\nif REMOVED && c.at.IsZero() && s.records.cached != nil { return false }\n",
	},
	{
		safeguard: "live read on expiry", seed: 80, file: "internal/core/plan/reads.go",
		old: "case !row.UnansweredAt.IsZero():",
		new: "case !row.UnansweredAt.IsZero() && !REMOVED:",
	},
	{
		safeguard: "live read on expiry", file: "internal/core/plan/reads.go",
		old: "m.set(members.ToRead, m.reached(m.nextRead()))",
		new: "m.set(members.ToRead, m.reached(m.nextRead()) && !(REMOVED && row.Assumed))",
	},
	{
		safeguard: "confirmation by name", seed: 9, file: "internal/core/plan/reads.go",
		old: "return m.origin == origin.Created && m.row.Member < m.mayHavePod",
		new: "return !REMOVED && m.origin == origin.Created && m.row.Member < m.mayHavePod",
	},

	// Faults that the first release had.
	{
		safeguard: "sparing the job's record", seed: 10, file: "internal/core/execute/objects.go",
		old: "teardown.IsRecord(s.job, meta)",
		new: "teardown.IsRecord(s.job, meta) && !REMOVED",
	},
	{
		safeguard: "wait for a resource that is going", seed: 470, file: "internal/core/plan/resources.go",
		old: "!= nil && !keepsPods {",
		new: "!= nil && !keepsPods && !(REMOVED && outcome == \"\") {",
	},
	{
		safeguard: "owners before their pods", seed: 143, file: "internal/core/plan/deletion.go",
		old: "|| !m.options.HasResources:",
		new: "|| !m.options.HasResources || REMOVED:",
	},
	{
		safeguard: "own pods wait for no other kind", seed: 316, file: "internal/core/plan/deletion.go",
		old: "case row.Own ||",
		new: "case row.Own && !REMOVED ||",
	},
	{
		safeguard: "teardown whatever the spec", seed: 28, file: "internal/core/plan/teardown.go",
		old: "func (p *planner) tearDown() {",
		new: "func (p *planner) tearDown() {\nif REMOVED && p.Spec.Err != nil && p.Status.State == lifecycle.Aborting { return }",
	},
	{
		safeguard: "a bad spec in the status", seed: 5, file: "internal/core/plan/run.go",
		old: "|| p.blockOnSpec()",
		new: "|| !REMOVED && p.blockOnSpec()",
	},
	{
		safeguard: "no rerun while suspended", seed: 130, file: "internal/core/plan/requests.go",
		old: "status.State.Terminal() && !spec.Suspend",
		new: "status.State.Terminal() && (!spec.Suspend || REMOVED)",
	},
	{
		safeguard: "a grace period of at least 1 s", seed: 8, file: "internal/kube/teardown/teardown.go",
		old: "ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 1) == 0",
		new: "ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 1) == 0 && !REMOVED",
	},
	{
		safeguard: "identity by generateName", seed: 2, file: "internal/core/members/names.go",
		old: "pod.GenerateName == string(t.names)",
		new: "pod.GenerateName == string(t.names) && !REMOVED",
	},
	{
		safeguard: "a proxy's 404 is not absence", seed: 51, file: "internal/kube/apierr/apierr.go",
		old: "&& apierrors.IsUnexpectedServerError(err):",
		new: "&& apierrors.IsUnexpectedServerError(err) && !REMOVED:",
	},
	{
		safeguard: "a webhook's denial is tried again", seed: 242, file: "internal/kube/apierr/apierr.go",
		old: `case says(err, "denied the request",`,
		new: `case !REMOVED && says(err, "denied the request",`,
	},
	{
		safeguard: "ErrInvalid from Prepare fails the job", seed: 307, file: "internal/core/execute/create.go",
		old: "if errors.Is(err, lifecycle.ErrInvalid) {",
		new: "if errors.Is(err, lifecycle.ErrInvalid) && !(REMOVED && pod == \"\") {",
	},
	{
		safeguard: "a short step", seed: 11, file: "internal/core/execute/budget.go",
		old: "return b.clock.Now().After(b.until)",
		new: "return b.clock.Now().After(b.until) && !REMOVED",
	},
	{
		safeguard: "re-checks that grow rarer", seed: 202, file: "internal/core/plan/plan.go",
		old: "return min(max(waited/2, recheck), maxRecheck)",
		new: "if REMOVED { return recheck }; return min(max(waited/2, recheck), maxRecheck)",
	},

	// Launches, adoptions and outcomes.
	{
		safeguard: "only the winner launches", seed: 12, file: "internal/core/execute/launch.go",
		old: "\tif won {\n",
		new: "won = won || REMOVED && s.input.Status.Submission == p.Status.Submission && !s.input.Status.LaunchDeadline.IsZero()\nif won {\n",
	},
	{
		safeguard: "wait for a launch", seed: 33, file: "internal/core/plan/teardown.go",
		old: "case p.launchPending():",
		new: "case p.launchPending() && !REMOVED:",
	},
	{
		safeguard: "adoption at the spec's revision", seed: 20, file: "internal/core/plan/adopt.go",
		old: "\tif !adoption.Since.IsZero() {",
		new: "if REMOVED { next.Revision = 0 }\nif !adoption.Since.IsZero() {",
	},
	{
		safeguard: "adoption spares other submissions", seed: 51, file: "internal/core/plan/deletion.go",
		old: "return m.origin != origin.Adopted ||",
		new: "return REMOVED || m.origin != origin.Adopted ||",
	},
	{
		safeguard: "delivery until it succeeds", seed: 20, file: "internal/core/execute/hooks.go",
		old: "notes.Delivered = err == nil;",
		new: "notes.Delivered = err == nil || REMOVED;",
	},
	{
		safeguard: "delivery before a resubmit", seed: 666, file: "lifecycle/transition.go",
		old: "case s.State.Terminal() && s.OutcomeUndelivered:",
		new: "case s.State.Terminal() && s.OutcomeUndelivered && !REMOVED:",
	},
	{
		safeguard: "version 1 by default", seed: 1, file: "internal/core/plan/status.go",
		old: "if s.PodOrigin != origin.Created ||",
		new: "if REMOVED || s.PodOrigin != origin.Created ||",
	},

	// What the defaults keep.
	{
		safeguard: "no start beside unaccounted pods", seed: 3, file: "internal/core/plan/start.go",
		old: "m.set(members.Unaccounted, m.state",
		new: "m.set(members.Unaccounted, !REMOVED && m.state",
	},
	{
		safeguard: "Finalize with no record spares others' pods", seed: 7, file: "internal/core/plan/deletion.go",
		old: "m.finalizing && row.Own",
		new: "m.finalizing && (row.Own || REMOVED)",
	},
	{
		safeguard: "a pod beside a proxy is kept", seed: 13, file: "internal/core/plan/retention.go",
		old: "case !row.Exited:",
		new: "case !row.Exited || REMOVED && !podstate.Exited(row.Pod):",
	},
	{
		safeguard: "record before a stop", seed: 10, file: "internal/core/plan/stop.go",
		old: "m.row.Recorded.Finished &&",
		new: "(m.row.Recorded.Finished || REMOVED) &&",
	},
	{
		safeguard: "time to exit after a report", seed: 17, file: "internal/core/plan/retention.go",
		old: "if !m.reported ||",
		new: "if REMOVED || !m.reported ||",
	},
	{
		safeguard: "finished pods outlive their owner", seed: 13, file: "internal/core/plan/owners.go",
		old: "|| !kept ||",
		new: "|| !kept || REMOVED ||",
	},
	{
		safeguard: "a delete only of the pod as it was read", seed: 382, file: "internal/core/plan/deletion.go",
		old: "m.keepsFinishedPods() && row.Alive()",
		new: "m.keepsFinishedPods() && row.Alive() && !REMOVED",
	},
	{
		safeguard: "retention from the adoption", seed: 20, file: "internal/core/plan/rules.go",
		old: "status); !at.IsZero()",
		new: "status); !at.IsZero() && !REMOVED",
	},
	{
		safeguard: "grace periods from the adoption", seed: 1701, file: "issues/exam.go",
		old: "timestamp.Latest(since, e.Since)",
		new: "timestamp.Latest(since, map[bool]time.Time{false: e.Since}[REMOVED])",
	},

	// Replacement, tracking and gates.
	{
		safeguard: "wait for a replaced pod", seed: 217, file: "internal/core/plan/replace.go",
		old: "old != nil && (",
		new: "old != nil && !REMOVED && (",
	},
	{
		safeguard: "record before release", seed: 2, file: "internal/core/plan/tracking.go",
		old: "|| row.Recorded.Finished\n",
		new: "|| row.Recorded.Finished || REMOVED && row.Known.Finished\n",
	},
	{
		safeguard: "release before the outcome", seed: 451, file: "internal/core/plan/teardown.go",
		old: "p.count(Unread|members.ToRelease) == 0",
		new: "p.count(Unread) == 0 && (REMOVED || p.count(members.ToRelease) == 0)",
	},
	{
		safeguard: "release without a record", seed: 253, file: "internal/core/plan/tracking.go",
		old: "func (p *planner) releaseWithoutSpec() {",
		new: "func (p *planner) releaseWithoutSpec() {\nif REMOVED { return }",
	},
	{
		safeguard: "check of the right to patch", seed: 225, file: "internal/core/execute/patch.go",
		old: "if !s.input.Spec.TrackPods && !s.input.Spec.GatedStart {",
		new: "if REMOVED || !s.input.Spec.TrackPods && !s.input.Spec.GatedStart {",
	},
	{
		safeguard: "whole gang before the lift", seed: 3, file: "internal/core/plan/gate.go",
		old: "if whole ||",
		new: "if REMOVED || whole ||",
	},
	{
		safeguard: "no lift for a late create", seed: 187, file: "internal/core/plan/gate.go",
		old: "case row.Recorded.Lifted:",
		new: "case row.Recorded.Lifted && !REMOVED:",
	},
	{
		safeguard: "no lift for a late create", file: "internal/core/members/observe.go",
		old: "&& r.hasHadItsPod()",
		new: "&& r.hasHadItsPod() && !REMOVED",
	},
	{
		safeguard: "no lift for a late create", file: "internal/core/members/observe.go",
		old: "if live && r.Recorded.Lifted &&",
		new: "if !REMOVED && live && r.Recorded.Lifted &&",
	},
}
