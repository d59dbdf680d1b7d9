package main

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward/examples/operator/api/v1alpha1"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/operator"
	"github.com/podsteward/podsteward/operator/operatortest"
	"github.com/podsteward/podsteward/podtest"
)

// start runs the operator and one GangJob, on a fake cluster whose kubelet follows script.
func start(t *testing.T, gang *v1alpha1.GangJob, script func(*corev1.Pod) podtest.Script) client.Client {
	cluster, err := podtest.New(podtest.Options{Kubelet: script, Controllers: true})
	require.NoError(t, err)
	types := runtime.NewScheme()
	require.NoError(t, corev1.AddToScheme(types))
	require.NoError(t, v1alpha1.AddToScheme(types))
	objects := operatortest.Start(t, cluster, types, func(ctx context.Context, mgr ctrl.Manager) error {
		return setUp(ctx, mgr, operator.Options[*v1alpha1.GangJob]{})
	})
	require.NoError(t, objects.Create(t.Context(), gang))
	return objects
}

func withTwoWorkers(spec v1alpha1.GangJobSpec) *v1alpha1.GangJob {
	spec.Workers, spec.Template.Spec.Containers = 2, []corev1.Container{{Name: "main", Image: "image"}}
	return &v1alpha1.GangJob{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "gang"}, Spec: spec}
}

func podsAfter(t *testing.T, objects client.Client, wait time.Duration) []corev1.Pod {
	time.Sleep(wait)
	var pods corev1.PodList
	require.NoError(t, objects.List(t.Context(), &pods))
	return pods.Items
}

func TestOnlyABudgetThatWasSetReachesTheSteward(t *testing.T) {
	budget := func(want v1alpha1.GangJobSpec) *lifecycle.Retries {
		spec, err := gangs{}.specOf(t.Context(), &v1alpha1.GangJob{Spec: want})
		require.NoError(t, err)
		return spec.MaxRetries
	}
	assert.Nil(t, budget(v1alpha1.GangJobSpec{}))
	assert.Equal(t, &lifecycle.Retries{User: 1, Infrastructure: 3}, budget(v1alpha1.GangJobSpec{UserRetries: 1}))
	assert.Equal(t, &lifecycle.Retries{}, budget(v1alpha1.GangJobSpec{InfrastructureRetries: new(int32)}))
}

func TestPodsFindTheirDriverAndGoBeforeTheGangJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, gang := t.Context(), withTwoWorkers(v1alpha1.GangJobSpec{})
		objects := start(t, gang, func(*corev1.Pod) podtest.Script {
			return podtest.Script{Fate: podtest.Runs, StopAfter: 10 * time.Second}
		})
		pods := podsAfter(t, objects, 10*time.Second)
		require.Len(t, pods, 3)
		service, serviceKey := &corev1.Service{}, client.ObjectKey{Namespace: "ns", Name: pods[0].Spec.Subdomain}
		require.NoError(t, objects.Get(ctx, serviceKey, service))
		require.NotEmpty(t, service.Spec.Selector)
		for i, role := range []string{"driver", "worker", "worker"} {
			assert.Subset(t, pods[i].Labels, service.Spec.Selector)
			assert.Subset(t, pods[i].Spec.Containers[0].Env, []corev1.EnvVar{
				{Name: "GANG_ROLE", Value: role},
				{Name: "GANG_DRIVER", Value: pods[0].Spec.Hostname + "." + service.Name},
			})
		}

		key := client.ObjectKeyFromObject(gang)
		require.NoError(t, objects.Delete(ctx, gang))
		assert.Len(t, podsAfter(t, objects, 2*time.Second), 3, "the pods take a while to stop")
		require.NoError(t, objects.Get(ctx, key, gang))
		assert.Empty(t, podsAfter(t, objects, time.Minute))
		assert.True(t, apierrors.IsNotFound(objects.Get(ctx, key, gang)))
		assert.True(t, apierrors.IsNotFound(objects.Get(ctx, serviceKey, service)))
	})
}

func TestTheSampleWithGroupsSucceedsAndAnEditOfItsRetentionRerunsNothing(t *testing.T) {
	text, err := os.ReadFile("config/samples/groups.yaml")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		gang := &v1alpha1.GangJob{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}}
		require.NoError(t, yaml.UnmarshalStrict(text, gang))
		objects := start(t, gang, func(pod *corev1.Pod) podtest.Script {
			if pod.Labels[roleLabel] == "server" {
				return podtest.Script{Fate: podtest.Runs}
			}
			return podtest.Script{Fate: podtest.Exits, After: time.Minute}
		})
		pods := podsAfter(t, objects, 90*time.Second)
		require.Len(t, pods, 1+1+4)
		service := &corev1.Service{}
		require.NoError(t, objects.Get(t.Context(), client.ObjectKey{Namespace: "ns", Name: pods[0].Spec.Subdomain}, service))
		for _, pod := range pods {
			assert.Subset(t, pod.Labels, service.Spec.Selector)
			assert.Contains(t, pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "GANG_DOMAIN", Value: service.Name})
		}
		assert.Equal(t, "sweep-server-0", pods[1].Spec.Hostname)

		assert.Len(t, podsAfter(t, objects, 10*time.Minute), 1+12)
		require.NoError(t, objects.Patch(t.Context(), gang, client.RawPatch("application/merge-patch+json", []byte(`{"spec": {"retentionSeconds": 1}}`))))
		assert.Empty(t, podsAfter(t, objects, time.Minute))
		require.NoError(t, objects.Get(t.Context(), client.ObjectKeyFromObject(gang), gang))
		assert.Equal(t, lifecycle.Succeeded, gang.Status.Lifecycle.State)
		assert.EqualValues(t, 1, gang.Status.Lifecycle.Attempt)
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
				began, gang := time.Now(), withTwoWorkers(v1alpha1.GangJobSpec{ReplaceWorkers: test.replace})
				test.script.After = 10 * time.Second
				objects := start(t, gang, func(pod *corev1.Pod) podtest.Script {
					if pod.Labels["podsteward.dev/member"] == test.rank && time.Since(began) < test.script.After {
						return test.script
					}
					return podtest.Script{Fate: podtest.Runs}
				})
				assert.Len(t, podsAfter(t, objects, 2*time.Minute), 3)
				require.NoError(t, objects.Get(t.Context(), client.ObjectKeyFromObject(gang), gang))
				status := gang.Status.Lifecycle
				assert.Equal(t, lifecycle.Running, status.State, status.Blocked)
				assert.Equal(t, test.attempt, status.Attempt)
				assert.Equal(t, test.replaced, status.Replacements != "")
			})
		})
	}
}
