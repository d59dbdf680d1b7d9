package main

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// This file has a Job's rules for failure and success. A failure that counts is charged to the
// user's retries, and one that is ignored to the infrastructure's.

func counted(totals jobstatus.Totals) int32 { return totals.Failures - totals.Retries.Infrastructure }

func retry(job *batchv1.Job, f podsteward.Fault) podsteward.Retry {
	ignore := podsteward.Retry{Again: true, After: f.Default.After, Charge: lifecycle.Retries{Infrastructure: 1}}
	if isStuck(f) { // the Job controller would wait, and count nothing
		ignore.FailJob = f.Issue.Action == issues.ActionFail
		return ignore
	}
	action, message := matchFailurePolicy(job, f.Pod)
	limit := job.Spec.BackoffLimitPerIndex
	switch {
	case action == batchv1.PodFailurePolicyActionIgnore:
		return ignore
	case action == batchv1.PodFailurePolicyActionFailJob:
		return podsteward.Retry{FailJob: true, Reason: batchv1.JobReasonPodFailurePolicy, Message: message}
	case limit != nil && (action == batchv1.PodFailurePolicyActionFailIndex || f.Spent.User >= *limit):
		cause := because(batchv1.JobReasonMaxFailedIndexesExceeded) // if this one is too many
		return podsteward.Retry{Reason: cause.Reason, Message: cause.Message}
	case counted(f.Totals) >= *job.Spec.BackoffLimit:
		cause := because(batchv1.JobReasonBackoffLimitExceeded)
		return podsteward.Retry{FailJob: true, Reason: cause.Reason, Message: cause.Message}
	}
	return podsteward.Retry{Again: true, After: f.Default.After, Charge: lifecycle.Retries{User: 1}}
}

// isStuck reports whether the pod has neither failed nor been deleted.
func isStuck(f podsteward.Fault) bool {
	if f.Pod == nil || f.Pod.DeletionTimestamp != nil || f.Issue.Kind == issues.KindVanished {
		return false
	}
	return f.Pod.Status.Phase == corev1.PodPending || f.Pod.Status.Phase == corev1.PodRunning && f.Issue.Kind == issues.KindNodeLost
}

// matchFailurePolicy returns the action of the first rule that the pod matches, or "".
func matchFailurePolicy(job *batchv1.Job, pod *corev1.Pod) (action batchv1.PodFailurePolicyAction, message string) {
	if job.Spec.PodFailurePolicy == nil || pod == nil {
		return "", ""
	}
	for i, rule := range job.Spec.PodFailurePolicy.Rules {
		if match := matchRule(rule, pod); match != "" {
			return rule.Action, fmt.Sprintf("%s matching %s rule at index %d", match, rule.Action, i)
		}
	}
	return "", ""
}

func matchRule(rule batchv1.PodFailurePolicyRule, pod *corev1.Pod) string {
	for _, pattern := range rule.OnPodConditions {
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == pattern.Type && c.Status == pattern.Status }) {
			return fmt.Sprintf("Pod %s/%s has condition %s", pod.Namespace, pod.Name, pattern.Type)
		}
	}
	for _, container := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		codes, exit := rule.OnExitCodes, container.State.Terminated
		if codes == nil || exit == nil || exit.ExitCode == 0 || ptr.Deref(codes.ContainerName, container.Name) != container.Name {
			continue
		}
		if slices.Contains(codes.Values, exit.ExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
			return fmt.Sprintf("Container %s for pod %s/%s failed with exit code %d", container.Name, pod.Namespace, pod.Name, exit.ExitCode)
		}
	}
	return ""
}

// matchSuccessPolicy returns the index of the first rule that holds, or -1.
func matchSuccessPolicy(job *batchv1.Job, succeeded sets.Set[int]) int {
	return slices.IndexFunc(ptr.Deref(job.Spec.SuccessPolicy, batchv1.SuccessPolicy{}).Rules, func(rule batchv1.SuccessPolicyRule) bool {
		if rule.SucceededIndexes == nil {
			return succeeded.Len() >= int(*rule.SucceededCount)
		}
		listed := sets.New(slices.Collect(lifecycle.MemberSet(*rule.SucceededIndexes).All())...)
		return listed.Intersection(succeeded).Len() >= int(ptr.Deref(rule.SucceededCount, int32(listed.Len())))
	})
}
