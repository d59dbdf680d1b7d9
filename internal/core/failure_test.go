package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

var (
	oneEvicted = pods(pod(0, evicted), pod(1))
	oneFailed  = pods(pod(0, failed), pod(1))
	oneStuck   = pods(pod(0, badImage), pod(1))
)

func spent(infrastructure int32) lifecycle.Status {
	return lifecycle.Status{State: lifecycle.Running, Created: "0-1", Retries: lifecycle.Retries{Infrastructure: infrastructure}}
}

func TestAFault(t *testing.T) {
	check(t, []row{
		{
			name:   "of the infrastructure costs one retry, however its peers end",
			status: running, pods: pods(pod(0, failed), pod(1, evicted)), listed: true,
			want: "write State=Restarting Reason=Disrupted Pod=1 Retries={0 1} NotBefore=5s",
		},
		{
			name:   "is read again if the list is an earlier step's",
			status: running, pods: oneEvicted, listed: true, then: (*members.Table).ExpireReads,
			want: "get 0",
		},
		{
			name:   "doubles the backoff",
			status: spent(2), pods: oneEvicted, listed: true,
			want: "write State=Restarting Reason=Disrupted Pod=0 Retries={0 3} NotBefore=20s",
		},
		{
			name:   "up to the longest",
			status: spent(99), retrying: decide.Policy{Budget: lifecycle.Retries{Infrastructure: 100}}, pods: oneEvicted, listed: true,
			want: "write State=Restarting Reason=Disrupted Pod=0 Retries={0 100} NotBefore=5m0s",
		},
		{
			name:   "or the job's own, if that is longer",
			status: spent(2), spec: members.Spec{Backoff: time.Hour}, pods: oneEvicted, listed: true,
			want: "write State=Restarting Reason=Disrupted Pod=0 Retries={0 3} NotBefore=1h0m0s",
		},
		{
			name:   "fails the job once the budget is spent",
			status: spent(3), pods: oneEvicted, listed: true,
			want: "write State=Failing Reason=Disrupted Pod=0 Retryable=true",
		},
		{
			name:   "of the user fails the job",
			status: running, pods: oneFailed, listed: true,
			want: "write State=Failing Reason=Failed Pod=0",
		},
		{
			name:   "of the user draws on the user's budget",
			status: running, retrying: decide.Policy{Budget: lifecycle.Retries{User: 1}}, pods: oneFailed, listed: true,
			want: "write State=Restarting Reason=Failed Pod=0 Retries={1 0} NotBefore=5s",
		},
		{
			name:   "holds a stuck pod for inspection",
			status: running, options: members.Options{Hold: time.Hour}, pods: oneStuck, listed: true,
			want: "write State=Failing Reason=BadImage Pod=0 NotBefore=1h0m0s",
		},
		{
			name:   "never restarts an external job",
			status: lifecycle.Status{State: lifecycle.Running, PodOrigin: origin.External, Created: "0-1"}, pods: oneEvicted, listed: true,
			want: "write State=Failing Reason=Disrupted Pod=0 Retryable=true",
		},
	})
}

func TestTheResponse(t *testing.T) {
	check(t, []row{
		{
			name:   "Fail overrules a retry",
			status: running, retrying: responds(members.Fail), pods: oneEvicted, listed: true,
			want: "write State=Failing Reason=Disrupted Pod=0",
		},
		{
			name:   "Restart needs the budget for the blame",
			status: running, retrying: responds(members.Restart), pods: oneFailed, listed: true,
			want: "write State=Failing Reason=Failed Pod=0",
		},
		{
			name:   "RestartFree needs none",
			status: running, retrying: responds(members.RestartFree), pods: oneFailed, listed: true,
			want: "write State=Restarting Reason=Failed Pod=0 NotBefore=5s",
		},
		{
			name:   "RestartFree backs off by the restarts that failures caused",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Attempt: 9, Totals: jobstatus.Totals{Restarts: 3}}, retrying: responds(members.RestartFree), pods: oneFailed, listed: true,
			want: "write State=Restarting Reason=Failed Pod=0 NotBefore=40s",
		},
		{
			name:   "Ignore finishes a member that has ended",
			status: running, retrying: responds(members.Ignore), pods: oneFailed,
			want: "write Finished=0 Failed=0",
		},
	})
}

func TestAReportedFailure(t *testing.T) {
	check(t, []row{
		{
			name:   "restarts the job",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", RetryRequested: true, Reason: "Lost"}, pods: healthy,
			want: "write State=Restarting RetryRequested=false Retries={0 1} NotBefore=5s",
		},
		{
			name:   "fails it with no retry left",
			status: lifecycle.Status{State: lifecycle.Running, RetryRequested: true, Retries: lifecycle.Retries{Infrastructure: 3}},
			want:   "write State=Failing Retryable=true Reported=true RetryRequested=false",
		},
	})
}
