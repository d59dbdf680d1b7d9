package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// This file writes what the Job controller would.

var messages = map[string]string{
	batchv1.JobReasonCompletionsReached:       "Reached expected number of succeeded pods",
	batchv1.JobReasonBackoffLimitExceeded:     "Job has reached the specified backoff limit",
	batchv1.JobReasonDeadlineExceeded:         "Job was active longer than specified deadline",
	batchv1.JobReasonMaxFailedIndexesExceeded: "Job has exceeded the specified maximal number of failed indexes",
	batchv1.JobReasonFailedIndexes:            "Job has failed indexes",
	"JobSuspended":                            "Job suspended",
	"JobResumed":                              "Job resumed",
}

func because(reason string) lifecycle.Cause {
	return lifecycle.Cause{Reason: reason, Message: messages[reason]}
}

func setStatus(job *batchv1.Job, result podsteward.Result) {
	status, record, pods, now := &job.Status, result.Status, result.Pods[group], metav1.Now()
	indexes := record.Group(group)
	status.Active, status.Ready, status.Terminating = int32(pods.Active), ptr.To(int32(pods.Ready)), ptr.To(int32(pods.Terminating))
	status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	if indexes.Size == completions(job) { // a Job that is resized as it ends keeps the lists that it has
		status.Succeeded, status.CompletedIndexes = int32(indexes.Succeeded.Len()), indexList(indexes.Succeeded)
		if job.Spec.BackoffLimitPerIndex != nil {
			status.FailedIndexes = ptr.To(indexList(indexes.Failed))
		}
	}
	decided, wasSuspended := record.State.Outcome() != "", conditionOf(job, batchv1.JobSuspended) != nil
	switch {
	case *job.Spec.Suspend && !decided:
		setCondition(job, batchv1.JobSuspended, corev1.ConditionTrue, because("JobSuspended"))
	case wasSuspended && !*job.Spec.Suspend:
		setCondition(job, batchv1.JobSuspended, corev1.ConditionFalse, because("JobResumed"))
		status.StartTime = &now
	case status.StartTime == nil:
		status.StartTime = &now
	}
	if !decided {
		status.Failed = max(status.Failed, counted(record.Totals))
		return
	}
	cause := causeOf(job, record, indexes)
	target, end := batchv1.JobFailureTarget, batchv1.JobFailed
	if cause.Reason == batchv1.JobReasonCompletionsReached || cause.Reason == batchv1.JobReasonSuccessPolicy {
		target, end = batchv1.JobSuccessCriteriaMet, batchv1.JobComplete
	}
	status.Failed = max(status.Failed, failedPods(record, end))
	setCondition(job, target, corev1.ConditionTrue, cause)
	if record.State.Terminal() {
		status.Active, status.Ready, status.Terminating = 0, ptr.To[int32](0), ptr.To[int32](0)
		if setCondition(job, end, corev1.ConditionTrue, cause); end == batchv1.JobComplete {
			status.CompletionTime = &now
		}
	}
}

// indexList has a range only for three or more, as in "1,2,4-6".
func indexList(set lifecycle.MemberSet) string {
	ranges := strings.Split(set.Ranges(), ",")
	for i, r := range ranges {
		var first, last int
		if _, err := fmt.Sscanf(r, "%d-%d", &first, &last); err == nil && last == first+1 {
			ranges[i] = fmt.Sprint(first, ",", last)
		}
	}
	return strings.Join(ranges, ",")
}

// causeOf says why a decided Job ends. To the Steward, a group has succeeded if few enough indexes failed.
func causeOf(job *batchv1.Job, record lifecycle.Status, indexes jobstatus.GroupStatus) lifecycle.Cause {
	if target := conditionOf(job, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet); target != nil {
		return lifecycle.Cause{Reason: target.Reason, Message: target.Message}
	}
	rule := matchSuccessPolicy(job, sets.New(slices.Collect(indexes.Succeeded.All())...))
	switch failed := indexes.Failed.Len(); {
	case record.State.Outcome() != lifecycle.Succeeded && record.Reason != jobstatus.ReasonGroupFailed:
		return lifecycle.Cause{Reason: record.Reason, Message: record.Message}
	case failed > int(ptr.Deref(job.Spec.MaxFailedIndexes, math.MaxInt32)):
		return because(batchv1.JobReasonMaxFailedIndexesExceeded)
	case failed > 0 && counted(record.Totals) > *job.Spec.BackoffLimit:
		return because(batchv1.JobReasonBackoffLimitExceeded)
	case failed > 0 && (rule < 0 || failed+indexes.Succeeded.Len() == indexes.Size):
		return because(batchv1.JobReasonFailedIndexes)
	case rule >= 0:
		return lifecycle.Cause{Reason: batchv1.JobReasonSuccessPolicy, Message: fmt.Sprint("Matched rules at index ", rule)}
	}
	return because(batchv1.JobReasonCompletionsReached)
}

// failedPods counts, for a Job that fails, the pods that it cuts short too.
func failedPods(record lifecycle.Status, end batchv1.JobConditionType) int32 {
	n := counted(record.Totals)
	if record.State.Outcome() != lifecycle.Failed {
		return n
	}
	recent := record.RecentFailures.All()
	if last := recent[len(recent)-1]; !record.Failed.Has(last.Member) {
		n-- // it is no pod, or is among those
	}
	if end == batchv1.JobFailed {
		n += int32(sets.New(slices.Collect(record.Created.All())...).Delete(slices.Collect(record.Finished.All())...).Len())
	}
	return n
}

// conditionOf returns the first condition of one of those types that is true, or nil.
func conditionOf(job *batchv1.Job, types ...batchv1.JobConditionType) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && slices.Contains(types, c.Type) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

func setCondition(job *batchv1.Job, conditionType batchv1.JobConditionType, status corev1.ConditionStatus, cause lifecycle.Cause) {
	now, conditions := metav1.Now(), job.Status.Conditions
	condition := batchv1.JobCondition{Type: conditionType, Status: status, Reason: cause.Reason, Message: cause.Message, LastProbeTime: now, LastTransitionTime: now}
	switch i := slices.IndexFunc(conditions, func(c batchv1.JobCondition) bool { return c.Type == conditionType }); {
	case i < 0:
		job.Status.Conditions = append(conditions, condition)
	case conditions[i].Status != status:
		conditions[i] = condition
	}
}
