// Command operator runs GangJobs, on controller-runtime. See README.md.
package main

// With descriptions, the pod templates make the CRD too large for kubectl apply.
//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.22.0 object crd:maxDescLen=0,generateEmbeddedObjectMeta=true rbac:roleName=gangjob-operator paths=./... output:crd:dir=config/crd output:rbac:dir=config/rbac

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/examples/operator/api/v1alpha1"
	"github.com/podsteward/podsteward/operator"
)

const operatorName = "gangjob-operator"

func main() {
	var opts operator.Options[*v1alpha1.GangJob]
	manager := ctrl.Options{LeaderElectionID: operatorName, LeaderElectionReleaseOnCancel: true}
	flag.StringVar(&manager.Metrics.BindAddress, "metrics-bind-address", "0", "serve /metrics, without authentication, on this `address`, such as 127.0.0.1:8080; 0 is off")
	flag.StringVar(&manager.HealthProbeBindAddress, "health-probe-bind-address", "0", "serve /healthz and /readyz on this `address`, such as 127.0.0.1:8081; 0 is off")
	flag.BoolVar(&manager.LeaderElection, "leader-elect", true, "work only while holding the lease")
	flag.StringVar(&manager.LeaderElectionNamespace, "leader-election-namespace", "gangjob-system", "the lease's `namespace`")
	flag.Func("force-after", "delete a pod by force this `duration` past its deletion deadline (default never)", func(text string) error {
		after, err := time.ParseDuration(text)
		opts.Controller.Steward.ForceAfter = &after
		return err
	})
	klog.InitFlags(nil)
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	ctrl.SetLogger(klog.Background())
	if err := run(ctrl.SetupSignalHandler(), manager, opts); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, manager ctrl.Options, opts operator.Options[*v1alpha1.GangJob]) error {
	ourPods, err := labels.Parse(roleLabel)
	if err := errors.Join(err, v1alpha1.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	manager.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: ourPods}}
	manager.Metrics.BindAddress = cmp.Or(manager.Metrics.BindAddress, "0") // to the manager, empty means port 8080 of every interface
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), manager)
	if err != nil {
		return err
	}
	if err := errors.Join(setUp(ctx, mgr, opts), mgr.AddHealthzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func setUp(ctx context.Context, mgr ctrl.Manager, opts operator.Options[*v1alpha1.GangJob]) error {
	objects, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	opts.Resource.Finalizer = "example.podsteward.dev/teardown"
	opts.Controller.Steward.Resources = []deletion.Resource{deletion.Dynamic(objects, corev1.SchemeGroupVersion.WithResource("services"))}
	_, err = operator.Add(ctx, mgr, operatorName, gangs{mgr}.specOf, opts)
	return err
}
