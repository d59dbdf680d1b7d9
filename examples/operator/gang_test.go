package main

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/examples/operator/api/v1alpha1"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// world is one GangJob of two workers, on a fake cluster whose kubelet follows script.
type world struct {
	*reconciler
	t       *testing.T
	cluster *podtest.Cluster
	gang    *v1alpha1.GangJob
}

func newWorld(t *testing.T, spec v1alpha1.GangJobSpec, script func(*corev1.Pod) podtest.Script) world {
	ctx := t.Context()
	cluster, err := podtest.New(podtest.Options{Kubelet: script})
	require.NoError(t, err)
	steward, err := podsteward.New(cluster.CoreV1(), &lifecycle.MemoryStore{}, podsteward.Options{Scheme: identity})
	require.NoError(t, err)
	informer := informers.NewSharedInformerFactory(cluster, 0).Core().V1().Pods().Informer()
	require.NoError(t, steward.Attach(informer, func(grouping.Job) {}))
	go informer.RunWithContext(ctx)
	go func() { assert.NoError(t, cluster.Run(ctx)) }()

	gang := &v1alpha1.GangJob{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "gang", UID: "uid"}, Spec: spec}
	gang.Spec.Workers = 2
	gang.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "image"}}
	types := runtime.NewScheme()
	require.NoError(t, corev1.AddToScheme(types))
	require.NoError(t, v1alpha1.AddToScheme(types))
	objects := fake.NewClientBuilder().WithScheme(types).WithObjects(gang).Build()
	return world{&reconciler{client: objects, steward: steward}, t, cluster, gang}
}

// run reconciles once a second, and returns the pods at the end.
func (w world) run(duration time.Duration) []corev1.Pod {
	for range duration / time.Second {
		time.Sleep(time.Second)
		_, err := w.Reconcile(w.t.Context(), grouping.JobOf(w.gang))
		require.NoError(w.t, err)
	}
	pods, err := w.cluster.CoreV1().Pods("ns").List(w.t.Context(), metav1.ListOptions{})
	require.NoError(w.t, err)
	return pods.Items
}

func TestOnlyABudgetThatWasSetReachesTheSteward(t *testing.T) {
	budget := func(spec v1alpha1.GangJobSpec) *lifecycle.Retries {
		return specOf(&v1alpha1.GangJob{Spec: spec}, nil).MaxRetries
	}
	assert.Nil(t, budget(v1alpha1.GangJobSpec{}))
	assert.Equal(t, &lifecycle.Retries{User: 1, Infrastructure: 3}, budget(v1alpha1.GangJobSpec{UserRetries: 1}))
	assert.Equal(t, &lifecycle.Retries{}, budget(v1alpha1.GangJobSpec{InfrastructureRetries: new(int32)}))
}

func TestPodsFindTheirDriverAndGoBeforeTheGangJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, w := t.Context(), newWorld(t, v1alpha1.GangJobSpec{}, func(*corev1.Pod) podtest.Script {
			return podtest.Script{Fate: podtest.Runs, StopAfter: 10 * time.Second}
		})
		pods := w.run(10 * time.Second)
		require.Len(t, pods, 3)
		service := &corev1.Service{}
		require.NoError(t, w.client.Get(ctx, client.ObjectKey{Namespace: "ns", Name: pods[0].Spec.Subdomain}, service))
		require.NotEmpty(t, service.Spec.Selector)
		for i, role := range []string{"driver", "worker", "worker"} {
			assert.Subset(t, pods[i].Labels, service.Spec.Selector)
			assert.Subset(t, pods[i].Spec.Containers[0].Env, []corev1.EnvVar{
				{Name: "GANG_ROLE", Value: role},
				{Name: "GANG_DRIVER", Value: pods[0].Spec.Hostname + "." + service.Name},
			})
		}

		key := client.ObjectKeyFromObject(w.gang)
		require.NoError(t, w.client.Delete(ctx, w.gang))
		assert.Len(t, w.run(2*time.Second), 3, "the pods take a while to stop")
		require.NoError(t, w.client.Get(ctx, key, &v1alpha1.GangJob{}))
		assert.Empty(t, w.run(time.Minute))
		assert.True(t, apierrors.IsNotFound(w.client.Get(ctx, key, &v1alpha1.GangJob{})))
	})
}

func TestOnlyAWorkerThatIsLostToTheInfrastructureIsReplaced(t *testing.T) {
	for name, test := range map[string]struct {
		replace  bool
		rank     string
		script   podtest.Script
		attempt  int32
		replaced bool
	}{
		"an evicted worker":          {true, "1", podtest.Script{Fate: podtest.Evicted}, 1, true},
		"the same, if not asked for": {false, "1", podtest.Script{Fate: podtest.Evicted}, 2, false},
		"an evicted driver":          {true, "0", podtest.Script{Fate: podtest.Evicted}, 2, false},
		"a worker that exits with 1": {true, "1", podtest.Script{Fate: podtest.Exits, ExitCode: 1}, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				test.script.After = 10 * time.Second
				w := newWorld(t, v1alpha1.GangJobSpec{ReplaceWorkers: test.replace}, func(pod *corev1.Pod) podtest.Script {
					if pod.Labels["podsteward.dev/member"] == test.rank && time.Since(start) < test.script.After {
						return test.script
					}
					return podtest.Script{Fate: podtest.Runs}
				})
				assert.Len(t, w.run(2*time.Minute), 3)
				status, err := w.steward.Status(t.Context(), grouping.JobOf(w.gang))
				require.NoError(t, err)
				assert.Equal(t, lifecycle.Running, status.State)
				assert.Equal(t, test.attempt, status.Attempt)
				assert.Equal(t, test.replaced, status.Replacements != "")
			})
		})
	}
}

func TestThePodSourceWaitsInWaitForSyncAndNotInStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{})
		require.NoError(t, err)
		steward, err := podsteward.New(cluster.CoreV1(), &lifecycle.MemoryStore{}, podsteward.Options{})
		require.NoError(t, err)
		informer := informers.NewSharedInformerFactory(cluster, 0).Core().V1().Pods().Informer()
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[grouping.Job]())
		defer queue.ShutDown()
		pods := podSource{steward, informer}

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.NoError(t, pods.Start(ctx, queue))
		require.NoError(t, ctx.Err(), "Start returns although the informer does not run")
		require.ErrorIs(t, pods.WaitForSync(ctx), context.DeadlineExceeded)

		go informer.RunWithContext(t.Context())
		require.NoError(t, pods.WaitForSync(t.Context()))
		assert.True(t, steward.HasSynced())
	})
}
