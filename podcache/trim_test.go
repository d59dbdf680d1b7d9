package podcache_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/podcache"
)

// essentialPod sets every field that Trim keeps.
func essentialPod() *corev1.Pod {
	now := metav1.Now()
	containers := []corev1.Container{{
		Name: "main", Image: "trainer:1",
		RestartPolicy:      ptr.To(corev1.ContainerRestartPolicyNever),
		RestartPolicyRules: []corev1.ContainerRestartRule{{Action: corev1.ContainerRestartRuleActionRestart}},
	}}
	statuses := []corev1.ContainerStatus{{
		Name: "main", Image: "trainer:1", ImageID: "sha256:5b1e", Ready: true, Started: ptr.To(true), RestartCount: 2,
		State:                corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "oops"}},
	}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "ns", Name: "train-0", UID: "uid", ResourceVersion: "7", Generation: 2,
			CreationTimestamp: now, DeletionTimestamp: &now, DeletionGracePeriodSeconds: ptr.To[int64](30),
			Labels:          map[string]string{"team": "vision", "empty": ""},
			Annotations:     map[string]string{"example.com/job": strings.Repeat("x", 1024), "podsteward.dev/note": strings.Repeat("x", 5000)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "train", UID: "owner", Controller: ptr.To(true)}},
			Finalizers:      []string{"example.com/hold"},
		},
		Spec: corev1.PodSpec{
			NodeName: "node", RestartPolicy: corev1.RestartPolicyNever, InitContainers: containers, Containers: containers,
			SchedulingGates:       []corev1.PodSchedulingGate{{Name: "queue"}},
			ReadinessGates:        []corev1.PodReadinessGate{{ConditionType: "example.com/ready"}},
			ActiveDeadlineSeconds: ptr.To[int64](60), TerminationGracePeriodSeconds: ptr.To[int64](30),
		},
		Status: corev1.PodStatus{
			Phase: corev1.PodFailed, Reason: "Evicted", Message: "low on memory", StartTime: &now,
			Conditions:            []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: "True", Reason: "Evicted", Message: "drain", LastTransitionTime: now}},
			InitContainerStatuses: statuses, ContainerStatuses: statuses,
		},
	}
	return pod.DeepCopy()
}

func trim(t *testing.T, obj any) any {
	t.Helper()
	trimmed, err := podcache.Trim(obj)
	require.NoError(t, err)
	return trimmed
}

func TestTrimDropsTheBulkAndLeavesItsInputAlone(t *testing.T) {
	want := essentialPod()
	full := edited(want, func(p *corev1.Pod) {
		p.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet", FieldsV1: &metav1.FieldsV1{}}}
		p.Annotations[corev1.LastAppliedConfigAnnotation] = "{}"
		p.Annotations["example.com/config"] = strings.Repeat("x", 1025)
		p.Spec.Volumes = []corev1.Volume{{Name: "data"}}
		p.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "TOKEN", Value: "secret"}}
		p.Spec.InitContainers[0].Args = []string{"fetch"}
		p.Status.ContainerStatuses[0].VolumeMounts = []corev1.VolumeMountStatus{{Name: "data"}}
	})
	original := full.DeepCopy()
	assert.Equal(t, want, trim(t, full))
	assert.Equal(t, original, full)
	assert.Equal(t, want, trim(t, trim(t, full)))
}

func TestTrimKeepsWhenTheSchedulerLastWroteToAnUnboundPod(t *testing.T) {
	now := metav1.Now()
	pod := &corev1.Pod{}
	pod.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kube-scheduler", Subresource: "status", Time: &now, FieldsV1: &metav1.FieldsV1{}}}
	want := &corev1.Pod{}
	want.ManagedFields = []metav1.ManagedFieldsEntry{{Subresource: "status", Time: &now}}
	assert.Equal(t, want, trim(t, trim(t, pod)))
}

func TestTrimPassesAnythingElseThrough(t *testing.T) {
	for _, obj := range []any{nil, (*corev1.Pod)(nil), &corev1.Service{}, cache.DeletedFinalStateUnknown{Key: "ns/a", Obj: essentialPod()}} {
		assert.Equal(t, obj, trim(t, obj))
	}
}
