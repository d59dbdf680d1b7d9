package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

var anHour = members.Spec{Deadline: time.Hour}

func TestTheDeadline(t *testing.T) {
	check(t, []row{
		{
			name:   "is recorded first",
			status: running, spec: anHour, pods: healthy,
			want: "write DeadlineStart=-1m0s",
		},
		{
			name:   "wakes the job",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", DeadlineStart: stamp(-time.Minute)}, spec: anHour, pods: healthy,
			want: "wake in 59m0s",
		},
		{
			name:   "fails a running job",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", DeadlineStart: stamp(-time.Hour)}, spec: anHour, pods: healthy,
			want: "write State=Failing Reason=DeadlineExceeded",
		},
		{
			name:   "yields to a success",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Finished: "0-1", DeadlineStart: stamp(-time.Hour)}, spec: anHour,
			want: "write State=Succeeding",
		},
		{
			name:   "ends a backoff",
			status: lifecycle.Status{State: lifecycle.Restarting, NotBefore: stamp(time.Minute), DeadlineStart: stamp(-time.Hour)}, spec: anHour,
			want: "write State=Failing Reason=DeadlineExceeded NotBefore=",
		},
		{
			name:   "does not count suspension",
			status: lifecycle.Status{State: lifecycle.Suspended, DeadlineStart: stamp(-150 * time.Minute), SuspendedAt: stamp(-2 * time.Hour)}, spec: anHour,
			want: "write State=Pending DeadlineStart=-30m0s SuspendedAt=",
		},
		{
			name:   "is not taken from a stale spec",
			status: lifecycle.Status{State: lifecycle.Running, Revision: 1, Created: "0-1", DeadlineStart: stamp(-time.Hour)}, spec: anHour, pods: healthy,
			want: "wake in 1m0s",
		},
	})
}
