package plan

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

// Rules is all of a View that bears on a single row. It is comparable, and leaves out what
// changes often: only when it changes must every row be marked again.
type Rules struct {
	options    *members.Options
	call       members.Call
	submission string
	origin     string
	// state has Pending for Running too.
	state lifecycle.State
	// since and holdUntil are Unix times, and zero while the job is undecided.
	since, holdUntil int64
	// adoptedAt is a Unix time, or zero. adoptedEnded says that the job had ended by then.
	adoptedAt    int64
	adoptedEnded bool
	// chosenID and predecessor are submission IDs, while the job has no record.
	chosenID, predecessor string
	// reported says that the workload reported the outcome, and may not have exited yet.
	reported           bool
	owner              types.UID
	causePod           string
	retention          time.Duration
	failedRetention    time.Duration
	skew               time.Duration
	runsSpec           bool
	tracks             bool
	outcomeUndelivered bool
	finalizing         bool
	finalized          bool
	unstarted          bool
	keepsResults       bool
}

// RulesOf returns the rules for the job's rows.
func RulesOf(in *members.View) Rules {
	status := &in.Status
	r := Rules{
		options: in.Options, call: in.Call, submission: status.Submission, origin: status.PodOrigin, state: status.State,
		retention: retention(in, false), failedRetention: retention(in, true), skew: in.Skew,
		runsSpec: in.RunsSpec(), tracks: in.Spec.TrackPods || !in.HasCurrentSpec(),
		outcomeUndelivered: status.OutcomeUndelivered, finalizing: finalizing(in), finalized: in.Notes.Finalized, owner: cmp.Or(in.Spec.Owner, status.Owner),
	}
	if status.State.Active() {
		r.state = lifecycle.Pending
		return r
	}
	r.chosenID, r.predecessor = chosenID(in), in.Predecessor.Submission
	r.since, r.causePod, r.unstarted = status.Since.Unix(), status.Pod, status.Unstarted
	if status.State == lifecycle.Failing && !status.NotBefore.IsZero() {
		r.holdUntil = status.NotBefore.Unix()
	}
	//safeguard:never retention from the adoption
	if at := status.AdoptedAt; !at.IsZero() {
		r.adoptedAt, r.adoptedEnded = at.Unix(), ledger.WasAdoptedEnded(status)
	}
	r.keepsResults = status.KeepsResults
	r.reported = status.Reported && !status.State.Terminal()
	return r
}

// finalizing reports whether Finalize has come to the point of removing everything.
func finalizing(in *members.View) bool {
	return in.Call == members.Finalize && (in.Status.State.Outcome() != "" || in.Status.State == "")
}

// chosenID returns the ID that the spec wants for the first pods that a new job creates, or "".
func chosenID(in *members.View) string {
	if in.Status.State != "" || in.Spec.Adopt != nil || in.Spec.PodOrigin != origin.Created {
		return ""
	}
	return in.Step.ChosenID
}

// Mark says which calls one row needs.
func (r Rules) Mark(row *members.Marker) {
	m := marker{r, row}
	m.markCreation()
	m.markGate()
	m.markTracking()
	m.markUnaccounted()
	m.markDeletion()
	m.markStop()
	m.markDependent()
	m.markReads()
}

type marker struct {
	Rules
	*members.Marker
}
