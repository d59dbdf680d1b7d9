package plan

import (
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

// recoverPods offers the live pods that are due to the hook, after a live look at them. If
// it tries anything, the job waits for a backoff. over says that recovery has had its turn.
func (p *planner) recoverPods(look func() (planned, complete bool)) (planned, over bool) {
	status, attempt := p.Status, p.Notes.Recovery
	if !p.reached(status.NotBefore.Time) {
		return false, false
	}
	if int(status.Recoveries) >= p.Options.RecoverAttempts {
		return false, true
	}
	if attempt.Number != status.Recoveries+1 {
		attempt = RecoveryAttempt{}
	}
	if p.count(members.ToOffer) > 0 && !attempt.TimedOut {
		if attempt.Number == 0 {
			if planned, complete := look(); !complete {
				return planned, false
			}
		}
		return p.pick(&p.plan.Recover, members.ToOffer, Recovering), false
	}
	if !attempt.Tried {
		return false, true
	}
	next := p.apply(p.withProgress(), lifecycle.Recovery{
		Submission: status.Submission, Attempts: attempt.Number, NotBefore: p.Now.Add(p.backoff(status.Recoveries)),
	})
	return p.write(p.withBlocked(next, p.recoveryMessage())), false
}

func (p *planner) recoveryMessage() string {
	issue, _ := p.Table.Verdict()
	if rows := p.Table.First(members.Replaceable, 1); !members.IsDue(issue) && len(rows) > 0 {
		issue = rows[0].Issue
	}
	return "Trying to recover. " + issue.Message
}

// withoutRecovery resets the count of recoveries once the issue is over.
func (p *planner) withoutRecovery(s lifecycle.Status) lifecycle.Status {
	if s.Recoveries == 0 || p.hasProblem() {
		return s
	}
	return p.apply(s, lifecycle.Recovery{Submission: s.Submission})
}
