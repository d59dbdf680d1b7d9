package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// markReplacing reports whether a member with no pod may get one: at once if it is its first,
// and otherwise once the old one is released and gone, and the backoff has ended.
func (m *marker) markReplacing() bool {
	if m.row.Replaced.Generation == 0 {
		return true
	}
	m.set(members.Replacing, true)
	if old := m.table.Predecessor(m.row); old != nil && (!old.Present() || old.IsTracked() || !m.isOutOfTheWay(old)) {
		return false
	}
	return m.reached(time.Unix(m.row.Replaced.NotBefore, 0))
}

// replaceMembers is resolveIssues for members that get a new pod alone. Only their own pods
// are looked at, and all that are ready share one write.
func (p *planner) replaceMembers() bool {
	if p.count(members.Replaceable) == 0 {
		return false
	}
	rows := p.Table.Next(members.Replaceable, p.Step.Batch)
	if slices.ContainsFunc(rows, func(r *members.Row) bool { return p.Table.Has(r, members.Recoverable) }) {
		if planned, over := p.recoverPods(func() (bool, bool) { return p.readLive(rows) }); !over {
			return planned
		}
	}
	if p.saveEvidence() {
		return true
	}
	rows = slices.DeleteFunc(rows, func(r *members.Row) bool { return p.Table.Has(r, members.ToSaveEvidence) || r.AwaitsExitEvents() })
	if len(rows) == 0 || !p.mayWrite() {
		return false
	}
	if planned, _ := p.readLive(rows); planned {
		return true
	}
	rows = slices.DeleteFunc(rows, p.needsLiveRead)
	return len(rows) > 0 && p.recordReplacements(rows)
}

func (p *planner) recordReplacements(rows []*members.Row) bool {
	next := p.withProgress()
	replaced, _ := replacements.Parse(next.Replacements, int(next.Members))
	for _, row := range rows {
		entry := row.Replaced
		charge, _ := p.Table.ReplacementCharge(row, p.Clock)
		entry.NotBefore = timestamp.RoundUp(p.Now.Add(p.backoff(entry.User + entry.Infrastructure))).Unix()
		entry.Generation, entry.User, entry.Infrastructure = entry.Generation+1, entry.User+charge.User, entry.Infrastructure+charge.Infrastructure
		replaced[row.Member] = entry
	}
	if next.Replacements = replaced.String(); len(next.Replacements) > replacements.MaxLen {
		// The status has no room for more. A restart begins with none.
		planned, complete := p.listLive()
		return planned || complete && p.decideFor(rows[0], rows[0].Issue)
	}
	next.Version = statusformat.V2
	next.Created = editSet(next.Created, indexesOf(rows), (*memberset.Set).Remove)
	next.GateLifted = editSet(next.GateLifted, indexesOf(rows), (*memberset.Set).Remove)
	next = p.apply(next, lifecycle.Recovery{Submission: next.Submission})
	p.plan.Paced = true
	return p.write(p.withBlocked(next, replacing+rows[0].Issue.Message))
}

// withoutBackoffs drops the backoff of members that have their new pod, so that their groups merge.
func (p *planner) withoutBackoffs(s lifecycle.Status, created []int) lifecycle.Status {
	if s.Replacements == "" || len(created) == 0 {
		return s
	}
	replaced := maps.Clone(p.Table.Replaced())
	for _, member := range created {
		if entry, ok := replaced[member]; ok {
			entry.NotBefore = 0
			replaced[member] = entry
		}
	}
	if text := replaced.String(); len(text) <= replacements.MaxLen {
		s.Replacements = text
	}
	return s
}

// replacementWait words the wait of members for their new pods. It names the old pods
// only once they are overdue, so that an ordinary replacement costs no further writes.
func (p *planner) replacementWait() string {
	if remaining := p.Table.Remaining(); remaining.Stuck() {
		return fmt.Sprintf("Waiting for the old pods of replaced members: %s", remaining.Describe(p.Options.Teardown, 0, nil))
	}
	if strings.HasPrefix(p.Status.Blocked, replacing) {
		return p.Status.Blocked
	}
	return replacing + "its new pod has yet to be created"
}

const replacing = "Replacing a member: "
