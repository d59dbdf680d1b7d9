package podtest_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/podsteward/podsteward/podtest"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// meddle does one random thing to the cluster. Many of them are rightly refused.
func (f fixture) meddle(r *rand.Rand) {
	ctx, name := f.t.Context(), pick(r, "a", "b", "c", "d")
	merge := func(patch string, subresource ...string) {
		_, _ = f.pods.Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	}
	switch r.IntN(10) {
	case 0, 1:
		pod := newPod(name)
		pod.Finalizers = pick(r, nil, []string{"example.com/hold"})
		pick(r, withProxy, withInit, withSidecar)(&pod.Spec)
		_, _ = f.pods.Create(ctx, pod, metav1.CreateOptions{})
	case 2:
		_ = f.pods.Delete(ctx, name, pick(r, metav1.DeleteOptions{}, *metav1.NewDeleteOptions(0), *metav1.NewDeleteOptions(2)))
	case 3:
		merge(fmt.Sprintf(`{"metadata":{"labels":{"job":%s}}}`, pick(r, `"one"`, `"two"`, "null")))
	case 4:
		merge(pick(r, `{"metadata":{"finalizers":null}}`, `{"spec":{"activeDeadlineSeconds":20}}`))
	case 5:
		merge(pick(r, `{"status":{"containerStatuses":null}}`, `{"status":{"initContainerStatuses":null}}`), "status")
	case 6:
		require.NoError(f.t, f.SetNodeDown(pick(r, "node-1", "node-2", "node-3"), r.IntN(3) == 0))
	default:
		_ = f.Play(namespace, name, podtest.Script{
			Fate:      podtest.Fate(r.IntN(int(podtest.Rebooted) + 1)),
			After:     pick(r, 0, time.Second, time.Minute),
			Container: pick(r, "", "", "main", "init", "side"),
			LosesExit: r.IntN(2) == 0,
			ExitCode:  r.Int32N(2),
			StopAfter: pick(r, 0, time.Minute),
			Lag:       pick(r, 0, 0, 15*time.Second),
		})
	}
	pass(pick(r, 0, 0, time.Second, time.Minute))
}

func TestRandomHistoriesAreConsistentAndRepeatable(t *testing.T) {
	for seed := range uint64(100) {
		var first, second []string
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) { first = randomHistory(t, seed) })
		bubble(t, fmt.Sprint("seed ", seed, " again"), func(t *testing.T) { second = randomHistory(t, seed) })
		require.Equal(t, first, second, "seed %d", seed)
	}
}

func randomHistory(t *testing.T, seed uint64) (history []string) {
	f := newFixture(t, podtest.Options{Observe: func(c podtest.Change) {
		pod, ok := c.New.(*corev1.Pod)
		if !ok {
			return
		}
		history = append(history, fmt.Sprint(time.Now().Unix(), c.Client, pod.UID, shape(pod)))
		if old, ok := c.Old.(*corev1.Pod); ok && (old.Status.Phase == corev1.PodSucceeded || old.Status.Phase == corev1.PodFailed) {
			assert.Equal(t, old.Status.Phase, pod.Status.Phase, "a finished pod stays finished")
		}
	}})
	f.run()
	job := metav1.ListOptions{LabelSelector: "job=one"}
	w, err := f.pods.Watch(t.Context(), job)
	require.NoError(t, err)
	r := rand.New(rand.NewPCG(seed, 0))
	for range 80 {
		f.meddle(r)
	}

	// The index, a watch and a plain scan agree.
	versions := func(opts metav1.ListOptions) map[string]string {
		list, err := f.pods.List(t.Context(), opts)
		require.NoError(t, err)
		found := map[string]string{}
		for _, pod := range list.Items {
			found[pod.Name] = pod.ResourceVersion
		}
		return found
	}
	watched := map[string]string{}
	for more := true; more; pass(0) {
		select {
		case event := <-w.ResultChan():
			pod := event.Object.(*corev1.Pod)
			if watched[pod.Name] = pod.ResourceVersion; event.Type == watch.Deleted {
				delete(watched, pod.Name)
			}
		default:
			more = false
		}
	}
	assert.Equal(t, versions(metav1.ListOptions{LabelSelector: "job,job!=two"}), versions(job))
	assert.Equal(t, versions(job), watched)

	// Once the faults end, every pod can be removed.
	for _, node := range []string{"node-1", "node-2", "node-3"} {
		require.NoError(t, f.SetNodeDown(node, false))
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		if f.Play(namespace, name, podtest.Script{Fate: podtest.Runs, StopAfter: time.Second}) == nil {
			_ = f.pods.Delete(t.Context(), name, metav1.DeleteOptions{})
			pass(0)
			_, _ = f.pods.Patch(t.Context(), name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		assert.Nil(t, f.after(15*time.Second, name))
	}
	return history
}
