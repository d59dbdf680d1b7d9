package examples_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// refuseBinding has the API server deny the scheduler's binding of every pod of that name.
func refuseBinding(t *testing.T, namespace, name string) {
	client, meta := realcluster.Shared().Client, metav1.ObjectMeta{Name: namespace}
	_, err := client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Create(t.Context(), &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				ResourceNames: []string{name},
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Create},
					Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/binding"}},
				},
			}}},
			Validations: []admissionv1.Validation{{Expression: fmt.Sprintf("request.namespace != %q", namespace), Message: "not today"}},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Create(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: meta,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Delete(context.Background(), meta.Name, metav1.DeleteOptions{}))
	})
	waitUntil(t, "the policy is in force", func() bool {
		err := realcluster.Shared().Kubelet().Bind(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, "none")
		return strings.Contains(fmt.Sprint(err), "not today")
	})
}

func TestAllocationReleasesOnlyThePodsThatFailAfterTheSchedulerChoseANode(t *testing.T) {
	t.Parallel()
	cluster, dir := realcluster.Shared(), t.TempDir()
	namespace := cluster.Namespace(t)
	cluster.Node(t, 1)
	refuseBinding(t, namespace, "unbindable")
	evidenceOf := func(pod *corev1.Pod) string { return filepath.Join(dir, string(pod.UID)+".json") }
	cluster.Kubelet().Play(t, namespace, realcluster.Behavior{
		Scheduled: true,
		Exit:      func(pod *corev1.Pod) (int32, bool) { return 1, pod.Name == "crashed" },
		Frozen: func(pod *corev1.Pod) bool {
			if pod.DeletionTimestamp != nil {
				assert.FileExists(t, evidenceOf(pod), "the evidence of %s comes before its deletion", pod.Name)
				return false
			}
			return pod.Name == "silent" || pod.Name == "recovers" && len(pod.Annotations) == 0
		},
	})
	controller := process.Run(t, allocationBinary,
		"-kubeconfig", userOf(t, "allocation", namespace).Kubeconfig, "-namespace", namespace, "-evidence", dir, "-grace", "4s", "-backoff", "1s")

	pods := map[string]*corev1.Pod{}
	for name, cpu := range map[string]string{"healthy": "0", "crashed": "0", "too-big": "100", "recovers": "0", "silent": "0", "unbindable": "0"} {
		requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}}
		var err error
		pods[name], err = cluster.Client.CoreV1().Pods(namespace).Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"yunikorn.apache.org/app-id": "etl"}},
			Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "worker", Resources: requests}}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	stepsOf := func(name string) (steps []string) {
		for _, match := range regexp.MustCompile(`(?m)^(\w+) `+name+`:`).FindAllStringSubmatch(controller.Stdout(), -1) {
			steps = append(steps, match[1])
		}
		return steps
	}

	for name, cause := range map[string]string{"silent": "whose kubelet has reported nothing", "unbindable": "not today"} {
		waitUntil(t, name+" is released", func() bool { return strings.Contains(controller.Stdout(), "released "+name) })
		assert.Equal(t, []string{"recovering", "recovering", "recovering", "evidence", "released"}, stepsOf(name), name)
		text, err := os.ReadFile(evidenceOf(pods[name]))
		require.NoError(t, err)
		var evidence issues.Evidence
		require.NoError(t, json.Unmarshal(text, &evidence))
		assert.Equal(t, issues.KindFailedAfterAllocation, evidence.Issue.Kind)
		assert.Contains(t, evidence.Issue.Message, cause)
	}
	assert.Contains(t, stepsOf("recovers"), "recovering")
	assert.Empty(t, stepsOf("too-big"))
	assert.ElementsMatch(t, []string{"healthy", "crashed", "too-big", "recovers"}, names(t, namespace, "", podsResource))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 2)
}
