// Package chaos_test runs many jobs on a real API server while the server, the
// network and the controller all fail.
package chaos_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	jobCount = 200
	members  = 8
)

var (
	runnerKubeconfig = flag.String("runner-kubeconfig", "", "be the controller that the test starts and kills")
	runnerNamespace  = flag.String("runner-namespace", "", "that controller's namespace")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *runnerKubeconfig == "" {
		os.Exit(realcluster.Main(m, realcluster.Options{Audit: true}))
	}
	if err := runAndFindLeaks(*runnerKubeconfig, *runnerNamespace); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func jobsIn(namespace string) []grouping.Job {
	jobs := make([]grouping.Job, jobCount)
	for i := range jobs {
		jobs[i] = grouping.Job{Namespace: namespace, Project: "chaos", Name: fmt.Sprint("job-", i)}
	}
	return jobs
}

// runAndFindLeaks runs the jobs until SIGTERM, and fails if a goroutine remains.
func runAndFindLeaks(kubeconfig, namespace string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	baseline := goleak.IgnoreCurrent()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return err
	}
	if err := run(ctx, client, namespace); err != nil {
		return err
	}
	// A connection turns idle only some time after its watches were cancelled.
	for deadline := time.Now().Add(10 * time.Second); ; {
		utilnet.CloseIdleConnectionsFor(httpClient.Transport)
		if err := goleak.Find(baseline); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func run(ctx context.Context, client kubernetes.Interface, namespace string) error {
	c, err := controller.Start(ctx, client, controller.Options{Workers: 8, Namespace: namespace, WatchRecords: true})
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	defer c.Stop()
	c.Submit(controller.SpecOf(members, controller.SmallPod()), jobsIn(namespace)...)
	<-ctx.Done()
	return nil
}
