package main

import (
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
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/examples/operator/api/v1alpha1"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func TestPodsFindTheirDriverAndGoBeforeTheGangJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		cluster, err := podtest.New(podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script {
			return podtest.Script{Fate: podtest.Runs, StopAfter: 10 * time.Second}
		}})
		require.NoError(t, err)
		steward, err := podsteward.New(cluster.CoreV1(), &lifecycle.MemoryStore{}, podsteward.Options{Scheme: identity})
		require.NoError(t, err)
		informer := informers.NewSharedInformerFactory(cluster, 0).Core().V1().Pods().Informer()
		require.NoError(t, steward.Attach(informer, func(grouping.Job) {}))
		go informer.RunWithContext(ctx)
		go func() { assert.NoError(t, cluster.Run(ctx)) }()

		gang := &v1alpha1.GangJob{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "gang", UID: "uid"}}
		gang.Spec.Workers = 2
		gang.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "image"}}
		key, types := client.ObjectKeyFromObject(gang), runtime.NewScheme()
		require.NoError(t, corev1.AddToScheme(types))
		require.NoError(t, v1alpha1.AddToScheme(types))
		objects := fake.NewClientBuilder().WithScheme(types).WithObjects(gang).Build()
		reconcileAfter := func(wait time.Duration) []corev1.Pod {
			time.Sleep(wait)
			_, err := (&reconciler{client: objects, steward: steward}).Reconcile(ctx, ctrl.Request{NamespacedName: key})
			require.NoError(t, err)
			pods, err := cluster.CoreV1().Pods("ns").List(ctx, metav1.ListOptions{})
			require.NoError(t, err)
			return pods.Items
		}

		pods := reconcileAfter(time.Second)
		require.Len(t, pods, 3)
		service := &corev1.Service{}
		require.NoError(t, objects.Get(ctx, client.ObjectKey{Namespace: "ns", Name: pods[0].Spec.Subdomain}, service))
		require.NotEmpty(t, service.Spec.Selector)
		for i, role := range []string{"driver", "worker", "worker"} {
			assert.Subset(t, pods[i].Labels, service.Spec.Selector)
			assert.Subset(t, pods[i].Spec.Containers[0].Env, []corev1.EnvVar{
				{Name: "GANG_ROLE", Value: role},
				{Name: "GANG_DRIVER", Value: pods[0].Spec.Hostname + "." + service.Name},
			})
		}

		require.NoError(t, objects.Delete(ctx, gang))
		assert.Len(t, reconcileAfter(time.Second), 3, "the pods take a while to stop")
		require.NoError(t, objects.Get(ctx, key, gang))
		assert.Empty(t, reconcileAfter(time.Minute))
		assert.True(t, apierrors.IsNotFound(objects.Get(ctx, key, gang)))
	})
}
