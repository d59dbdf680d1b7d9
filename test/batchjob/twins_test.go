// Package batchjob_test gives each Job to kube-controller-manager and to examples/batchjob, does the same to
// the pods of both, and requires the same running indexes and status after each step.
package batchjob_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const indexKey = batchv1.JobCompletionIndexAnnotation

var binary = process.Example("batchjob")

func TestMain(m *testing.M) {
	realcluster.SetParallel(32)
	os.Exit(realcluster.Main(m, realcluster.Options{
		Controllers:     []string{"job-controller", "garbage-collector-controller"},
		ControllerFlags: []string{"--kube-api-qps=200", "--kube-api-burst=200"},
	}))
}

// runAndKill keeps batchjob running with the rights of its role.yaml, and kills it every few seconds until the test ends.
func runAndKill(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(process.Checkout(), "examples", "batchjob", "role.yaml"))
	require.NoError(t, err)
	var role rbacv1.ClusterRole
	require.NoError(t, yaml.UnmarshalStrict(text, &role))
	user := realcluster.Shared().User(t, "", role.Rules...)
	var killer sync.WaitGroup
	t.Cleanup(killer.Wait)
	killer.Go(func() {
		for life := 0; t.Context().Err() == nil; life++ {
			p, err := process.Start(binary, "-kubeconfig", user.Kubeconfig)
			if err != nil {
				t.Error(err)
				return
			}
			select {
			case <-time.After(time.Duration(1+life%5) * 1300 * time.Millisecond):
			case <-t.Context().Done():
			}
			assert.False(t, p.Exited(), p.Stderr())
			p.Kill()
			assert.NotContains(t, p.Stderr(), "is invalid", "the API server refused a status")
			assert.NotContains(t, p.Stderr(), "is forbidden")
		}
	})
}

// twins is one Job under each controller, in namespaces of their own. The Job controller's comes first.
type twins struct {
	*testing.T
	cluster    *realcluster.Cluster
	namespaces [2]string
}

func newTwins(t *testing.T, spec batchv1.JobSpec) *twins {
	w := &twins{T: t, cluster: realcluster.Shared()}
	spec.CompletionMode, spec.Template.Spec.RestartPolicy = ptr.To(batchv1.IndexedCompletion), cmp.Or(spec.Template.Spec.RestartPolicy, corev1.RestartPolicyNever)
	spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "example.com/sweep"}}
	for i, manager := range []string{batchv1.JobControllerName, "podsteward.dev/batchjob"} {
		w.namespaces[i], spec.ManagedBy = w.cluster.Namespace(t), &manager
		w.cluster.Kubelet().Play(t, w.namespaces[i], realcluster.Behavior{})
		_, err := w.cluster.Client.BatchV1().Jobs(w.namespaces[i]).Create(t.Context(), &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "sweep"}, Spec: spec}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	return w
}

func (w *twins) pods(namespace string) []corev1.Pod {
	list, err := w.cluster.Client.CoreV1().Pods(namespace).List(w.Context(), metav1.ListOptions{})
	require.NoError(w, err)
	return list.Items
}

func isRunning(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

var podName = regexp.MustCompile(`pod \S+`)

// describe words all that must be the same, but for the times.
func (w *twins) describe(namespace string) (running, rest string) {
	var indexes, pods []string
	for _, pod := range w.pods(namespace) {
		if isRunning(&pod) {
			i := slices.IndexFunc(pod.Spec.Containers[0].Env, func(v corev1.EnvVar) bool { return v.Name == "JOB_COMPLETION_INDEX" })
			require.GreaterOrEqual(w, i, 0)
			indexes = append(indexes, pod.Labels[indexKey])
			pods = append(pods, fmt.Sprintln(pod.Annotations[indexKey], pod.Spec.Hostname, pod.Spec.Containers[0].Env[i].ValueFrom.FieldRef.FieldPath, pod.Spec.NodeSelector,
				pod.Labels[batchv1.JobNameLabel], metav1.GetControllerOf(&pod).Name,
				pod.Annotations[batchv1.JobIndexFailureCountAnnotation], pod.Annotations[batchv1.JobIndexIgnoredFailureCountAnnotation]))
		}
	}
	slices.Sort(indexes)
	slices.Sort(pods)
	job, err := w.cluster.Client.BatchV1().Jobs(namespace).Get(w.Context(), "sweep", metav1.GetOptions{})
	require.NoError(w, err)
	running = strings.Join(indexes, ",")
	for i := range job.Status.Conditions {
		c := &job.Status.Conditions[i]
		if c.LastProbeTime, c.LastTransitionTime, c.Message = (metav1.Time{}), (metav1.Time{}), podName.ReplaceAllString(c.Message, "pod"); c.Status == corev1.ConditionTrue {
			running = strings.Join(indexes, ",") + " " + string(c.Type) + "/" + c.Reason
		}
	}
	for _, at := range []*metav1.Time{job.Status.StartTime, job.Status.CompletionTime} {
		if at != nil {
			*at = metav1.Unix(1, 0)
		}
	}
	status, err := yaml.Marshal(job.Status)
	require.NoError(w, err)
	return strings.TrimSpace(running), strings.Join(pods, "") + string(status)
}

// expect waits until both are alike, with these running indexes and this last true condition, and have stayed so for a moment.
func (w *twins) expect(want string) {
	w.Helper()
	var got [2][2]string
	for deadline, alike := time.Now().Add(2*time.Minute), 0; alike < 4 && time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		for i, namespace := range w.namespaces {
			got[i][0], got[i][1] = w.describe(namespace)
		}
		if alike++; got[0] != got[1] || got[0][0] != want {
			alike = 0
		}
	}
	require.Equal(w, want, got[0][0], "under the Job controller")
	require.Equal(w, got[0], got[1])
}

func (w *twins) onPod(index int, do func(*corev1.Pod) error) {
	for _, namespace := range w.namespaces {
		pods := w.pods(namespace)
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return isRunning(&pod) && pod.Labels[indexKey] == strconv.Itoa(index) })
		require.GreaterOrEqual(w, i, 0, "index %d is not running", index)
		require.NoError(w, do(&pods[i]))
	}
}

func (w *twins) exit(index int, code int32) {
	w.onPod(index, func(pod *corev1.Pod) error { return w.cluster.Kubelet().Exit(w.Context(), pod, code) })
}

func (w *twins) evict(index int) {
	w.onPod(index, func(pod *corev1.Pod) error {
		return w.cluster.Client.CoreV1().Pods(pod.Namespace).EvictV1(w.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}})
	})
}

func (w *twins) patch(mergePatch string, subresources ...string) {
	for _, namespace := range w.namespaces {
		_, err := w.cluster.Client.BatchV1().Jobs(namespace).Patch(w.Context(), "sweep", types.MergePatchType, []byte(mergePatch), metav1.PatchOptions{}, subresources...)
		require.NoError(w, err)
	}
}

// remove deletes the Jobs, and waits until so many pods are left, with no finalizer and no record.
func (w *twins) remove(policy metav1.DeletionPropagation, left int) {
	for _, namespace := range w.namespaces {
		require.NoError(w, w.cluster.Client.BatchV1().Jobs(namespace).Delete(w.Context(), "sweep", metav1.DeleteOptions{PropagationPolicy: &policy}))
		realcluster.Poll{Interval: 500 * time.Millisecond, Timeout: 2 * time.Minute}.Until(w, "the Job is cleaned up", func() bool {
			records, err := w.cluster.Client.CoreV1().ConfigMaps(namespace).List(w.Context(), metav1.ListOptions{})
			require.NoError(w, err)
			jobs, err := w.cluster.Client.BatchV1().Jobs(namespace).List(w.Context(), metav1.ListOptions{})
			require.NoError(w, err)
			pods := w.pods(namespace)
			held := slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return len(pod.Finalizers) > 0 || pod.DeletionTimestamp != nil })
			return len(records.Items)+len(jobs.Items) == 0 && len(pods) == left && !held
		})
	}
}
