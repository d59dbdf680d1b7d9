package issues_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/issues"
)

func withGrace(t *testing.T, grace issues.Grace) *issues.Classifier {
	t.Helper()
	c, err := issues.New(issues.Options{Grace: grace})
	require.NoError(t, err)
	return c
}

var slowInit = waiting("PodInitializing", "", initContainer("fetch", run(0)))

func TestAWaitWithNoLimitIsReported(t *testing.T) {
	done := container("main", exit(0, "Completed", "", 0))
	for name, tc := range map[string]struct {
		pod       *corev1.Pod
		before    outcome
		kind      issues.Kind
		container string
	}{
		"init container":   {slowInit, starting, issues.KindStuckStarting, "fetch"},
		"second container": {running(done, container("proxy", run(0))), fine, issues.KindPartlyFinished, "proxy"},
	} {
		t.Run(name, func(t *testing.T) {
			before := judge(15*minute-1, member{Pod: tc.pod}).Issue
			assert.Equal(t, tc.before, outcomeOf(before))
			assert.Equal(t, t0.Add(15*minute), before.Deadline)
			for _, d := range []time.Duration{15 * minute, 1000 * time.Hour} {
				after := judge(d, member{Pod: tc.pod}).Issue
				assert.Equal(t, unknown(tc.kind).with(issues.ActionWait), outcomeOf(after))
				assert.Equal(t, tc.container, after.Container)
				assert.NotEmpty(t, after.Kind.Advice())
				assert.Zero(t, after.Deadline)
			}
		})
	}
}

func TestWorkThatOutlivesAHelperIsNoIssue(t *testing.T) {
	helper := container("prefetch", exit(0, "Completed", "", 0))
	v := judge(time.Hour, member{Pod: running(helper), Containers: []string{"main", "prefetch"}},
		member{Pod: running(helper, annotation(podstate.DefaultContainerAnnotation, "main"))})
	assert.Equal(t, issues.Issue{Action: issues.ActionNone}, v.Issue)
}

func TestGraceInitBoundsAnInitContainer(t *testing.T) {
	for limit, before := range map[time.Duration]outcome{minute: starting, time.Hour: unknown(issues.KindStuckStarting).with(issues.ActionWait)} {
		c := withGrace(t, issues.Grace{Init: limit})
		got := c.Classify(slowInit, nil, t0.Add(limit-1))
		assert.Equal(t, before, outcomeOf(got))
		assert.Equal(t, t0.Add(limit), got.Deadline)
		assert.Equal(t, unknown(issues.KindStuckStarting), outcomeOf(c.Classify(slowInit, nil, t0.Add(limit))))
	}
}

func TestAnotherSystemsGateGivesOneTimer(t *testing.T) {
	for _, generation := range []int64{0, 2} {
		refusedAt := func(d time.Duration) *corev1.Pod {
			return pending(unschedulable(-time.Hour), statusWritten(d), func(p *corev1.Pod) { p.Generation = generation })
		}
		pod := seen(pending(gates("queue")), pending(wasGated(generation)), refusedAt(0), refusedAt(10*minute), refusedAt(20*minute))
		assert.Equal(t, t0.Add(30*minute), issues.Classify(pod, nil, t0.Add(20*minute)).Deadline)
	}
}

func TestOurGateStartsNoRulesTimer(t *testing.T) {
	c := withRules(t, rule{Name: "r", Source: issues.SourceCondition, Condition: corev1.PodScheduled, Status: "False", Action: issues.ActionFail, Grace: minute})
	assert.Equal(t, starting, outcomeOf(c.Classify(pending(gates(podstate.Gate)), nil, t0)))
	assert.Equal(t, t0.Add(minute), c.Classify(pending(wasGated(2), lifted(0)), nil, t0).Deadline)
}

func TestMessageNamesWhatIsWaitedFor(t *testing.T) {
	creating, pulling := waiting("ContainerCreating", ""), event("Pulling", `Pulling image "big"`, sec)
	says := func(pod *corev1.Pod, list ...corev1.Event) string {
		return issues.Classify(pod, list, t0.Add(20*minute)).Message
	}
	assert.Equal(t, `pod p is still pulling an image: Pulling image "big"`, says(creating, pulling))
	assert.Equal(t, "pod p is stuck starting", says(creating, pulling, event("Pulled", "", sec)))
	assert.Contains(t, says(creating, event("FailedAttachVolume", "Multi-Attach error", sec),
		event("FailedMount", "Unable to attach or mount volumes: timed out", 2*minute)), "Multi-Attach")
	assert.Equal(t, "pod p is behind a scheduling gate: queue", says(pending(gates(podstate.Gate, "queue"))))
	assert.Contains(t, says(pending(wasGated(2))), "its gates were lifted")
}

// queued are pods as Volcano and YuniKorn leave them while their queue is full.
var queued = map[string]member{
	"Volcano":                  {Pod: pending(createdAtT0, refused("pod group is not ready, 4 Pending, 4 minAvailable; Pending: 4 Unschedulable"))},
	"YuniKorn":                 {Pod: pending(createdAtT0), Events: events(event("Scheduling", "ns/p is queued and waiting for allocation", 0))},
	"YuniKorn, events expired": {Pod: pending(createdAtT0)},
}

func TestALongSchedulingGraceLetsAGangWaitInItsQueue(t *testing.T) {
	const week = 7 * 24 * time.Hour
	c := withGrace(t, issues.Grace{Scheduling: week})
	for name, m := range queued {
		got := c.Judge([]member{m, m}, t0.Add(30*minute)).Issue
		assert.Equal(t, infra(issues.KindUnschedulable).with(issues.ActionWait), outcomeOf(got), name)
		assert.Equal(t, t0.Add(week), got.Deadline, name)
	}
}

func TestTheManualsRulesLoad(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, "../docs/issues.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		rules, err := issues.ReadRules(strings.NewReader(block[1]))
		require.NoError(t, err)
		assert.NotEmpty(t, rules)
	}
}

func TestARuleOnAConditionCanWaitWithoutLimit(t *testing.T) {
	c, later := withRules(t, rule{
		Name: "volcano-queue", Source: "condition", Condition: "PodScheduled", Status: "False", Action: issues.ActionWait,
		Message: "pod group is not ready|tasks in gang unschedulable",
	}), t0.Add(1000*time.Hour)
	got := c.Classify(queued["Volcano"].Pod, nil, later)
	assert.Equal(t, issues.ActionWait, got.Action)
	assert.Equal(t, "volcano-queue", got.Rule)
	assert.Equal(t, issues.ActionRetry, c.Classify(pending(unschedulable(0)), nil, later).Action, "other pods keep their timer")
}

func TestNilIsNoPanic(t *testing.T) {
	assert.Zero(t, issues.CoreEvent(nil))
	assert.Error(t, (*issues.Evidence)(nil).AddLogs(t.Context(), nil))
}
