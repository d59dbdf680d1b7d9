package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

func TestAnAbort(t *testing.T) {
	check(t, []row{
		{
			name: "of a job with no record wins against its start",
			spec: members.Spec{Abort: true},
			want: "write Submission=s2 State=Aborting Reason=AbortRequested",
		},
		{
			name:   "takes on the revision",
			status: running, spec: members.Spec{Abort: true, Revision: 2},
			want: "write State=Aborting Reason=AbortRequested Revision=2",
		},
		{
			name:   "needs nothing else of the spec",
			status: running, spec: members.Spec{Abort: true, Err: errSpec},
			want: "write State=Aborting Reason=AbortRequested",
		},
		{
			name:   "leaves an outcome alone",
			status: lifecycle.Status{State: lifecycle.Succeeded}, spec: members.Spec{Abort: true, Rerun: true, Revision: 2},
			want: "write Revision=2",
		},
		{
			name:   "in a stale spec is ignored",
			status: lifecycle.Status{State: lifecycle.Running, Revision: 3, Created: "0-1"}, spec: members.Spec{Abort: true, Revision: 2}, pods: healthy,
			want: "wake in 1m0s",
		},
		{
			name: "is what Finalize begins with",
			call: members.Finalize, status: running,
			want: "write State=Aborting Reason=AbortRequested",
		},
	})
}

func TestANewRevision(t *testing.T) {
	check(t, []row{
		{
			name:   "restarts the job at no cost",
			status: running, spec: members.Spec{Revision: 1},
			want: "write State=Restarting Reason=SpecChanged Revision=1",
		},
		{
			name:   "ends a backoff",
			status: lifecycle.Status{State: lifecycle.Restarting, NotBefore: stamp(time.Minute)}, spec: members.Spec{Revision: 1},
			want: "write Revision=1 NotBefore=",
		},
		{
			name:   "that suspends says so",
			status: running, spec: members.Spec{Revision: 1, Suspend: true},
			want: "write State=Restarting Reason=Suspended Revision=1",
		},
		{
			name:   "that cannot be followed leaves the pods running",
			status: running, spec: members.Spec{Revision: 1, Err: errSpec}, pods: healthy,
			want: `write Blocked="The spec cannot be followed: bad spec"`,
		},
		{
			name:   "is only noted for an external job",
			status: lifecycle.Status{State: lifecycle.Running, PodOrigin: origin.External}, spec: members.Spec{Revision: 1},
			want: "write Revision=1",
		},
		{
			name:   "leaves an ended job alone",
			status: lifecycle.Status{State: lifecycle.Failed}, spec: members.Spec{Revision: 1},
			want: "nothing",
		},
		{
			name:   "reruns it if asked, with a fresh budget",
			status: lifecycle.Status{State: lifecycle.Failed, Retries: lifecycle.Retries{User: 2}}, spec: members.Spec{Revision: 1, Rerun: true},
			want: "write Run=2 FirstAttempt=2 State=Restarting Reason=Resubmitted Revision=1 Retries={0 0}",
		},
		{
			name:   "does not rerun it to suspend it",
			status: lifecycle.Status{State: lifecycle.Failed}, spec: members.Spec{Revision: 1, Rerun: true, Suspend: true},
			want: "nothing",
		},
	})
}
