package operator_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
	"github.com/podsteward/podsteward/operator"
	"github.com/podsteward/podsteward/operator/operatortest"
	"github.com/podsteward/podsteward/podtest"
)

type Sweep struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Tasks int `json:"tasks"`
	} `json:"spec"`
	Status struct {
		Lifecycle  jobstatus.Status   `json:"lifecycle,omitzero"`
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

func (s *Sweep) DeepCopyObject() runtime.Object {
	c := *s
	s.DeepCopyInto(&c.ObjectMeta)
	c.Status.Conditions = slices.Clone(s.Status.Conditions)
	return &c
}

var types = func() *runtime.Scheme {
	types, version := runtime.NewScheme(), schema.GroupVersion{Group: "example.com", Version: "v1"}
	types.AddKnownTypes(version, &Sweep{})
	metav1.AddToGroupVersion(types, version)
	utilruntime.Must(clientgoscheme.AddToScheme(types))
	return types
}()

func specOf(_ context.Context, sweep *Sweep) (podsteward.Spec, error) {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "image"}}}}
	return podsteward.Spec{Groups: []podsteward.Group{{Name: "task", Size: sweep.Spec.Tasks, Slice: 1, Template: template}}}, nil
}

func setUp(ctx context.Context, mgr manager.Manager) error {
	_, err := operator.Add(ctx, mgr, "sweeper", specOf, operator.Options[*Sweep]{})
	return err
}

func newSweep(name string, tasks int) *Sweep {
	sweep := &Sweep{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}}
	sweep.Spec.Tasks = tasks
	return sweep
}

func TestASweepSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{})
		require.NoError(t, err)
		objects, sweep := operatortest.Start(t, cluster, types, setUp), newSweep("sweep", 3)
		require.NoError(t, objects.Create(t.Context(), sweep))

		time.Sleep(10 * time.Minute)
		require.NoError(t, objects.Get(t.Context(), client.ObjectKeyFromObject(sweep), sweep))
		assert.True(t, meta.IsStatusConditionTrue(sweep.Status.Conditions, "Succeeded"))
	})
}

func TestATestMayEndAsSoonAsItHasStarted(t *testing.T) {
	for range 10 {
		synctest.Test(t, func(t *testing.T) {
			cluster, err := podtest.New(podtest.Options{})
			require.NoError(t, err)
			var elected <-chan struct{}
			operatortest.Start(t, cluster, types, func(ctx context.Context, mgr manager.Manager) error {
				elected = mgr.Elected()
				return setUp(ctx, mgr)
			})
			select {
			case <-elected:
			default:
				t.Error("Start returned before the manager had started")
			}
		})
	}
}

func TestABadResourceSaysSoAndTheOthersHaveEventsAndMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{})
		require.NoError(t, err)
		ctx, objects, bad := t.Context(), operatortest.Start(t, cluster, types, setUp), newSweep("bad", -1)
		require.NoError(t, objects.Create(ctx, bad))
		require.NoError(t, objects.Create(ctx, newSweep("good", 1)))
		time.Sleep(time.Minute)

		require.NoError(t, objects.Get(ctx, client.ObjectKeyFromObject(bad), bad))
		assert.Contains(t, bad.Status.Lifecycle.Blocked, "Size")
		var events eventsv1.EventList
		require.NoError(t, objects.List(ctx, &events))
		assert.True(t, slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return e.Regarding.Name == "good" && e.Reason == "Succeeded" }), events.Items)
		families, err := ctrlmetrics.Registry.Gather()
		require.NoError(t, err)
		assert.Regexp(t, `podsteward_transitions_total.*"sweeper".*"Succeeded"`, fmt.Sprint(families))
	})
}

func TestTheManagersClientHasTheClustersFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{})
		require.NoError(t, err)
		ctx, objects, sweep := t.Context(), operatortest.Start(t, cluster, types, setUp), newSweep("sweep", 2)
		time.Sleep(time.Second)
		cluster.DropWatches(podtest.Expired)
		heal := cluster.Intercept(podtest.Fail("create", "pods", -1, apierrors.NewServiceUnavailable("not now")))
		require.NoError(t, objects.Create(ctx, sweep))
		require.True(t, apierrors.IsAlreadyExists(objects.Create(ctx, newSweep("sweep", 2))))
		time.Sleep(time.Minute)
		require.NoError(t, objects.Get(ctx, client.ObjectKeyFromObject(sweep), sweep))
		assert.Contains(t, sweep.Status.Lifecycle.Blocked, "not now")

		heal()
		time.Sleep(10 * time.Minute)
		require.NoError(t, objects.Get(ctx, client.ObjectKeyFromObject(sweep), sweep))
		assert.Equal(t, jobstatus.Succeeded, sweep.Status.Lifecycle.State)
	})
}

func TestATypeThatTheSchemeLacksIsNamed(t *testing.T) {
	cluster, err := podtest.New(podtest.Options{})
	require.NoError(t, err)
	mgr, err := operatortest.NewManager(cluster.Client, manager.Options{})
	require.NoError(t, err)
	assert.ErrorContains(t, setUp(t.Context(), mgr), "add *operator_test.Sweep to the manager's scheme")
}
