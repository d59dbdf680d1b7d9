package decide

import (
	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
)

// recoverPods offers the live pods that are due to the hook, after a live look at them. If
// it tries anything, the job waits for a backoff. over says that recovery has had its turn.
func (d *decider) recoverPods(look func() (planned, complete bool)) (planned, over bool) {
	status, attempt := d.Status, d.Notes.Recovery
	if !d.Reached(status.NotBefore.Time) {
		return false, false
	}
	if int(status.Recoveries) >= d.Options.RecoverAttempts {
		return false, true
	}
	if attempt.Number != status.Recoveries+1 {
		attempt = members.RecoveryAttempt{}
	}
	if d.Count(members.ToOffer) > 0 && !attempt.TimedOut {
		if attempt.Number == 0 {
			if planned, complete := look(); !complete {
				return planned, false
			}
		}
		return d.Pick(&d.decision.Recover, members.ToOffer, members.Recovering), false
	}
	if !attempt.Tried {
		return false, true
	}
	wait := ledger.Recovery{Attempts: attempt.Number, NotBefore: d.Now.Add(backoff(d.View, status.Recoveries))}
	return d.recordWithProgress(wait, d.blocked(d.recoveryMessage())), false
}

func (d *decider) recoveryMessage() string {
	issue := d.Table.RootCause().Issue
	if rows := d.Table.First(members.Replaceable, 1); !members.IsDue(issue) && len(rows) > 0 {
		issue = rows[0].Issue
	}
	return "Trying to recover. " + issue.Message
}
