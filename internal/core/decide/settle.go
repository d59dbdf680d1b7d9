package decide

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/lifecycle"
)

// Settle returns what to record once neither Next, which returned last, nor the plan has anything to do.
func Settle(pass *members.Pass, policy Policy, last Decision) Decision {
	d := decider{Pass: pass, policy: policy, decision: last}
	switch state := d.Status.State; {
	case !d.mayRecord():
	case state == "" && d.Call == members.Sync:
		d.startJob()
	case state == lifecycle.Suspended, state.Active() && !d.RunsSpec():
		d.blockOnSpec()
	case state.Active() && d.AwaitsEarlierPods():
		d.block(d.Left)
	case state.Active():
		_ = d.launch() || d.recordProgress(d.waitingFor())
	case state.Terminal() && d.Call == members.Sync:
		d.block(cmp.Or(d.outcomeProblem(), d.Left))
	default:
		d.endTeardown()
	}
	return d.decision
}

// endTeardown records the outcome, or opens the next submission, once nothing unwanted is left.
func (d *decider) endTeardown() {
	switch status := &d.Status; {
	case !d.Gone && status.State == "":
		d.decision.Blocked = d.Left
	//safeguard:never wait before the outcome
	case !d.Gone:
		d.block(d.Left)
	case status.State.Terminal() && status.OutcomeUndelivered:
		d.block(d.outcomeProblem())
	case status.State.Terminal(), status.State == "":
		// Only once: a replica that is still at work would write its own wait again, and wake this one.
		if d.Notes.Finalized || !d.record(ledger.Block{}) {
			d.decision.Finalized, d.Wake = true, time.Time{}
		}
	case status.State != lifecycle.Restarting:
		d.record(ledger.End{WorkRan: d.causeRanAfterAll()})
	case d.settleOnUser():
	case !d.Spec.Suspend && !d.Reached(status.NotBefore.Time):
		d.block("")
	default:
		_ = d.open() || d.blockOnSpec()
	}
}

// causeRanAfterAll reports whether the pod that failed the job did its work before its delete landed, as a stuck one may.
func (d *decider) causeRanAfterAll() bool {
	row := d.Table.Named(d.Status.Pod)
	if row == nil || !row.HasResult() || podstate.IsDisrupted(row.Pod) {
		return false
	}
	for s, init := range podstate.Statuses(row.Pod) {
		exit := s.State.Terminated
		if podstate.Decides(row.Pod, d.Table.Containers(row), s.Name, init) && (exit == nil || exit.ExitCode != 0) {
			return false
		}
	}
	return true
}

func (d *decider) recordDelivery() bool {
	return d.Notes.Delivered && d.Status.OutcomeUndelivered && d.record(ledger.Delivered{})
}

// outcomeProblem words an outcome that cannot be delivered, or returns "".
func (d *decider) outcomeProblem() string {
	if d.Status.OutcomeUndelivered && !d.Options.HasOutcome {
		return "The outcome has yet to be delivered, and this controller has no Hooks.Outcome."
	}
	return ""
}
