// Package layers_test runs one suite against packages controller and operator, on a real API server.
package layers_test

import (
	"context"
	"crypto/rand"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/operator"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	ctrl.SetLogger(logr.Discard())
	realcluster.SetParallel(16)
	os.Exit(realcluster.Main(m, realcluster.Options{
		CRDPaths: []string{"testdata/crd.yaml"}, Controllers: []string{"garbage-collector-controller", "namespace-controller"},
	}))
}

var sweeps = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "sweeps"}

type Sweep struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

func (s *Sweep) DeepCopyObject() runtime.Object { return &Sweep{s.TypeMeta, *s.DeepCopy()} }

// life is one run of a controller's process.
type life struct {
	config    *rest.Config
	namespace string
	spec      podsteward.Spec
	elect     bool
	// steps counts those that it has taken.
	steps *atomic.Int32
}

// The lease is short, so that a change of leader is quick, and yet outlasts a stall of a busy machine.
var leaseDuration, renewDeadline, retryPeriod = 10 * time.Second, 8 * time.Second, 500 * time.Millisecond

type layer struct {
	run   func(context.Context, life) error
	store func(kubernetes.Interface, dynamic.Interface) (lifecycle.Store, error)
}

func forEachLayer(t *testing.T, test func(*testing.T, layer)) {
	t.Parallel()
	for name, l := range map[string]layer{
		"controller": {runController, func(client kubernetes.Interface, _ dynamic.Interface) (lifecycle.Store, error) {
			return lifecycle.NewConfigMapStore(client.CoreV1(), lifecycle.ConfigMapOptions{Scheme: grouping.OwnerScheme()})
		}},
		"operator": {runOperator, func(_ kubernetes.Interface, client dynamic.Interface) (lifecycle.Store, error) {
			return lifecycle.NewCustomResourceStore(client, sweeps, lifecycle.CustomResourceOptions{})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, l)
		})
	}
}

func partsOf[T any](l life) (controller.SpecFunc[T], controller.Options[T]) {
	return func(context.Context, T) (podsteward.Spec, error) {
		l.steps.Add(1)
		return l.spec, nil
	}, controller.Options[T]{Namespace: l.namespace, Workers: 2, Steward: podsteward.Options{Backoff: 200 * time.Millisecond}}
}

func runController(ctx context.Context, l life) error {
	client, objects := kubernetes.NewForConfigOrDie(l.config), dynamic.NewForConfigOrDie(l.config).Resource(sweeps)
	specOf, opts := partsOf[*unstructured.Unstructured](l)
	c, err := controller.New("sweeper", client, controller.Objects[*unstructured.Unstructured](objects.Namespace), specOf, opts)
	if err != nil {
		return err
	} else if !l.elect {
		return c.Run(ctx)
	}
	leading := make(chan context.Context, 1)
	go leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: "sweeper"}, Client: client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: rand.Text()},
		},
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(ctx context.Context) { leading <- ctx }, OnStoppedLeading: func() {}},
	})
	select {
	case lease := <-leading:
		return c.Run(lease)
	case <-ctx.Done():
		return nil
	}
}

func runOperator(ctx context.Context, l life) error {
	types := runtime.NewScheme()
	types.AddKnownTypes(sweeps.GroupVersion(), &Sweep{})
	utilruntime.Must(corev1.AddToScheme(types))
	mgr, err := ctrl.NewManager(l.config, ctrl.Options{
		Scheme: types, Cache: ctrlcache.Options{DefaultNamespaces: map[string]ctrlcache.Config{l.namespace: {}}}, Metrics: metricsserver.Options{BindAddress: "0"},
		LeaderElection: l.elect, LeaderElectionNamespace: l.namespace, LeaderElectionID: "sweeper",
		LeaseDuration: &leaseDuration, RenewDeadline: &renewDeadline, RetryPeriod: &retryPeriod,
	})
	if err != nil {
		return err
	}
	specOf, opts := partsOf[*Sweep](l)
	if _, err := operator.Add(ctx, mgr, "sweeper", specOf, operator.Options[*Sweep]{Controller: opts}); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
