package plan_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/plan"
	"github.com/podsteward/podsteward/lifecycle"
)

var anHour = plan.Spec{Deadline: time.Hour}

func TestTheDeadline(t *testing.T) {
	check(t, []row{
		{
			name:   "is recorded first",
			status: running, spec: anHour, pods: healthy,
			want: "write Version=2 DeadlineStart=-1m0s",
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
			status: lifecycle.Status{State: lifecycle.Suspended, Since: stamp(-2 * time.Hour), DeadlineStart: stamp(-150 * time.Minute)}, spec: anHour,
			want: "write State=Pending DeadlineStart=-30m0s",
		},
		{
			name:   "is not taken from a stale spec",
			status: lifecycle.Status{State: lifecycle.Running, Revision: 1, Created: "0-1", DeadlineStart: stamp(-time.Hour)}, spec: anHour, pods: healthy,
			want: "wake in 1m0s",
		},
	})
}
