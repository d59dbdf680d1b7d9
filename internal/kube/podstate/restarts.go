package podstate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ReasonRestartingAll is the reason of an exit that restarts all of a pod's containers.
const ReasonRestartingAll = "RestartingAllContainers"

// WillRestart reports whether the kubelet will run a container again after that exit.
func WillRestart(pod *corev1.Pod, name string, init bool, exit *corev1.ContainerStateTerminated) bool {
	if Finished(pod) {
		return false
	}
	if PlannedRestart(pod, name, exit) {
		return true
	}
	// The server defaults an empty policy, so only a fake leaves one. Read it as Never.
	policy := pod.Spec.RestartPolicy
	if c := Container(pod, name); c != nil && c.RestartPolicy != nil {
		policy = corev1.RestartPolicy(*c.RestartPolicy)
	}
	if exit.ExitCode == 0 {
		return policy == corev1.RestartPolicyAlways && !init
	}
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure
}

// PlannedRestart reports whether the exit is one that the pod's restart rules provide for:
// the container's own, or another's that restart all containers.
func PlannedRestart(pod *corev1.Pod, name string, exit *corev1.ContainerStateTerminated) bool {
	restartingAll := Condition(pod, corev1.AllContainersRestarting, corev1.ConditionTrue) != nil
	if exit.Reason == ReasonRestartingAll || restartAction(pod, name, exit) != "" || restartingAll {
		return true
	}
	// The exit that sets it off shows before the condition does.
	for s := range Statuses(pod) {
		if other := s.State.Terminated; other != nil && restartAction(pod, s.Name, other) == corev1.ContainerRestartRuleActionRestartAllContainers {
			return !Finished(pod)
		}
	}
	return false
}

// restartAction returns the action of the container's first rule that matches the exit, or "".
func restartAction(pod *corev1.Pod, name string, exit *corev1.ContainerStateTerminated) corev1.ContainerRestartRuleAction {
	if c := Container(pod, name); c != nil {
		for _, rule := range c.RestartPolicyRules {
			if codes := rule.ExitCodes; codes != nil && slices.Contains(codes.Values, exit.ExitCode) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
				return cmp.Or(rule.Action, corev1.ContainerRestartRuleActionRestart)
			}
		}
	}
	return ""
}

// MayPlanRestarts reports whether any rule of the pod can restart the container.
func MayPlanRestarts(pod *corev1.Pod, name string) bool {
	return anyContainer(pod, func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.RestartPolicyRules, func(rule corev1.ContainerRestartRule) bool {
			return c.Name == name || rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers
		})
	})
}
