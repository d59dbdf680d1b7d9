package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/parallel"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// A waiter deletes a job's pods and returns when it believes that they are gone.
type waiter func(ctx context.Context, job grouping.Job) error

// A teardownStage is a real server on which waiters are measured.
type teardownStage struct {
	cluster  *realcluster.Cluster
	template *corev1.Pod
	client   kubernetes.Interface // for waiters; its requests are counted
	mu       sync.Mutex
	requests podRequests
}

// podRequests counts what waiters sent during one teardown.
type podRequests struct {
	deletes, gets, watches int
	lists                  map[string]int // by selector, and so by job
}

func newTeardownStage() (*teardownStage, error) {
	templates, err := decodeFleet([]int{0}, corev1.PodRunning)
	if err != nil {
		return nil, err
	}
	s := &teardownStage{template: templates[0], requests: podRequests{lists: map[string]int{}}}
	if s.cluster, err = realcluster.Start(realcluster.Options{}); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(s.cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return countingTransport{s, next} })
	if s.client, err = kubernetes.NewForConfig(config); err != nil {
		s.cluster.Stop()
		return nil, err
	}
	return s, nil
}

type countingTransport struct {
	*teardownStage
	next http.RoundTripper
}

func (t countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch query := r.URL.Query(); {
	case r.Method == http.MethodDelete:
		t.requests.deletes++
	case query.Has("watch"):
		t.requests.watches++
	case strings.HasSuffix(r.URL.Path, "/pods"):
		t.requests.lists[query.Get("labelSelector")]++
	default:
		t.requests.gets++
	}
	return response, err
}

// tearDown creates jobs of bound pods, has one call of waitFor per job delete them, and plays their
// kubelets. It returns the median lag in nanoseconds, from sending the final delete of a job's last
// pod to that call's return.
func (s *teardownStage) tearDown(ctx context.Context, jobs, size int, waitFor waiter) (float64, podRequests, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	pods, err := s.create(ctx, jobs, size)
	if err != nil {
		return 0, podRequests{}, err
	}
	s.requests = podRequests{lists: map[string]int{}}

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
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.requests.deletes >= len(pods), nil
		})
		for j := 0; j < jobs && err == nil; j++ {
			released[j], err = s.release(ctx, pods[j*size:][:size])
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return 0, podRequests{}, err
	}

	lags := make([]float64, jobs)
	for j := range lags {
		if lags[j] = float64(returned[j].Sub(released[j])); lags[j] <= 0 {
			return 0, podRequests{}, fmt.Errorf("the wait for %s ended while a pod existed", stageJob(j))
		}
	}
	return median(lags), s.requests, nil
}

func stageJob(j int) grouping.Job {
	return grouping.Job{Namespace: metav1.NamespaceDefault, Project: "bench", Name: fmt.Sprint("job-", j)}
}

func (s *teardownStage) create(ctx context.Context, jobs, size int) ([]*corev1.Pod, error) {
	pods := make([]*corev1.Pod, jobs*size)
	for i := range pods {
		job := stageJob(i / size)
		pods[i] = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: fmt.Sprint(job.Name, "-", i%size), Annotations: s.template.Annotations},
			Spec:       s.template.Spec,
		}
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
