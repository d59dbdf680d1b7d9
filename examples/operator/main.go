// Command operator runs GangJobs, on controller-runtime. See README.md.
package main

// With descriptions, the pod template makes the CRD too large for kubectl apply.
//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.22.0 object crd:maxDescLen=0,generateEmbeddedObjectMeta=true rbac:roleName=gangjob-operator paths=./... output:crd:dir=config/crd output:rbac:dir=config/rbac

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/examples/operator/api/v1alpha1"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

const operatorName = "gangjob-operator"

type settings struct {
	metricsAddress string
	probeAddress   string
	leaderElect    bool
	leaseNamespace string
	forceAfter     *time.Duration
}

func main() {
	var s settings
	flag.StringVar(&s.metricsAddress, "metrics-bind-address", "0", "serve /metrics, without authentication, on this `address`, such as 127.0.0.1:8080; 0 is off")
	flag.StringVar(&s.probeAddress, "health-probe-bind-address", "0", "serve /healthz and /readyz on this `address`, such as 127.0.0.1:8081; 0 is off")
	flag.BoolVar(&s.leaderElect, "leader-elect", true, "work only while holding the lease")
	flag.StringVar(&s.leaseNamespace, "leader-election-namespace", "gangjob-system", "the lease's `namespace`")
	flag.Func("force-after", "delete a pod by force this `duration` past its deletion deadline (default never)", func(text string) error {
		after, err := time.ParseDuration(text)
		s.forceAfter = &after
		return err
	})
	klog.InitFlags(nil)
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "operator: unexpected argument %q\n", flag.Arg(0))
		os.Exit(2)
	}
	ctrl.SetLogger(klog.Background())
	if err := run(ctrl.SetupSignalHandler(), s); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	mgr, err := newManager(s)
	if err != nil {
		return err
	}
	steward, err := newSteward(mgr, s)
	if err != nil {
		return err
	}
	pods, err := mgr.GetCache().GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return err
	}
	r := &reconciler{client: mgr.GetClient(), steward: steward}
	if err := errors.Join(r.setUp(mgr, pods), addProbes(mgr, pods)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// addProbes makes a replica ready once it has listed the pods, whether it leads or
// not: a rollout would wait for ever on a new replica that needed the lease.
func addProbes(mgr ctrl.Manager, pods cache.Informer) error {
	return errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("pods", func(*http.Request) error {
		if !pods.HasSynced() {
			return podcache.ErrNotSynced
		}
		return nil
	}))
}

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create,namespace=gangjob-system
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=gangjob-operator,verbs=get;update,namespace=gangjob-system
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch,namespace=gangjob-system

func newManager(s settings) (ctrl.Manager, error) {
	if s.metricsAddress == "" {
		s.metricsAddress = "0" // to the manager, empty means port 8080 of every interface
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, err
	}
	types := runtime.NewScheme()
	ourPods, err := labels.Parse(roleLabel)
	if err := errors.Join(err, corev1.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return nil, err
	}
	return ctrl.NewManager(config, ctrl.Options{
		Scheme:  types,
		Cache:   cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: ourPods, Transform: podcache.Trim}}},
		Metrics: metricsserver.Options{BindAddress: s.metricsAddress},
		// A cached read would start an informer on every Service in the cluster.
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Service{}}}},

		HealthProbeBindAddress: s.probeAddress,

		LeaderElection:                s.leaderElect,
		LeaderElectionID:              operatorName,
		LeaderElectionNamespace:       s.leaseNamespace,
		LeaderElectionReleaseOnCancel: true,
	})
}

// +kubebuilder:rbac:groups=example.podsteward.dev,resources=gangjobs,verbs=get
// +kubebuilder:rbac:groups=example.podsteward.dev,resources=gangjobs/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=create;get;list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=services,verbs=list;delete
// +kubebuilder:rbac:groups="",resources=events,verbs=list
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// newSteward makes clients of its own, since the manager's reads from the cache.
func newSteward(mgr ctrl.Manager, s settings) (*podsteward.Steward, error) {
	core, err := typedcorev1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	store, err := lifecycle.NewCustomResourceStore(objects, v1alpha1.Resource, lifecycle.CustomResourceOptions{})
	if err != nil {
		return nil, err
	}
	cached := store.WithCache(func(ctx context.Context, key client.ObjectKey) (runtime.Object, error) {
		gang := &v1alpha1.GangJob{}
		return gang, mgr.GetCache().Get(ctx, key, gang)
	})
	steward, err := podsteward.New(core, cached, podsteward.Options{
		Scheme:     identity,
		Resources:  []deletion.Resource{deletion.Dynamic(objects, corev1.SchemeGroupVersion.WithResource("services"))},
		ForceAfter: s.forceAfter,
		Hooks:      podsteward.Hooks{}.WithRecorder(mgr.GetEventRecorder(operatorName), referenceTo),
		Metrics:    newMetrics(ctrlmetrics.Registry),
	})
	if err != nil {
		return nil, err
	}
	exportCacheStats(ctrlmetrics.Registry, steward.CacheStats)
	return steward, nil
}
