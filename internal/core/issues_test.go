package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
)

var savesEvidence = members.Options{HasEvidence: true}

func TestAnIssueThatIsDue(t *testing.T) {
	check(t, []row{
		{
			name:   "is announced",
			status: running, pods: oneEvicted,
			want: "announce 0",
		},
		{
			name:   "is looked at live before any hook",
			status: running, options: savesEvidence, pods: oneEvicted,
			want: "list",
		},
		{
			name:   "has its evidence saved",
			status: running, options: savesEvidence, pods: oneEvicted, listed: true,
			want: "save evidence 0",
		},
		{
			name:   "has its evidence saved if the list itself found it",
			status: running, options: savesEvidence, pods: oneEvicted, listed: true, notes: members.Notes{List: members.List{At: ago(time.Millisecond)}},
			want: "save evidence 0",
		},
		{
			name:   "is looked at again after the hook",
			status: running, options: savesEvidence, pods: oneEvicted, notes: members.Notes{List: members.List{At: now}}, then: evidenceSaved,
			want: "list",
		},
		{
			name:   "is then decided",
			status: running, options: savesEvidence, pods: oneEvicted, listed: true, then: evidenceSaved,
			want: "write State=Restarting Reason=Disrupted Pod=0 Retries={0 1} NotBefore=5s",
		},
		{
			name:   "is not decided while the hook fails",
			status: running, options: savesEvidence, pods: oneEvicted, listed: true, step: members.Step{Stopped: members.SavingEvidence, Failure: "Disk full."},
			want: `write Blocked="Disk full."`,
		},
		{
			name:   "is not decided while the list fails",
			status: running, pods: oneEvicted, step: members.Step{Stopped: members.Listing, Failure: "500"},
			want: `write Blocked="500"`,
		},
		{
			name:   "needs no evidence of a pod that was never seen",
			status: running, options: savesEvidence, pods: pods(pod(1)), listed: true,
			want: "write State=Restarting Reason=Vanished Pod=0 Retries={0 1} NotBefore=5s",
		},
		{
			name:   "decides nothing in a pod that is no member",
			status: running, pods: pods(pod(0), pod(1), pod(7, named("executor"), evicted)), listed: true,
			want: "nothing",
		},
	})
}

func TestAPeerThatFailsLate(t *testing.T) {
	check(t, []row{
		{
			name:   "gets its evidence saved within 30 seconds",
			status: running, options: savesEvidence, pods: oneEvicted, seenFor: 30 * time.Second, listed: true, then: peerIsEvicted,
			want: "save evidence 1",
		},
		{
			name:   "does not put the decision off after that",
			status: running, options: savesEvidence, pods: oneEvicted, seenFor: 31 * time.Second, listed: true, then: peerIsEvicted,
			want: "write State=Restarting Reason=Disrupted Pod=0 Retries={0 1} NotBefore=5s",
		},
	})
}

func peerIsEvicted(table *members.Table) {
	evidenceSaved(table)
	table.Shown(pod(1, evicted))
}
