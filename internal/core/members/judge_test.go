package members_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

func TestTheResponseDecidesWhetherAnIssueIsTheVerdict(t *testing.T) {
	failed := func(p *corev1.Pod) {
		succeeded(p)
		p.Status.Phase, p.Status.ContainerStatuses[0].State.Terminated.ExitCode = corev1.PodFailed, 1
	}
	type outcome struct{ cause, replaceable, finished bool }
	one := lifecycle.Retries{User: 1, Infrastructure: 1}
	for name, test := range map[string]struct {
		fault    func(*corev1.Pod)
		response members.Response
		budget   lifecycle.Retries
		follower bool
		want     outcome
	}{
		"the default":                            {fault: evicted, want: outcome{cause: true}},
		"ignored":                                {fault: evicted, response: members.Ignore, want: outcome{finished: true}},
		"replaced":                               {fault: evicted, response: members.Replace, budget: one, want: outcome{replaceable: true}},
		"with no budget for its blame":           {fault: evicted, response: members.Replace, budget: lifecycle.Retries{User: 1}, want: outcome{cause: true}},
		"a follower's exit":                      {fault: failed, follower: true, want: outcome{finished: true}},
		"a follower's exit that fails the job":   {fault: failed, follower: true, response: members.Fail, want: outcome{cause: true}},
		"a follower's exit that is replaced":     {fault: failed, follower: true, response: members.Replace, budget: one, want: outcome{replaceable: true}},
		"a follower's success is never an issue": {fault: succeeded, follower: true, response: members.Fail, want: outcome{finished: true}},
	} {
		t.Run(name, func(t *testing.T) {
			policy := judges
			policy.Budget, policy.OnIssue = test.budget, func(members.Member, issues.Issue) members.Response { return test.response }
			if test.follower {
				policy.Deciders = []int{0}
			}
			table := tableOf(running(2), policy)
			table.Shown(pod(0, 1))
			table.Shown(pod(1, 2, test.fault))
			if row := review(table)["1"]; row.Issue.Kind != "" {
				assert.False(t, row.Known.Finished, "its issue has yet to be announced")
				table.EditHooks(row, func(log *members.HookLog) { log.Announced = row.Issue })
			}
			for range 2 { // judging again changes nothing
				row := review(table)["1"]
				_, cause := table.Verdict()
				assert.Equal(t, test.want, outcome{cause == row, row.Replaceable, row.Known.Finished})
				table.TouchAll()
			}
		})
	}
}

func TestTheVerdictEndsWithItsCause(t *testing.T) {
	table := tableOf(running(1), judges)
	table.Shown(pod(0, 1, stuck))
	review(table)
	require.Equal(t, now, table.DueSince)

	table.Shown(pod(0, 2))
	row := review(table)["0"]
	_, cause := table.Verdict()
	assert.Nil(t, cause)
	assert.Zero(t, table.DueSince)
	assert.Nil(t, row.Hooks, "its next issue is a new one")
}

func stuck(p *corev1.Pod) {
	p.Status.Phase = corev1.PodPending
	p.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "InvalidImageName"}}
}

func TestEventsFromAnIssueThatIsOverDoNotVouchForALaterExit(t *testing.T) {
	probed := func(p *corev1.Pod) {
		p.Spec.Containers[0].LivenessProbe, p.Spec.InitContainers = &corev1.Probe{}, []corev1.Container{{Name: "init"}}
		p.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "init", State: pod(0, 1, succeeded).Status.ContainerStatuses[0].State}}
	}
	policy := judges
	policy.ReadsEvents = true
	table := tableOf(running(1), policy)
	table.Shown(pod(0, 1, probed, stuck))
	table.EditHooks(review(table)["0"], func(log *members.HookLog) { log.ExitEventsRead = true })
	table.Shown(pod(0, 2, probed))
	review(table)

	table.Shown(pod(0, 3, probed, succeeded))
	row := review(table)["0"]
	assert.True(t, row.AwaitsExitEvents())
	assert.False(t, row.Known.Finished)
}
