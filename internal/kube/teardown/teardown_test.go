package teardown_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/objectname"
	"github.com/podsteward/podsteward/internal/kube/teardown"
)

var now = time.Unix(1_800_000_000, 0)

func running() *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{NodeName: "node"}, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
}

// terminating returns a pod whose grace period, of so many seconds, ends after d.
func terminating(d time.Duration, grace int64, finalizers ...string) *corev1.Pod {
	pod := running()
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds, pod.Finalizers = ptr.To(metav1.NewTime(now.Add(d))), &grace, finalizers
	return pod
}

func TestWhyAPodRemainsAndWhenThatChanges(t *testing.T) {
	for name, test := range map[string]struct {
		pod    *corev1.Pod
		forces bool
		reason teardown.Reason
		due    bool
		next   time.Duration
	}{
		"not asked yet":                   {pod: running(), reason: teardown.NotTerminating, due: true},
		"within its grace period":         {pod: terminating(time.Second, 30, "a"), forces: true, reason: teardown.GracePeriod, next: time.Second},
		"overdue":                         {pod: terminating(-time.Hour, 30), reason: teardown.Overdue},
		"soon to be forced":               {pod: terminating(0, 30), forces: true, reason: teardown.Overdue, next: 5 * time.Minute},
		"due to be forced":                {pod: terminating(-5*time.Minute, 30), forces: true, reason: teardown.Overdue, due: true},
		"held by a finalizer alone":       {pod: terminating(-time.Hour, 0, "a"), forces: true, reason: teardown.Finalizers},
		"between the server's two writes": {pod: terminating(0, 0), reason: teardown.GracePeriod, next: time.Minute},
		"left there by the server":        {pod: terminating(-time.Minute, 0), reason: teardown.Overdue, due: true},
	} {
		t.Run(name, func(t *testing.T) {
			var policy teardown.Policy
			if test.forces {
				policy.ForceAfter = ptr.To(5 * time.Minute)
			}
			blocker := policy.Blocker(test.pod, now)
			want := teardown.Blocker{Reason: test.reason, Finalizers: test.pod.Finalizers, Due: test.due}
			if test.reason == teardown.Overdue {
				want.Node = test.pod.Spec.NodeName
			}
			assert.Equal(t, want, blocker)
			if test.next == 0 {
				assert.Zero(t, policy.NextChange(test.pod, now))
				assert.Equal(t, blocker, policy.Blocker(test.pod, now.AddDate(1, 0, 0)))
				return
			}
			at := now.Add(test.next)
			assert.Equal(t, at, policy.NextChange(test.pod, now))
			assert.Equal(t, blocker, policy.Blocker(test.pod, at.Add(-1)))
			assert.NotEqual(t, blocker, policy.Blocker(test.pod, at))
		})
	}
}

func TestStoppedNeedsADeletionAndNoProcess(t *testing.T) {
	unbound, finished, undeleted := terminating(0, 0, "a"), terminating(0, 0, "a"), running()
	unbound.Spec.NodeName, finished.Status.Phase, undeleted.Status.Phase = "", corev1.PodFailed, corev1.PodFailed
	stopped := teardown.Policy{UntilStopped: true}
	assert.True(t, stopped.Met(unbound))
	assert.True(t, stopped.Met(finished))
	assert.False(t, stopped.Met(undeleted))
	assert.False(t, stopped.Met(terminating(0, 0, "a")))
	assert.False(t, teardown.Policy{}.Met(finished))
}

func TestOnlyAForcedDeleteHasNoGracePeriod(t *testing.T) {
	abrupt := running()
	abrupt.Spec.TerminationGracePeriodSeconds = ptr.To[int64](0)
	assert.Nil(t, teardown.GracePeriodFor(running()))
	assert.Equal(t, ptr.To[int64](1), teardown.GracePeriodFor(abrupt))
	assert.Equal(t, ptr.To[int64](0), teardown.GracePeriodFor(terminating(0, 30)))
	assert.Nil(t, teardown.GracePeriodFor(terminating(0, 0)))
}

func TestTheRecordIsTheConfigMapOrTheResourceItself(t *testing.T) {
	owner := &metav1.ObjectMeta{Namespace: "ns", Name: "train", UID: "a"}
	job := grouping.JobOf(owner)
	assert.True(t, teardown.IsRecord(job, owner))
	assert.True(t, teardown.IsRecord(job, &metav1.ObjectMeta{Name: objectname.Record(job)}))
	assert.False(t, teardown.IsRecord(job, &metav1.ObjectMeta{Namespace: "ns", Name: "train", UID: "b"}))
	assert.False(t, teardown.IsRecord(grouping.Job{Namespace: "ns", Name: "train"}, &metav1.ObjectMeta{Namespace: "ns", Name: "train"}))
}
