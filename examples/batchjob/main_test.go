package main

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/podtest"
)

func TestTheDemonstrationEndsWithItsFailedIndex(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, demonstrate(t.Context(), &out))
		assert.Equal(t, "Failed (FailedIndexes): completed 0-2,4, failed 3\n", out.String())
	})
}

// run gives a Job of three indexes to batchjob, and returns it an hour later, with its pods.
func run(t *testing.T, script podtest.Script, edit func(*batchv1.JobSpec)) (job *batchv1.Job, pods []corev1.Pod) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{Controllers: true, Kubelet: func(*corev1.Pod) podtest.Script { return script }})
		require.NoError(t, err)
		go func() { assert.NoError(t, cluster.Run(t.Context())) }()
		go func() { assert.NoError(t, serve(t.Context(), cluster, true)) }()
		job = &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "sweep"}, Spec: batchv1.JobSpec{
			ManagedBy: ptr.To(managedBy), CompletionMode: ptr.To(batchv1.IndexedCompletion), Completions: ptr.To[int32](3),
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "sweep"}}}},
		}}
		edit(&job.Spec)
		_, err = cluster.BatchV1().Jobs("ns").Create(t.Context(), job, metav1.CreateOptions{})
		require.NoError(t, err)
		time.Sleep(time.Hour)
		job, err = cluster.BatchV1().Jobs("ns").Get(t.Context(), job.Name, metav1.GetOptions{})
		require.NoError(t, err)
		list, err := cluster.CoreV1().Pods("ns").List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		pods = list.Items
	})
	return job, pods
}

func TestWhatTheJobControllerWouldWaitForOrCannotBeRunEndsWithItsCause(t *testing.T) {
	for want, tc := range map[string]struct {
		script podtest.Script
		edit   func(*batchv1.JobSpec)
	}{
		"BadImage: .*sweep":                  {podtest.Script{Fate: podtest.Waits}, func(*batchv1.JobSpec) {}},
		"Unsupported: spec.completionMode":   {edit: func(s *batchv1.JobSpec) { s.CompletionMode, s.Suspend = nil, ptr.To(true) }},
		"Unsupported: spec.completions":      {edit: func(s *batchv1.JobSpec) { s.Completions = ptr.To[int32](math.MaxInt32) }},
		"BackoffLimitExceeded: Job has reac": {podtest.Script{Fate: podtest.CrashLoops}, func(s *batchv1.JobSpec) { s.Template.Spec.RestartPolicy = corev1.RestartPolicyOnFailure }},
	} {
		job, pods := run(t, tc.script, tc.edit)
		failed := conditionOf(job, batchv1.JobFailed)
		require.NotNil(t, failed, "%s: %+v", want, job.Status)
		assert.Regexp(t, want, failed.Reason+": "+failed.Message)
		assert.Empty(t, pods)
	}
}

func TestAPodThatFindsNoNodeIsNotCounted(t *testing.T) {
	job, pods := run(t, podtest.Script{Fate: podtest.Unschedulable}, func(s *batchv1.JobSpec) { s.BackoffLimit = ptr.To[int32](0) })
	assert.Empty(t, job.Status.Conditions)
	assert.Zero(t, job.Status.Failed)
	assert.LessOrEqual(t, len(pods), 1)
}
