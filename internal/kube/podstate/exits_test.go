package podstate_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

var (
	t0   = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	runs = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
)

func exits(code int32) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
}

// podOf returns a Running pod with a container in each state, named a, b and so on.
func podOf(states ...corev1.ContainerState) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever}, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	for i, state := range states {
		name := string(rune('a' + i))
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: name})
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: name, State: state})
	}
	return pod
}

func with(pod *corev1.Pod, change func(*corev1.Pod)) *corev1.Pod {
	change(pod)
	return pod
}

func TestExited(t *testing.T) {
	policy := func(policy corev1.RestartPolicy) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Spec.RestartPolicy = policy }
	}
	initContainer := func(state corev1.ContainerState, policy *corev1.ContainerRestartPolicy) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Spec.InitContainers = []corev1.Container{{Name: "init", RestartPolicy: policy}}
			p.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "init", State: state}}
		}
	}
	restartOn := func(operator corev1.ContainerRestartRuleOnExitCodesOperator) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Spec.Containers[0].RestartPolicyRules = []corev1.ContainerRestartRule{
				{ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: operator, Values: []int32{42}}}}
		}
	}
	sidecar, waits := ptr.To(corev1.ContainerRestartPolicyAlways), corev1.ContainerState{}
	for name, tc := range map[string]struct {
		pod  *corev1.Pod
		want bool
	}{
		"no containers":          {podOf(), false},
		"final phase":            {with(podOf(runs), func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }), true},
		"all exited":             {podOf(exits(0), exits(1)), true},
		"one still runs":         {podOf(exits(1), runs), false},
		"a status is to come":    {with(podOf(exits(0), runs), func(p *corev1.Pod) { p.Status.ContainerStatuses = p.Status.ContainerStatuses[:1] }), false},
		"OnFailure, failed":      {with(podOf(exits(1)), policy("OnFailure")), false},
		"OnFailure, succeeded":   {with(podOf(exits(0)), policy("OnFailure")), true},
		"Always":                 {with(podOf(exits(0)), policy("Always")), false},
		"init failed":            {with(podOf(waits), initContainer(exits(1), nil)), true},
		"init succeeded":         {with(podOf(waits), initContainer(exits(0), nil)), false},
		"sidecar crashed":        {with(podOf(runs), initContainer(exits(1), sidecar)), false},
		"sidecar still stopping": {with(podOf(exits(0)), initContainer(runs, sidecar)), true},
		"restart rule matches":   {with(podOf(exits(42)), restartOn("In")), false},
		"restart rule excludes":  {with(podOf(exits(42)), restartOn("NotIn")), true},
		"all are restarting": {with(podOf(exits(1)), func(p *corev1.Pod) {
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.AllContainersRestarting, Status: corev1.ConditionTrue}}
		}), false},
	} {
		assert.Equal(t, tc.want, podstate.Exited(tc.pod), name)
	}
}

func TestFinalPhaseDeadline(t *testing.T) {
	pod := podOf()
	assert.Equal(t, t0.Add(90*time.Second), podstate.FinalPhaseDeadline(pod, t0))
	pod.Spec.TerminationGracePeriodSeconds = ptr.To[int64](0)
	assert.Equal(t, t0.Add(time.Minute), podstate.FinalPhaseDeadline(pod, t0))
	pod.Spec.TerminationGracePeriodSeconds = ptr.To[int64](math.MaxInt64)
	assert.Equal(t, t0.AddDate(1, 0, 0).Add(time.Minute), podstate.FinalPhaseDeadline(pod, t0))
}

func TestMayBeKilledSilently(t *testing.T) {
	for want, containers := range map[bool][]corev1.Container{
		true:  {{LivenessProbe: &corev1.Probe{}}, {StartupProbe: &corev1.Probe{}}, {Lifecycle: &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{}}}},
		false: {{}, {ReadinessProbe: &corev1.Probe{}}, {Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{}}}},
	} {
		for i, c := range containers {
			assert.Equal(t, want, podstate.MayBeKilledSilently(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}, c}}}), i)
		}
	}
}
