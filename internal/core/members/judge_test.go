package members_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/core/members"
)

func TestTheResponseDecidesWhetherAnIssueIsTheVerdict(t *testing.T) {
	failed := func(p *corev1.Pod) {
		succeeded(p)
		p.Status.Phase, p.Status.ContainerStatuses[0].State.Terminated.ExitCode = corev1.PodFailed, 1
	}
	type outcome struct{ cause, replaceable, finished bool }
	for name, test := range map[string]struct {
		fault    func(*corev1.Pod)
		response members.Response
		spent    bool
		follower bool
		want     outcome
	}{
		"the default":                            {fault: evicted, want: outcome{cause: true}},
		"ignored":                                {fault: evicted, response: members.Ignore, want: outcome{finished: true}},
		"replaced":                               {fault: evicted, response: members.Replace, want: outcome{replaceable: true}},
		"with its budget spent":                  {fault: evicted, response: members.Replace, spent: true, want: outcome{cause: true}},
		"a follower's exit":                      {fault: failed, follower: true, want: outcome{finished: true}},
		"a follower's exit that fails the job":   {fault: failed, follower: true, response: members.Fail, want: outcome{cause: true}},
		"a follower's exit that is replaced":     {fault: failed, follower: true, response: members.Replace, want: outcome{replaceable: true}},
		"a follower's success is never an issue": {fault: succeeded, follower: true, response: members.Fail, want: outcome{finished: true}},
	} {
		t.Run(name, func(t *testing.T) {
			policy := judges
			policy.Respond = func(*members.Row) (members.Response, bool) {
				return test.response, !test.spent
			}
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
				_, cause := table.RootCause().Issue, table.RootCause().Row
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
	_, cause := table.RootCause().Issue, table.RootCause().Row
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
