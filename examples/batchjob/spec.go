package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// This file says what a Job asks of the Steward.

const group, indexKey = "index", batchv1.JobCompletionIndexAnnotation

func specOf(job *batchv1.Job, record lifecycle.Status, pods func(grouping.Job) []podcache.Entry) podsteward.Spec {
	size := min(max(completions(job), 1), lifecycle.MaxMembers)
	indexes := podsteward.Group{Name: group, Size: size, Slice: 1, Parallelism: max(int(*job.Spec.Parallelism), 1), MaxFailed: int(ptr.Deref(job.Spec.MaxFailedIndexes, int32(size)))}
	if job.Spec.SuccessPolicy != nil {
		// The record follows the pods by a moment, in which further indexes would start.
		succeeded := sets.New(slices.Collect(record.Group(group).Succeeded.All())...)
		for _, entry := range pods(grouping.JobOf(job)) {
			if index, err := strconv.Atoi(entry.Pod.Labels[indexKey]); err == nil && entry.Pod.Status.Phase == corev1.PodSucceeded && entry.Pod.DeletionTimestamp == nil {
				succeeded.Insert(index)
			}
		}
		if matchSuccessPolicy(job, succeeded) >= 0 {
			indexes.MinSucceeded = min(succeeded.Len(), size)
		}
	}
	end := reasonToStop(job, record, pods)
	return podsteward.Spec{
		Groups: []podsteward.Group{indexes}, Fail: end, Suspend: *job.Spec.Suspend && end == nil, RestartKey: "no edit of a Job runs an index again",
		Pod:   func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) { return podOf(job, m) },
		Retry: func(f podsteward.Fault) podsteward.Retry { return retry(job, f) },
	}
}

func completions(job *batchv1.Job) int { return int(ptr.Deref(job.Spec.Completions, 0)) }

// reasonToStop returns why the Job ends though no pod has just failed, or nil.
func reasonToStop(job *batchv1.Job, record lifecycle.Status, pods func(grouping.Job) []podcache.Entry) *lifecycle.Cause {
	switch left, limited := timeLeft(job); {
	case *job.Spec.CompletionMode != batchv1.IndexedCompletion:
		return &lifecycle.Cause{Reason: "Unsupported", Message: "spec.completionMode must be Indexed for " + managedBy}
	case completions(job) > lifecycle.MaxMembers:
		return &lifecycle.Cause{Reason: "Unsupported", Message: fmt.Sprintf("spec.completions may be at most %d for %s", lifecycle.MaxMembers, managedBy)}
	case counted(record.Totals) > *job.Spec.BackoffLimit, restarts(job, pods) >= max(*job.Spec.BackoffLimit, 1):
		return ptr.To(because(batchv1.JobReasonBackoffLimitExceeded))
	case limited && left <= 0:
		return ptr.To(because(batchv1.JobReasonDeadlineExceeded))
	case completions(job) == 0:
		return ptr.To(because(batchv1.JobReasonCompletionsReached))
	}
	return nil
}

// timeLeft counts from startTime, which resuming resets. Spec.Deadline would only pause.
func timeLeft(job *batchv1.Job) (left time.Duration, limited bool) {
	if job.Spec.ActiveDeadlineSeconds == nil || job.Status.StartTime == nil || *job.Spec.Suspend || conditionOf(job, batchv1.JobSuspended) != nil {
		return 0, false
	}
	seconds := min(*job.Spec.ActiveDeadlineSeconds, math.MaxInt32)
	return time.Until(job.Status.StartTime.Add(time.Duration(seconds) * time.Second)), true
}

// restarts counts those of the unfinished pods' containers, under restartPolicy OnFailure.
func restarts(job *batchv1.Job, pods func(grouping.Job) []podcache.Entry) (n int32) {
	if job.Spec.Template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		return 0
	}
	for _, entry := range pods(grouping.JobOf(job)) {
		if status := &entry.Pod.Status; status.Phase == corev1.PodRunning || status.Phase == corev1.PodPending {
			for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
				n += container.RestartCount
			}
		}
	}
	return n
}

func podOf(job *batchv1.Job, m podsteward.Member) (*corev1.Pod, error) {
	if *job.Spec.Parallelism == 0 {
		return nil, podsteward.ErrNotYet
	}
	template := job.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Spec.Hostname = fmt.Sprint(job.Name, "-", m.Index)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, indexKey, strconv.Itoa(m.Index))
	if job.Spec.BackoffLimitPerIndex != nil {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobIndexFailureCountAnnotation, fmt.Sprint(m.Spent.User))
		if m.Spent.Infrastructure > 0 {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobIndexIgnoredFailureCountAnnotation, fmt.Sprint(m.Spent.Infrastructure))
		}
	}
	index := corev1.EnvVar{Name: "JOB_COMPLETION_INDEX", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + indexKey + "']"}}}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			if !slices.ContainsFunc(containers[i].Env, func(v corev1.EnvVar) bool { return v.Name == index.Name }) {
				containers[i].Env = append(containers[i].Env, index)
			}
		}
	}
	return pod, nil
}
