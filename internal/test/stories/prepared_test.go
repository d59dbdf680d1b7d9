package stories

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// ensureConfigMap is a Spec.Prepare as the manual has it: a read, and a create if that finds nothing.
func (w *world) ensureConfigMap(ctx context.Context, name string, keys grouping.Submission, finalizers ...string) error {
	client := w.client.CoreV1().ConfigMaps(job.Namespace)
	if _, err := client.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: finalizers}}
	if err := (grouping.Scheme{}).Stamp(configMap, keys, ""); err != nil {
		return err
	}
	_, err := client.Create(ctx, configMap, metav1.CreateOptions{})
	return err
}

func TestTheNextRunWaitsForAResourceThatIsGoing(t *testing.T) {
	resubmit := func(w *world) {
		_, err := w.Resubmit(w.t.Context(), job, w.after(0).CurrentRun(), "Again.")
		require.NoError(w.t, err)
	}
	forEachCase(t, 2, map[string]func(*world){
		"resubmitted":                resubmit,
		"resubmitted, and a restart": func(w *world) { resubmit(w); w.after(time.Second); w.start() },
		"a new revision":             func(w *world) { w.edit(func() { w.spec.Revision, w.spec.Rerun = 1, true }) },
		"a new job of the same name": func(w *world) {
			w.stop()
			w.store = &lifecycle.MemoryStore{}
			w.truth = w.store
			w.start()
		},
	}, func(t *testing.T, w *world, runAgain func(*world)) {
		w.opts.Resources = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), configMapsKind)}
		w.spec.Prepare = func(ctx context.Context, _ grouping.Submission) error {
			return w.ensureConfigMap(ctx, "scratch", grouping.Submission{Job: job}, "example.com/protection")
		}
		w.script = always(podtest.Script{After: 5 * time.Minute})
		w.start()
		w.endsAs(lifecycle.Succeeded, 1, 10*time.Minute)
		runAgain(w)
		assert.Contains(t, w.after(time.Minute).Blocked, "scratch")
		assert.Empty(t, w.pods())

		configMaps := w.cluster.CoreV1().ConfigMaps(job.Namespace)
		_, err := configMaps.Patch(t.Context(), "scratch", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Running, w.after(time.Minute).State)
		scratch, err := configMaps.Get(t.Context(), "scratch", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Nil(t, scratch.DeletionTimestamp)
	})
}

func TestAKindThatFailsHoldsBackItsOwnPodsAndNoMember(t *testing.T) {
	forEachCase(t, 4, map[string]podtest.Interceptor{
		"no such kind":     podtest.Fail("list", "trainings", -1, apierrors.NewNotFound(trainingsKind.GroupResource(), "")),
		"no right to list": podtest.Fail("list", "trainings", -1, everyFailure["403 for a right"]),
		"list times out":   podtest.Fail("list", "trainings", -1, everyFailure["500"]),
		"delete is denied": podtest.Fail("delete", "trainings", -1, everyFailure["400 from a webhook"]),
		"delete conflicts": podtest.Fail("delete", "trainings", -1, everyFailure["409 from a webhook"]),
		"a proxy's 404":    podtest.Fail("delete", "trainings", -1, everyFailure["404 from a proxy"]),
	}, func(t *testing.T, w *world, fault podtest.Interceptor) {
		w.opts.Resources = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), trainingsKind)}
		w.start()
		owner, owned := &unstructured.Unstructured{}, template.DeepCopy()
		owner.SetGroupVersionKind(trainingsKind.GroupVersion().WithKind("Training"))
		owner.SetName("owner")
		require.NoError(t, grouping.Scheme{}.Stamp(owner, grouping.Submission{Job: job}, ""))
		owner, err := w.cluster.Dynamic().Resource(trainingsKind).Namespace(job.Namespace).Create(t.Context(), owner, metav1.CreateOptions{})
		require.NoError(t, err)
		owned.Name, owned.Labels = "owned", owner.GetLabels()
		owned.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
		_, err = w.cluster.CoreV1().Pods(job.Namespace).Create(t.Context(), owned, metav1.CreateOptions{})
		require.NoError(t, err)

		heal := w.client.Intercept(fault)
		w.abort()
		status := w.after(5 * time.Minute)
		assert.Equal(t, lifecycle.Aborting, status.State)
		assert.Contains(t, status.Blocked, "trainings")
		pods := w.pods()
		require.Len(t, pods, 1)
		assert.Equal(t, "owned", pods[0].Name)
		assert.Nil(t, pods[0].DeletionTimestamp, "its owner would create it again")

		heal()
		w.endsAs(lifecycle.Aborted, 1, 2*time.Minute)
		assert.Empty(t, w.pods())
	})
}

func TestAnInvalidPrepareFailsTheJobAtOnce(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		var calls atomic.Int64
		w.spec.Prepare = func(context.Context, grouping.Submission) error {
			calls.Add(1)
			return fmt.Errorf("%w: no such storage class", podsteward.ErrInvalid)
		}
		w.start()
		status := w.endsAs(lifecycle.Failed, 1, time.Second)
		assert.Equal(t, "InvalidPod", status.Reason)
		assert.Contains(t, status.Message, "no such storage class")
		assert.EqualValues(t, 1, calls.Load())
		w.assertCreatedOnce(0)
	})
}

func TestAKindWhoseListTimesOutDelaysTheDeletesOnce(t *testing.T) {
	inWorld(t, 40, func(t *testing.T, w *world) {
		w.opts.Resources, w.batchSize = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), trainingsKind)}, 4
		w.start()
		w.after(time.Minute)
		w.client.Intercept(func(ctx context.Context, r podtest.Request, next func() error) error {
			if r.Resource != trainingsKind.Resource {
				return next()
			}
			return errors.Join(pause(ctx, time.Minute), everyFailure["500"])
		})
		w.abort()
		assert.Equal(t, lifecycle.Aborting, w.after(90*time.Second).State)
		assert.Empty(t, w.pods())
	})
}
