package issues_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/issues"
)

var mainIsDone = container("main", exit(0, "Completed", "", 0))

func fromTemplate(containers string) change {
	return annotation(podstate.TemplateAnnotation, containers)
}

func TestAnInjectedContainerDecidesNothing(t *testing.T) {
	crash := exit(1, "Error", "", 0)
	for name, tc := range map[string]struct {
		pod       *corev1.Pod
		succeeded bool
	}{
		"the template lacks it":              {running(mainIsDone, container("proxy", run(0)), fromTemplate("main")), true},
		"it has failed too":                  {exited(0, 0, container("proxy", crash), phase(corev1.PodFailed), fromTemplate("main")), true},
		"it cannot start":                    {running(mainIsDone, container("proxy", wait("ErrImagePull", "")), fromTemplate("main")), true},
		"no template, and a known name":      {running(mainIsDone, container("istio-proxy", run(0))), true},
		"no template, and another name":      {running(mainIsDone, container("proxy", run(0))), false},
		"the template has the known name":    {running(mainIsDone, container("istio-proxy", run(0)), fromTemplate("main,istio-proxy")), false},
		"only the injected one has finished": {running(container("proxy", exit(0, "Completed", "", 0)), fromTemplate("main")), false},
		"a webhook renamed every container":  {running(container("proxy", exit(0, "Completed", "", 0)), fromTemplate("gone")), false},
	} {
		t.Run(name, func(t *testing.T) {
			v := judge(minute, member{Pod: tc.pod})
			assert.Equal(t, tc.succeeded, v.Succeeded)
			assert.Equal(t, fine, outcomeOf(v.Issue))
			assert.Equal(t, tc.succeeded, podstate.DecidersExited(tc.pod, nil))
		})
	}
}

func TestAnInjectedInitContainerIsKnownByTheTemplate(t *testing.T) {
	failedInit := func(template string) *corev1.Pod {
		return waiting("PodInitializing", "", initContainer("certs", exit(1, "Error", "", 0)), phase(corev1.PodFailed), fromTemplate(template))
	}
	assert.Equal(t, unknown(issues.KindFailedStarting), outcomeOf(issues.Classify(failedInit("main"), nil, t0)))
	assert.Equal(t, user(issues.KindFailed), outcomeOf(issues.Classify(failedInit("certs,main"), nil, t0)))
}

func TestAPodThatWasStoppedInPlaceKeepsItsResult(t *testing.T) {
	stopped := all(activeDeadline(1), annotation(podstate.StoppedAnnotation, "main"))
	ended := all(container("proxy", exit(143, "Error", "", minute)), podReason("DeadlineExceeded", "Pod was active on the node longer than the specified deadline"))
	for _, pod := range []*corev1.Pod{running(mainIsDone, container("proxy", run(0)), stopped), exited(0, 0, ended, stopped)} {
		before := pod.DeepCopy()
		assert.True(t, judge(time.Hour, member{Pod: pod}).Succeeded)
		assert.Equal(t, before, pod)
	}
	failure := issues.Classify(exited(137, 0, ended, stopped), nil, t0.Add(time.Hour))
	assert.Equal(t, user(issues.KindFailed), outcomeOf(failure))
	assert.Equal(t, "pod p failed: container main exited with code 137", failure.Message)
	assert.Equal(t, user(issues.KindDeadlineExceeded), outcomeOf(issues.Classify(exited(0, 0, ended, activeDeadline(1)), nil, t0.Add(time.Hour))))
}

func TestAPodInAQueueHasNoDefaultTimer(t *testing.T) {
	scheduler := func(name string) change { return func(p *corev1.Pod) { p.Spec.SchedulerName = name } }
	label := func(key, value string) change {
		return func(p *corev1.Pod) { p.Labels = map[string]string{key: value} }
	}
	for saying, queued := range map[string]change{
		`in queue "gpu" of scheduler volcano`:       all(scheduler("volcano"), annotation("scheduling.volcano.sh/queue-name", "gpu")),
		`in a queue of scheduler volcano`:           scheduler("volcano"),
		`in queue "root.a" of scheduler yunikorn`:   all(scheduler("yunikorn"), label("queue", "root.a")),
		`in queue "root.b"`:                         label("yunikorn.apache.org/queue", "root.b"),
		`in queue "team" of scheduler kai`:          all(scheduler("kai"), label("kai.scheduler/queue", "team")),
		`in a queue, with pod group "train"`:        label("scheduling.x-k8s.io/pod-group", "train"),
		`of scheduler batch, with pod group "tune"`: all(scheduler("batch"), annotation("scheduling.k8s.io/group-name", "tune")),
	} {
		for _, pod := range []*corev1.Pod{pending(createdAtT0, queued), pending(createdAtT0, queued, unschedulable(0))} {
			for _, d := range []time.Duration{minute, 1000 * time.Hour} {
				issue := issues.Classify(pod, nil, t0.Add(d))
				assert.Equal(t, infra(issues.KindUnschedulable).with(issues.ActionWait), outcomeOf(issue))
				assert.Contains(t, issue.Message, saying)
				assert.Zero(t, issue.Deadline)
			}
			bounded := withGrace(t, issues.Grace{Scheduling: time.Hour}).Classify(pod, nil, t0.Add(time.Hour))
			assert.Equal(t, infra(issues.KindUnschedulable), outcomeOf(bounded), "a period that was set holds")
		}
	}
	notQueued := pending(createdAtT0, label("queue", "mail"), unschedulable(0))
	assert.Equal(t, issues.ActionRetry, issues.Classify(notQueued, nil, t0.Add(time.Hour)).Action)
	missingClaim := pending(createdAtT0, scheduler("volcano"), refused(`persistentvolumeclaim "data" not found`))
	assert.Equal(t, user(issues.KindFailedStarting), outcomeOf(issues.Classify(missingClaim, nil, t0.Add(time.Hour))))
}

func TestNoGracePeriodStartsBeforeSince(t *testing.T) {
	since := t0.Add(2 * time.Hour)
	for grace, pod := range map[time.Duration]*corev1.Pod{
		30 * minute: pending(unschedulable(0)),
		2 * minute:  waiting("ErrImagePull", notFound),
		15 * minute: waiting("ContainerCreating", ""),
		5 * minute:  running(nodeSilent(0)),
		minute:      exited(1, 0),
	} {
		members := []member{{Pod: pod, Since: since}, {Pod: running(), Since: since}}
		assert.Equal(t, issues.ActionWait, judge(2*time.Hour+grace-1, members...).Issue.Action, grace)
		assert.NotEqual(t, issues.ActionWait, judge(2*time.Hour+grace, members...).Issue.Action, grace)
	}
}
