package podtest_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/podtest"
)

var (
	jobs    = batchv1.SchemeGroupVersion.WithResource("jobs")
	widgets = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}
)

func withControllers(t *testing.T, script podtest.Script) fixture {
	f := newFixture(t, podtest.Options{Controllers: true, Kubelet: func(*corev1.Pod) podtest.Script { return script }})
	f.run()
	return f
}

func (f fixture) createJob(spec batchv1.JobSpec) {
	f.t.Helper()
	spec.Template.Labels, spec.Template.Spec = map[string]string{"run": "one"}, newPod("").Spec
	spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	_, err := f.BatchV1().Jobs(namespace).Create(f.t.Context(), &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "j"}, Spec: spec}, metav1.CreateOptions{})
	require.NoError(f.t, err)
}

// jobAfter lets virtual time pass, and sums up the Job.
func (f fixture) jobAfter(d time.Duration) string {
	f.t.Helper()
	pass(d)
	job, err := f.BatchV1().Jobs(namespace).Get(f.t.Context(), "j", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "gone"
	}
	require.NoError(f.t, err)
	summary := fmt.Sprintf("%d active, %d succeeded, %d failed", job.Status.Active, job.Status.Succeeded, job.Status.Failed)
	for _, c := range job.Status.Conditions {
		summary += " " + string(c.Type)
	}
	return summary
}

func (f fixture) allPods() []corev1.Pod {
	f.t.Helper()
	list, err := f.pods.List(f.t.Context(), metav1.ListOptions{})
	require.NoError(f.t, err)
	return list.Items
}

func TestJobRunsEachIndexAndReplacesADeletedPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := withControllers(t, podtest.Script{After: time.Minute, StopCode: 143})
		f.createJob(batchv1.JobSpec{Parallelism: ptr.To[int32](2), Completions: ptr.To[int32](3), CompletionMode: ptr.To(batchv1.IndexedCompletion)})
		assert.Equal(t, "2 active, 0 succeeded, 0 failed", f.jobAfter(time.Second))
		f.delete(f.allPods()[1].Name)
		assert.Equal(t, "1 active, 0 succeeded, 1 failed", f.jobAfter(10*time.Second))
		assert.Equal(t, "2 active, 0 succeeded, 1 failed", f.jobAfter(time.Second))
		assert.Equal(t, "0 active, 3 succeeded, 1 failed SuccessCriteriaMet Complete", f.jobAfter(time.Hour))
		var indexes []string
		for _, pod := range f.allPods() {
			indexes = append(indexes, pod.Labels[batchv1.JobCompletionIndexAnnotation])
			assert.Empty(t, pod.Finalizers)
		}
		assert.Equal(t, []string{"0", "1", "2"}, indexes)
	})
}

func TestJobBacksOffAndFailsAtItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := withControllers(t, podtest.Script{ExitCode: 1})
		f.createJob(batchv1.JobSpec{BackoffLimit: ptr.To[int32](2)})
		assert.Equal(t, "0 active, 0 succeeded, 1 failed", f.jobAfter(10*time.Second))
		assert.Equal(t, "0 active, 0 succeeded, 2 failed", f.jobAfter(20*time.Second))
		assert.Equal(t, "0 active, 0 succeeded, 3 failed FailureTarget Failed", f.jobAfter(time.Hour))
	})
}

func TestJobWaitsForQuotaAndCanBeSuspended(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := withControllers(t, podtest.Script{Fate: podtest.Runs})
		f.SetQuota(namespace, 1)
		f.createJob(batchv1.JobSpec{Parallelism: ptr.To[int32](2)})
		assert.Equal(t, "1 active, 0 succeeded, 0 failed", f.jobAfter(time.Minute))
		f.SetQuota(namespace, -1)
		assert.Equal(t, "2 active, 0 succeeded, 0 failed", f.jobAfter(2*time.Second))
		_, err := f.BatchV1().Jobs(namespace).Patch(t.Context(), "j", types.MergePatchType, []byte(`{"spec":{"suspend":true}}`), metav1.PatchOptions{})
		require.NoError(t, err)
		assert.Equal(t, "0 active, 0 succeeded, 0 failed", f.jobAfter(time.Second))
		assert.Empty(t, f.allPods())
	})
}

func TestJobIsDeletedThroughADeletionResource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := withControllers(t, podtest.Script{Fate: podtest.Runs, StopAfter: 10 * time.Second})
		f.createJob(batchv1.JobSpec{})
		pass(time.Second)
		resource := deletion.Dynamic(f.Dynamic(), jobs)
		found, err := resource.List(t.Context(), namespace, labels.SelectorFromSet(labels.Set{"run": "one"}))
		require.NoError(t, err)
		require.Len(t, found, 1)

		down := errors.New("down")
		f.Intercept(podtest.Fail("delete", "jobs", 1, down))
		require.ErrorIs(t, resource.Delete(t.Context(), found[0]), down)
		require.NoError(t, resource.Delete(t.Context(), found[0]))
		assert.Equal(t, "gone", f.jobAfter(0))
		name := f.allPods()[0].Name
		assert.Equal(t, "Running ready main=running", shape(f.after(0, name)), "a pod outlives its owner")
		assert.Equal(t, "Running deleting ready main=running", shape(f.after(time.Second, name)))
		assert.Equal(t, "gone", shape(f.after(10*time.Second, name)))
	})
}

func TestOwnerOfAKindThatIsNotModelledIsTakenToExist(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pod := withControllers(t, podtest.Script{Fate: podtest.Runs}), newPod("p")
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "r", UID: "r"}}
		f.create(pod)
		assert.Equal(t, "Running ready main=running", shape(f.after(time.Hour, "p")))
	})
}

func TestWithoutControllersOwnersDoNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pod := running(t, podtest.Script{Fate: podtest.Runs}), newPod("p")
		f.createJob(batchv1.JobSpec{})
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "gone", UID: "gone"}}
		f.create(pod)
		pass(time.Hour)
		assert.Len(t, f.allPods(), 1)
		require.NoError(t, f.pods.Delete(t.Context(), "p", metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationForeground)}))
		assert.Equal(t, "gone", shape(f.after(0, "p")))

		_, err := f.Dynamic().Resource(jobs).List(t.Context(), metav1.ListOptions{})
		require.EqualError(t, err, "podtest does not model jobs.batch without Options.Controllers")
		_, err = f.Dynamic().Resource(corev1.SchemeGroupVersion.WithResource("endpoints")).Namespace(namespace).Get(t.Context(), "s", metav1.GetOptions{})
		require.EqualError(t, err, "podtest does not model endpoints")
	})
}

func TestCustomResourceIsWatchedAndOwnsPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pod := withControllers(t, podtest.Script{Fate: podtest.Runs}), newPod("p")
		informer := dynamicinformer.NewFilteredDynamicInformer(f.Dynamic(), widgets, "", 0, nil, nil).Informer()
		go informer.RunWithContext(t.Context())
		pass(time.Second)
		client := f.Dynamic().Resource(widgets).Namespace(namespace)
		widget, err := client.Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "w"}, "spec": map[string]any{"size": 1},
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(widget, widget.GroupVersionKind())}
		f.create(pod)
		assert.NotNil(t, f.after(time.Minute, "p"))
		assert.Equal(t, []any{widget}, informer.GetStore().List())

		require.NoError(t, client.Delete(t.Context(), "w", metav1.DeleteOptions{}))
		assert.Equal(t, "gone", shape(f.after(time.Second, "p")))
		assert.Empty(t, informer.GetStore().List())
	})
}
