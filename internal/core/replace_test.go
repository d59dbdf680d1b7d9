package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/lifecycle"
)

var replaces = responds(members.Replace)

// replacing is a job whose member 0 waits for its second pod, with a backoff that ends after d.
func replacing(d time.Duration) lifecycle.Status {
	entries := replacements.Runs{}.With(map[int]replacements.Entry{0: {Epoch: 1, Infrastructure: 1, NotBefore: now.Add(d).Unix()}})
	return lifecycle.Status{State: lifecycle.Running, Created: "1", Replacements: entries.String(), Blocked: "Replacing a member: evicted"}
}

func TestAReplacement(t *testing.T) {
	check(t, []row{
		{
			name:   "reads that pod alone",
			status: running, retrying: replaces, pods: oneEvicted,
			want: "get 0",
		},
		{
			name:   "follows its evidence",
			status: running, retrying: replaces, options: savesEvidence, pods: oneEvicted, listed: true,
			want: "save evidence 0",
		},
		{
			name:   "is recorded with the member's own charge and backoff",
			status: running, retrying: replaces, pods: oneEvicted, listed: true,
			want: `write Blocked="Replacing a member: pod 0 was disrupted: Evicted" Created=1 Replacements=1/0/1/Disrupted@1800000005=0 LastEpoch=1`,
		},
		{
			name:   "shares its write with others",
			status: running, retrying: replaces, pods: pods(pod(0, evicted), pod(1, evicted)), listed: true,
			want: `write Blocked="Replacing a member: pod 0 was disrupted: Evicted" Created= Replacements=1/0/1/Disrupted@1800000005=0-1 LastEpoch=1`,
		},
		{
			name:   "fails the job once the member's budget is spent",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Replacements: "1/0/3=0"}, retrying: replaces,
			pods: pods(pod(0, replacement, evicted), pod(1)), listed: true,
			want: "write State=Failing Reason=Disrupted Pod=0-1 Retryable=true",
		},
		{
			name:     "restarts an adopted job",
			status:   lifecycle.Status{State: lifecycle.Running, PodOrigin: origin.Adopted, Created: "0-1", LaunchDeadline: stamp(0), LaunchDone: true},
			retrying: replaces, pods: oneEvicted, listed: true,
			want: "write State=Restarting Reason=Disrupted Pod=0 Retries={0 1} NotBefore=5s",
		},
		{
			name:   "needs Spec.Pod",
			status: lifecycle.Status{State: lifecycle.Running, PodOrigin: origin.External, Created: "0-1"}, retrying: replaces, pods: oneEvicted, listed: true,
			want: `write Blocked="The spec cannot be followed: invalid: Spec.OnIssue asks for a replacement, which needs Spec.Pod"`,
		},
	})
}

func TestAReplacedMember(t *testing.T) {
	check(t, []row{
		{
			name:   "loses its old pod",
			status: replacing(0), pods: oneEvicted, listed: true,
			want: "delete 0",
		},
		{
			name:   "waits until that is gone",
			status: replacing(0), pods: pods(pod(0, terminating(time.Second)), pod(1)), listed: true,
			want: "wake in 1s",
		},
		{
			name:   "names it once it is overdue",
			status: replacing(0), pods: pods(pod(0, terminating(-time.Second)), pod(1)), listed: true,
			want: `write Blocked="Waiting for the old pods of replaced members: 0 of 1 pods gone; 1 overdue, waiting for the kubelet of node node (if it is down for good, delete the Node or taint it out-of-service)"`,
		},
		{
			name:   "does not take the informer's silence for that",
			status: replacing(0), pods: pods(pod(1)),
			want: "get 0",
		},
		{
			name:   "waits for its backoff",
			status: replacing(4 * time.Second), pods: pods(pod(1)), listed: true,
			want: "wake in 4s",
		},
		{
			name:   "gets a pod of the next generation",
			status: replacing(0), pods: pods(pod(1)), listed: true,
			want: "create 0-1",
		},
		{
			name:   "is recorded as created, with no backoff",
			status: replacing(0), pods: pods(pod(0, replacement), pod(1)), listed: true,
			want: "write Blocked= Created=0-1 Replacements=1/0/1=0",
		},
	})
}
