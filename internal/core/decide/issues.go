package decide

import (
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
)

// evidenceWindow is how long after a decision is due a peer's failure still gets its evidence
// saved first. Without an end, a stream of failures would put the decision off.
const evidenceWindow = 30 * time.Second

func (m *marker) markIssue() {
	row := m.Row
	var log members.HookLog
	if row.Hooks != nil {
		log = *row.Hooks
	}
	m.Set(members.ToAnnounce, m.tells && members.IsProblem(row.Issue) && !members.SameIssue(log.Announced, row.Issue))
	m.Set(members.PassedOver, m.tells && row.PassedOver())
	m.Set(members.Ignored, row.Response == members.Ignore && !row.Known.Finished && !row.PassedOver())
	m.Set(members.Stuck, row.InSlice() && members.IsProblem(row.Issue) && !members.IsDue(row.Issue))
	// Once an external job has failed, a pod that is going may be one that we deleted.
	mayBeOurs := !m.active && (!row.Alive() || !row.DeleteSentAt.IsZero())
	if !row.Due || m.options.ObserveOnly || mayBeOurs {
		return
	}
	m.Set(members.Replaceable, row.Replaceable)
	replacementIsRefused := row.Response == members.Replace && !row.Replaceable && !row.InSlice()
	m.Set(members.Answered, row.Response.EndsTheSubmission() || replacementIsRefused)
	if m.options.HasRecover && row.Alive() {
		m.Set(members.Recoverable, true)
		m.Set(members.ToOffer, log.Offered != m.recovery && m.withinEvidenceWindow())
	}
	m.Set(members.ToSaveEvidence, m.options.HasEvidence && row.LacksEvidence() && m.withinEvidenceWindow())
}

func (m *marker) withinEvidenceWindow() bool {
	cause := m.Table.RootCause().Row
	since := m.Table.DueSince
	if m.Row == cause || m.Row.Replaceable {
		return true
	}
	return since.IsZero() || !m.active || !m.Row.Hooks.DueSince.After(since.Add(evidenceWindow))
}

// announce tells the issue hook and the metrics of new issues.
func (d *decider) announce() bool {
	return d.Pick(&d.decision.Announce, members.ToAnnounce, members.Announcing)
}

// decisionIsLate reports whether hooks about further issues must no longer put the decision off.
func (d *decider) decisionIsLate() bool {
	return d.MustDecide() && d.Now.After(d.Table.DueSince.Add(evidenceWindow))
}

// hasProblem reports whether any member has a problem, due or not.
func (d *decider) hasProblem() bool {
	issue := d.Table.RootCause().Issue
	return members.IsProblem(issue) || d.Count(members.Replaceable|members.Stuck) > 0
}

// resolveIssues handles issues that are due: a live look, recovery, evidence, another live
// look, and the decision. Hooks take time, so the last look comes after the last hook, and
// a pod that has recovered by then is left alone.
func (d *decider) resolveIssues() bool {
	if !d.MustDecide() {
		return d.replaceMembers()
	}
	cause := d.Table.RootCause().Row
	if cause.AwaitsExitEvents() {
		return false
	}
	if d.Table.Has(cause, members.Recoverable) {
		if planned, over := d.recoverPods(d.ListLive); !over {
			return planned
		}
	}
	// A list that is still fresh may be what found the issue.
	if list := &d.Notes.List; d.Count(members.ToSaveEvidence) > 0 && (list.Fresh || !list.At.Before(d.Table.DueSince)) {
		return d.saveEvidence()
	}
	if planned, complete := d.ListLive(); !complete {
		return planned
	}
	// A list that earlier steps began may be older than the issue.
	if planned, complete := d.ReadLive([]*members.Row{cause}); !complete {
		return planned
	}
	return d.Count(members.ToSaveEvidence) == 0 && d.restartOrFail(d.explained(d.Table.RootCause()))
}

func (d *decider) saveEvidence() bool {
	return d.Pick(&d.decision.SaveEvidence, members.ToSaveEvidence, members.SavingEvidence)
}

// saveExternalEvidence is for the pods that an external job's failure deletes, each for its own issue.
func (d *decider) saveExternalEvidence() bool {
	return d.Status.PodOrigin == origin.External && d.saveEvidence()
}
