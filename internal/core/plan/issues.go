package plan

import (
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
)

// evidenceWindow is how long after a decision is due a peer's failure still gets its evidence
// saved first. Without an end, a stream of failures would put the decision off.
const evidenceWindow = 30 * time.Second

func (m *marker) markIssue() {
	row := m.row
	var log members.HookLog
	if row.Hooks != nil {
		log = *row.Hooks
	}
	m.set(members.ToAnnounce, members.IsProblem(row.Issue) && !members.SameIssue(log.Announced, row.Issue) && (m.runsSpec || m.call == Observe))
	m.set(members.PassedOver, row.PassedOver() && m.runsSpec)
	m.set(members.Ignored, row.Response == members.Ignore && !row.Known.Finished && !row.PassedOver())
	// Once an external job has failed, a pod that is going may be one that we deleted.
	if !row.Due || m.options.ObserveOnly || !m.state.Active() && (!row.Alive() || !row.DeleteSentAt.IsZero()) {
		return
	}
	m.set(members.Replaceable, row.Replaceable)
	if m.options.HasRecover && row.Alive() {
		m.set(members.Recoverable, true)
		m.set(members.ToOffer, log.Offered != m.recovery && m.withinEvidenceWindow())
	}
	m.set(members.ToSaveEvidence, m.lacksEvidence() && m.withinEvidenceWindow())
}

// lacksEvidence reports whether the hook has yet to have a pod whose issue is due.
func (m *marker) lacksEvidence() bool {
	row := m.row
	if !m.options.HasEvidence || row.Pod == nil {
		return false
	}
	// The action is left out: a plain exit's is to wait for as long as its peers may explain it.
	return row.Hooks.SavedUID != row.Pod.UID || row.Hooks.Saved.Kind != row.Issue.Kind
}

func (m *marker) withinEvidenceWindow() bool {
	_, cause := m.table.Verdict()
	since := m.table.DueSince
	return m.row == cause || m.row.Replaceable || since.IsZero() || !m.state.Active() || !m.row.Hooks.DueSince.After(since.Add(evidenceWindow))
}

// announce tells the issue hook and the metrics of new issues.
func (p *planner) announce() bool { return p.pick(&p.plan.Announce, members.ToAnnounce, Announcing) }

// mustDecide reports whether the verdict calls for a restart or a failure.
func (p *planner) mustDecide() bool {
	issue, _ := p.Table.Verdict()
	return members.IsDue(issue) && !p.Options.ObserveOnly
}

// decisionIsLate reports whether hooks about further issues must no longer put the decision off.
func (p *planner) decisionIsLate() bool {
	return p.mustDecide() && p.Now.After(p.Table.DueSince.Add(evidenceWindow))
}

// hasProblem reports whether any member has a problem, due or not.
func (p *planner) hasProblem() bool {
	issue, _ := p.Table.Verdict()
	return members.IsProblem(issue) || p.count(members.Replaceable) > 0
}

// resolveIssues handles issues that are due: a live look, recovery, evidence, another live
// look, and the decision. Hooks take time, so the last look comes after the last hook, and
// a pod that has recovered by then is left alone.
func (p *planner) resolveIssues() bool {
	if !p.mustDecide() {
		return p.replaceMembers()
	}
	_, cause := p.Table.Verdict()
	if cause.AwaitsExitEvents() {
		return false
	}
	if p.Table.Has(cause, members.Recoverable) {
		if planned, over := p.recoverPods(p.listLive); !over {
			return planned
		}
	}
	// A list that is still fresh may be what found the issue.
	if list := &p.Notes.List; p.count(members.ToSaveEvidence) > 0 && (list.Fresh || !list.At.Before(p.Table.DueSince)) {
		return p.saveEvidence()
	}
	if planned, complete := p.listLive(); !complete {
		return planned
	}
	// A list that earlier steps began may be older than the issue.
	if planned, complete := p.readLive([]*members.Row{cause}); !complete {
		return planned
	}
	return p.count(members.ToSaveEvidence) == 0 && p.decide()
}

func (p *planner) saveEvidence() bool {
	return p.pick(&p.plan.SaveEvidence, members.ToSaveEvidence, SavingEvidence)
}
