package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/meter"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// Every controller gets the same limit, and the Job controller's default number of workers.
const jobQPS, jobWorkers = 100, 5

// A jobStage is a real server with the real Job controller. Each round has a namespace
// of its own, in which a proxy counts and limits the controller's requests.
type jobStage struct {
	cluster *realcluster.Cluster
	proxy   *meter.Proxy
	manager *process.Process
	// clusterWide meters the Job controller's informers, which see every namespace.
	clusterWide *meter.Meter

	mu     sync.Mutex
	meters map[string]*meter.Meter // by namespace
}

func newJobStage(ctx context.Context) (_ *jobStage, err error) {
	s := &jobStage{clusterWide: meter.New(0), meters: map[string]*meter.Meter{}}
	if s.cluster, err = startCluster(); err != nil {
		return nil, err
	}
	if s.proxy, err = meter.NewProxy(s.cluster.Config, s.meterOf); err != nil {
		s.cluster.Stop()
		return nil, err
	}
	if err = s.startJobController(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *jobStage) close() {
	if s.manager != nil {
		s.manager.Kill()
	}
	s.proxy.Close()
	s.cluster.Stop()
}

func (s *jobStage) meterOf(namespace string) *meter.Meter {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.meters[namespace]; m != nil {
		return m
	}
	return s.clusterWide
}

// startJobController returns once that has run a job, so that no round pays for its start.
func (s *jobStage) startJobController(ctx context.Context) error {
	binary, err := realcluster.Binary("kube-controller-manager")
	if err != nil {
		return err
	}
	kubeconfig, err := s.writeKubeconfig()
	if err != nil {
		return err
	}
	if s.manager, err = process.Start(binary, "--kubeconfig="+kubeconfig, "--controllers=job-controller", "--secure-port=0",
		"--leader-elect=false", "--kube-api-qps=-1", fmt.Sprint("--concurrent-job-syncs=", jobWorkers)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if err := s.runJobs(ctx, metav1.NamespaceDefault, 1, 0); err != nil {
		return fmt.Errorf("start the Job controller: %w\n%s", err, s.manager.Stderr())
	}
	return nil
}

// writeKubeconfig returns a file that leads through the proxy.
func (s *jobStage) writeKubeconfig() (string, error) {
	const name = "proxy"
	path, via := filepath.Join(s.cluster.Dir(), "kubeconfig-proxy"), s.proxy.Config
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: via.Host, CertificateAuthorityData: via.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: via.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

// newRound returns a new namespace and its meter.
func (s *jobStage) newRound(ctx context.Context) (string, *meter.Meter, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "round-"}}
	namespace, err := s.cluster.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if err != nil {
		return "", nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meters[namespace.Name] = meter.New(jobQPS)
	return namespace.Name, s.meters[namespace.Name], nil
}

// A contender runs jobs to success, and returns how long that took from their submission.
type contender func(ctx context.Context, namespace string, jobs, members int) (time.Duration, error)

func (s *jobStage) steward(track bool) contender {
	return func(ctx context.Context, namespace string, n, members int) (time.Duration, error) {
		client, err := kubernetes.NewForConfig(s.proxy.Config)
		if err != nil {
			return 0, err
		}
		c, err := controller.Start(ctx, client, controller.Options{Workers: jobWorkers, Namespace: namespace, Cached: true})
		if err != nil {
			return 0, err
		}
		defer c.Stop()
		jobs, spec := controller.Jobs(namespace, "job", n), controller.SpecOf(members, boundPod())
		spec.TrackPods = track
		began := time.Now()
		c.Submit(spec, jobs...)
		err = c.Await(ctx, controller.In(lifecycle.Succeeded), jobs...)
		return time.Since(began), err
	}
}

func (s *jobStage) jobController(ctx context.Context, namespace string, jobs, members int) (time.Duration, error) {
	began := time.Now()
	err := s.runJobs(ctx, namespace, jobs, members)
	return time.Since(began), err
}

// runJobs creates Indexed Jobs, which need the fewest status writes, and waits until they are complete.
func (s *jobStage) runJobs(ctx context.Context, namespace string, n, members int) error {
	client := s.cluster.Client.BatchV1().Jobs(namespace)
	empty, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, job := range controller.Jobs(namespace, "job", n) {
		if _, err := client.Create(ctx, &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Name: job.Name},
			Spec: batchv1.JobSpec{
				Parallelism: new(int32(members)), Completions: new(int32(members)), CompletionMode: new(batchv1.IndexedCompletion),
				Template: corev1.PodTemplateSpec{Spec: boundPod().Spec},
			},
		}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	complete := map[string]bool{}
	_, err = watchtools.Until(ctx, empty.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: client.Watch}, func(e watch.Event) (bool, error) {
		if job, ok := e.Object.(*batchv1.Job); ok && job.Status.CompletionTime != nil {
			complete[job.Name] = true
		}
		return len(complete) == n, nil
	})
	return errors.Join(err, context.Cause(ctx))
}

// jobCost is the medians of a contender's rounds.
type jobCost struct{ calls, podWrites, statusWrites, reads, events, megabytes float64 }

func costOf(rounds []meter.Usage) jobCost {
	count := func(kind func(meter.Call) bool) float64 {
		return medianOf(rounds, func(u meter.Usage) int { return u.Calls.Count(kind) })
	}
	return jobCost{
		calls:     medianOf(rounds, func(u meter.Usage) int { return u.Calls.Total() }),
		megabytes: medianOf(rounds, func(u meter.Usage) int { return u.Bytes }) / 1e6,
		podWrites: count(meter.Call.IsPodWrite), statusWrites: count(meter.Call.IsStatusWrite),
		reads: count(meter.Call.IsRead), events: count(meter.Call.IsEventWrite),
	}
}

func (c jobCost) callsText() string {
	return note("%.0f calls (%.0f pod writes, %.0f status writes, %.0f reads)", c.calls, c.podWrites, c.statusWrites, c.reads).text
}

func (c jobCost) String() string { return note("%s and %.1f MB", c.callsText(), c.megabytes).text }
