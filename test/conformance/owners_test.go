package conformance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func (s *server) eventually(what string, holds func() bool) {
	s.Helper()
	realcluster.Poll{Interval: 20 * time.Millisecond, Timeout: patience}.Until(s.T, what, holds)
}

// startJob creates a Job of one bound pod, and returns that pod.
func (s *server) startJob(name string, backoffLimit int32) *corev1.Pod {
	s.Helper()
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{BackoffLimit: &backoffLimit}}
	job.Spec.Template.Labels, job.Spec.Template.Spec = map[string]string{"job": name}, newPod("", bound).Spec
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	job, err := s.client.BatchV1().Jobs(s.namespace).Create(s.ctx, job, metav1.CreateOptions{})
	require.NoError(s, err)
	assert.Equal(s, name, job.Labels["job"], "a Job without labels takes its template's")
	var pods []corev1.Pod
	s.eventually("the Job has a pod", func() bool {
		pods = s.list(metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + name}).Items
		return len(pods) == 1
	})
	assert.True(s, metav1.IsControlledBy(&pods[0], job))
	assert.Equal(s, []string{batchv1.JobTrackingFinalizer}, pods[0].Finalizers)
	return &pods[0]
}

// job returns nil for a Job that is gone.
func (s *server) job(name string) *batchv1.Job {
	s.Helper()
	job, err := s.client.BatchV1().Jobs(s.namespace).Get(s.ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(s, err)
	return job
}

func TestJobEndsWithItsPod(t *testing.T) {
	onBoth(t, func(s *server) {
		for name, tc := range map[string]struct {
			phase corev1.PodPhase
			want  []string
		}{
			"good": {corev1.PodSucceeded, []string{"SuccessCriteriaMet CompletionsReached", "Complete CompletionsReached"}},
			"bad":  {corev1.PodFailed, []string{"FailureTarget BackoffLimitExceeded", "Failed BackoffLimitExceeded"}},
		} {
			pod := s.setPhase(s.startJob(name, 0).Name, tc.phase)
			s.eventually("the Job has ended", func() bool { return len(s.job(name).Status.Conditions) == 2 })
			status := s.job(name).Status
			for i, c := range status.Conditions {
				assert.Equal(s, tc.want[i], string(c.Type)+" "+c.Reason)
			}
			assert.EqualValues(s, 1, status.Succeeded+status.Failed)
			assert.Empty(s, s.get(pod.Name).Finalizers)
		}
	})
}

func TestJobCountsATerminatingPodAsFailed(t *testing.T) {
	onBoth(t, func(s *server) {
		pod := s.startJob("j", 1)
		s.delete(pod.Name)
		s.eventually("the pod is counted", func() bool { return s.job("j").Status.Failed == 1 })
		assert.Empty(s, s.get(pod.Name).Finalizers)
	})
}

func TestPropagationPolicies(t *testing.T) {
	onBoth(t, func(s *server) {
		remove := func(name string, policy *metav1.DeletionPropagation) string {
			pod := s.startJob(name, 6)
			require.NoError(s, s.client.BatchV1().Jobs(s.namespace).Delete(s.ctx, name, metav1.DeleteOptions{PropagationPolicy: policy}))
			return pod.Name
		}
		terminates := func(pod string) {
			s.eventually("the pod is deleted and released", func() bool { p := s.get(pod); return p.DeletionTimestamp != nil && len(p.Finalizers) == 0 })
		}
		pod := remove("default", nil)
		s.eventually("the Job is gone", func() bool { return s.job("default") == nil })
		assert.Empty(s, s.get(pod).OwnerReferences)
		assert.Nil(s, s.get(pod).DeletionTimestamp, "by default a Job orphans its pods")

		pod = remove("background", new(metav1.DeletePropagationBackground))
		assert.Nil(s, s.job("background"))
		terminates(pod)

		pod = remove("foreground", new(metav1.DeletePropagationForeground))
		terminates(pod)
		assert.Equal(s, []string{metav1.FinalizerDeleteDependents}, s.job("foreground").Finalizers)
		s.delete(pod, 0)
		s.eventually("the Job is gone", func() bool { return s.job("foreground") == nil })
	})
}

func TestServiceGoesWithTheLastPodThatOwnsIt(t *testing.T) {
	onBoth(t, func(s *server) {
		services := s.client.CoreV1().Services(s.namespace)
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "s"}}
		for _, name := range []string{"a", "b"} {
			service.OwnerReferences = append(service.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: name, UID: s.create(name).UID})
		}
		_, err := services.Create(s.ctx, service, metav1.CreateOptions{})
		s.refused(metav1.StatusReasonInvalid, err)
		service.Spec.ClusterIP = corev1.ClusterIPNone
		_, err = services.Create(s.ctx, service, metav1.CreateOptions{})
		require.NoError(s, err)

		s.delete("a")
		s.create("a")
		s.eventually("the Service has one owner", func() bool {
			service, err := services.Get(s.ctx, "s", metav1.GetOptions{})
			require.NoError(s, err)
			return len(service.OwnerReferences) == 1
		})
		s.delete("b")
		s.eventually("the Service is gone", func() bool {
			_, err := services.Get(s.ctx, "s", metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		})
	})
}
