// Package decide says what should be recorded of a job next, and is the only place that reaches a
// verdict. It is pure. [Next] ranks every reason to end, restart or revise the job. Once that
// and the plan have nothing to do, [Settle] records how far the job has come.
package decide

import (
	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// Decision is operations to record, or else the hook that must come first. Reads are asked for in the Pass.
type Decision struct {
	// Refusal is an issue to announce that has no pod.
	FetchEvents, Announce, Recover, SaveEvidence []*members.Row
	Refusal                                      *issues.Issue

	// Status is what Ops make of the record. It is stored if no other writer has been first,
	// and Launch follows only then. Paced says that the write could have waited.
	Ops           []ledger.Op
	Status        *lifecycle.Status
	Launch, Paced bool

	// The rest counts only in a step's last decision. Blocked says what a job with no record waits for.
	Finalized bool
	Blocked   string
	Err       error
}

// CallsHooks reports whether a hook is to be called about pods.
func (d *Decision) CallsHooks() bool {
	return len(d.FetchEvents)+len(d.Announce)+len(d.Recover)+len(d.SaveEvidence) > 0 || d.Refusal != nil
}

// Next returns the first thing that the ranking calls for.
func Next(pass *members.Pass, policy Policy) Decision {
	d := decider{Pass: pass, policy: policy}
	switch {
	case d.Call == members.Observe:
		d.explain()
	case d.mayRecord():
		d.rank()
	}
	return d.decision
}

// rank stops at the first reason that holds. Short of an abort, what has happened outranks what was asked for later.
func (d *decider) rank() {
	switch {
	case d.abort():
	case d.awaitExits():
	case d.retryReported():
	case d.succeed():
	case d.advanceGroups():
	case d.suspend():
	case d.revise():
	case d.noteSpec():
	case d.recordLaunchReturn():
	case d.enforceDeadline():
	case d.Status.State == lifecycle.Suspended:
		d.open()
	case !d.Status.State.Active():
		_ = d.settleOnInfrastructure() || d.recordDelivery() || d.saveExternalEvidence()
	case d.recordBeforeRelease():
	case !d.RunsSpec():
		d.fetchExitEvents() // they may expire before the spec is corrected
	case d.AwaitsEarlierPods():
	case d.ReadPods():
	case !d.decisionIsLate() && d.explain():
	case d.enforceLaunchDeadline():
	case d.resolveIssues():
	case d.explain():
	case d.resolveRefusal():
	}
}

// decider builds one decision. Its methods that return a bool report whether they settled what comes next.
type decider struct {
	*members.Pass
	policy   Policy
	decision Decision
}

// mayRecord is false after a write has failed, since all else may rest on what was not written.
func (d *decider) mayRecord() bool {
	return (d.Call == members.Sync || d.Call == members.Finalize) && d.Step.Stopped&members.Writing == 0
}
