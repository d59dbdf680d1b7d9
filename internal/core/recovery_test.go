package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

func trying(pod string) string {
	return "Trying to recover. pod " + pod + " cannot start container main: InvalidImageName"
}

var (
	recovers = members.Options{HasRecover: true, HasEvidence: true}
	offered  = onEach(members.ToOffer, func(table *members.Table, row *members.Row) {
		table.EditHooks(row, func(log *members.HookLog) { log.Offered = 1 })
	})
)

func TestRecovery(t *testing.T) {
	check(t, []row{
		{
			name:   "follows a live look",
			status: running, options: recovers, pods: oneStuck,
			want: "list",
		},
		{
			name:   "comes before evidence",
			status: running, options: recovers, pods: oneStuck, listed: true,
			want: "recover 0",
		},
		{
			name:   "is not offered for a pod that has ended",
			status: running, options: recovers, pods: oneEvicted, listed: true,
			want: "save evidence 0",
		},
		{
			name:   "that tried nothing has had its turn",
			status: running, options: recovers, pods: oneStuck, listed: true, then: offered, notes: members.Notes{Recovery: members.RecoveryAttempt{Number: 1}},
			want: "save evidence 0",
		},
		{
			name:   "that tried something is recorded with a backoff",
			status: running, options: recovers, pods: oneStuck, then: offered,
			notes: members.Notes{Recovery: members.RecoveryAttempt{Number: 1, Tried: true}},
			want:  `write Blocked="` + trying("0") + `" Recoveries=1 NotBefore=5s`,
		},
		{
			name:    "is waited for",
			status:  lifecycle.Status{State: lifecycle.Running, Created: "0-1", Blocked: trying(pod(0).Name), Recoveries: 1, NotBefore: stamp(time.Second)},
			options: recovers, pods: oneStuck,
			want: "wake in 1s",
		},
		{
			name:   "ends after the last attempt",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Recoveries: 3}, options: recovers, pods: oneStuck, listed: true,
			want: "save evidence 0",
		},
		{
			name:   "counts afresh once the issue is over",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Recoveries: 2}, options: recovers, pods: healthy,
			want: "write Recoveries=0",
		},
	})
}
