package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/parallel"
	"github.com/podsteward/podsteward/test/internal/meter"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// settleTime lets the last deletes be answered, and the waits begin.
const settleTime = 200 * time.Millisecond

// A waiter deletes a job's pods and returns when it believes that they are gone.
type waiter func(ctx context.Context, job grouping.Job) error

// A teardownStage is a real server on which waiters are measured.
type teardownStage struct {
	cluster *realcluster.Cluster
	proxy   *meter.Proxy
	meter   *meter.Meter
	client  kubernetes.Interface // for waiters; its requests are counted
	polls   int                  // rounds of pollEverySecond so far
}

func newTeardownStage() (_ *teardownStage, err error) {
	s := &teardownStage{meter: meter.New(0)}
	if s.cluster, err = startCluster(); err != nil {
		return nil, err
	}
	if s.proxy, err = meter.NewProxy(s.cluster.Config, func(string) *meter.Meter { return s.meter }); err != nil {
		s.cluster.Stop()
		return nil, err
	}
	if s.client, err = kubernetes.NewForConfig(s.proxy.Config); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *teardownStage) close() {
	s.proxy.Close()
	s.cluster.Stop()
}

// A teardown is what one round of waiters took.
type teardown struct {
	// lag is the median time in nanoseconds from sending the final delete of a job's last pod
	// to the waiter's return.
	lag float64
	meter.Usage
}

// tearDown creates jobs of bound pods, has one call of waitFor per job delete them, and plays their kubelets.
func (s *teardownStage) tearDown(ctx context.Context, jobs, size int, waitFor waiter) (teardown, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	pods, err := s.create(ctx, jobs, size)
	if err != nil {
		return teardown{}, err
	}
	s.meter.Reset()

	released, returned := make([]time.Time, jobs), make([]time.Time, jobs)
	group, ctx := errgroup.WithContext(ctx)
	for j := range jobs {
		group.Go(func() error {
			defer func() { returned[j] = time.Now() }()
			return waitFor(ctx, stageJob(j))
		})
	}
	group.Go(func() error {
		err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, false, func(context.Context) (bool, error) {
			return s.meter.Usage().Calls.Count(meter.Call.IsPodWrite) >= len(pods), nil
		})
		time.Sleep(settleTime)
		for j := 0; j < jobs && err == nil; j++ {
			released[j], err = s.release(ctx, pods[j*size:][:size])
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return teardown{}, err
	}

	lags := make([]float64, jobs)
	for j := range lags {
		if lags[j] = float64(returned[j].Sub(released[j])); lags[j] <= 0 {
			return teardown{}, fmt.Errorf("the wait for %s ended while a pod existed", stageJob(j))
		}
	}
	return teardown{median(lags), s.meter.Usage()}, nil
}

func stageJob(j int) grouping.Job {
	return grouping.Job{Namespace: metav1.NamespaceDefault, Project: "bench", Name: fmt.Sprint("job-", j)}
}

func (s *teardownStage) create(ctx context.Context, jobs, size int) ([]*corev1.Pod, error) {
	pods := make([]*corev1.Pod, jobs*size)
	for i := range pods {
		job := stageJob(i / size)
		pods[i] = boundPod()
		pods[i].Namespace, pods[i].Name = job.Namespace, fmt.Sprint(job.Name, "-", i%size)
		if err := (grouping.Scheme{}).Stamp(pods[i], grouping.Submission{Job: job, ID: "only"}, ""); err != nil {
			return nil, err
		}
	}
	return parallel.Map(ctx, pods, parallel.Options{Limit: 16}, func(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
		return s.cluster.Client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	})
}

// release sends the kubelets' final deletes, and returns when it sent the last. That one follows
// the others' replies, so that it is certain which pod goes last.
func (s *teardownStage) release(ctx context.Context, pods []*corev1.Pod) (time.Time, error) {
	finish := s.cluster.Kubelet().FinishDeletion
	if err := parallel.ForEach(ctx, pods[1:], parallel.Options{Limit: 16}, finish); err != nil {
		return time.Time{}, err
	}
	sent := time.Now()
	return sent, finish(ctx, pods[0])
}
