package main

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/test/internal/meter"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func init() {
	register(row{id: "19", title: "An Indexed Job of 2,000 completions, 100 at once, under batchjob and the Job controller, real server", measure: indexedJob})
	register(row{id: "20", title: "From the end of one preempted pod of 100 to its successor's creation, the same two with their defaults", measure: recovery})
}

// An indexedRound is one Job in a namespace of its own.
type indexedRound struct {
	*jobStage
	namespace string
	meter     *meter.Meter
}

// withIndexedJob runs a Job under batchjob with those flags, or with none under the Job controller, and has play follow it.
func (s *jobStage) withIndexedJob(ctx context.Context, flags []string, completions int32, kubelet realcluster.Behavior, play func(context.Context, indexedRound) error) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	namespace, m, err := s.newRound(ctx)
	if err != nil {
		return err
	}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "job"}, Spec: batchv1.JobSpec{
		Parallelism: new(int32(100)), Completions: &completions, CompletionMode: new(batchv1.IndexedCompletion),
		Template: corev1.PodTemplateSpec{Spec: boundPod().Spec},
	}}
	if flags != nil {
		batchjob, err := s.startBatchjob(ctx, flags)
		if err != nil {
			return err
		}
		defer batchjob.Kill()
		job.Spec.ManagedBy = new("podsteward.dev/batchjob")
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	serving.Go(func() { s.cluster.Kubelet().Serve(ctx, namespace, kubelet, stop) })
	jobs := s.cluster.Client.BatchV1().Jobs(namespace)
	if _, err := jobs.Create(ctx, job, metav1.CreateOptions{}); err != nil {
		return err
	}
	err = play(ctx, indexedRound{s, namespace, m})
	// Or the next batchjob would take it up.
	return errors.Join(err, jobs.Delete(ctx, job.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// startBatchjob returns once that has listed the cluster, so that the round does not pay for its start.
func (s *jobStage) startBatchjob(ctx context.Context, flags []string) (*process.Process, error) {
	binary, err := process.Build("examples/batchjob")
	if err != nil {
		return nil, err
	}
	kubeconfig, err := s.writeKubeconfig()
	if err != nil {
		return nil, err
	}
	batchjob, err := process.Start(binary, append(flags, "-kubeconfig", kubeconfig)...)
	if err != nil {
		return nil, err
	}
	if err = until(ctx, func() (bool, error) { return strings.Contains(batchjob.Stderr(), "Starting workers"), nil }); err != nil {
		batchjob.Kill()
	}
	return batchjob, err
}

func until(ctx context.Context, done func() (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) { return done() })
}

func (r indexedRound) awaitJob(ctx context.Context, accept func(batchv1.JobStatus) bool) error {
	return until(ctx, func() (bool, error) {
		job, err := r.cluster.Client.BatchV1().Jobs(r.namespace).Get(ctx, "job", metav1.GetOptions{})
		return err == nil && accept(job.Status), err
	})
}

func indexedJob(ctx context.Context, _ *session) ([]finding, error) {
	stage, err := newJobStage(ctx)
	if err != nil {
		return nil, err
	}
	defer stage.close()
	// The rate limit sets the pace, so one round is enough. The proxy holds all to it.
	var results [3]raceResult
	for contender, flags := range [][]string{untracked: {"-qps=1000", "-track=false"}, tracked: {"-qps=1000"}, jobController: nil} {
		if err := stage.withIndexedJob(ctx, flags, 2000, realcluster.Behavior{Exit: realcluster.Succeed}, func(ctx context.Context, r indexedRound) error {
			began := time.Now()
			err := r.awaitJob(ctx, func(status batchv1.JobStatus) bool { return status.CompletionTime != nil })
			results[contender] = raceResult{time.Since(began).Seconds(), costOf([]meter.Usage{r.meter.Usage()})}
			return err
		}); err != nil {
			return nil, err
		}
	}
	ours, light, peer := results[tracked], results[untracked], results[jobController]
	return []finding{
		note("%s in %.1f s", ours.callsText(), ours.seconds).against("no more calls", ours.calls <= peer.calls),
		noSlower(peer.seconds, ours.seconds),
		note("untracked, %s in %.1f s, or %.0f%%", light.callsText(), light.seconds, 100*light.calls/peer.calls).against("≤ 60%", light.calls <= 0.6*peer.calls),
		note("the Job controller takes %s in %.1f s", peer.callsText(), peer.seconds),
	}, nil
}

func recovery(ctx context.Context, s *session) ([]finding, error) {
	stage, err := newJobStage(ctx)
	if err != nil {
		return nil, err
	}
	defer stage.close()
	under := func(flags []string) trial {
		return func() (seconds float64, err error) {
			err = stage.withIndexedJob(ctx, flags, 100, realcluster.Behavior{}, func(ctx context.Context, r indexedRound) (err error) {
				seconds, err = r.preemptOne(ctx)
				return err
			})
			return seconds, err
		}
	}
	m, err := s.interleave(ctx, 3, under([]string{}), under(nil))
	if err != nil {
		return nil, err
	}
	return []finding{note("%.2f s, to the Job controller's %.2f s", m[0], m[1]), atLeast(m[1]/m[0], 2, "as fast")}, nil
}

// preemptOne evicts a pod once all run, and returns the seconds from its final phase to the next pod's creation.
func (r indexedRound) preemptOne(ctx context.Context) (float64, error) {
	if err := r.awaitJob(ctx, func(status batchv1.JobStatus) bool { return ptr.Deref(status.Ready, 0) == 100 }); err != nil {
		return 0, err
	}
	time.Sleep(3 * time.Second) // for the rate limit's burst to come back
	pods := r.cluster.Client.CoreV1().Pods(r.namespace)
	list, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0, err
	}
	if err := pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: list.Items[7].Name}}); err != nil {
		return 0, err
	}
	var ended time.Time
	_, err = watchtools.Until(ctx, list.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch}, func(e watch.Event) (bool, error) {
		if pod, ok := e.Object.(*corev1.Pod); ok && ended.IsZero() && pod.Status.Phase == corev1.PodFailed {
			ended = time.Now()
		}
		if e.Type == watch.Added && ended.IsZero() {
			return false, errors.New("the successor came before the end")
		}
		return e.Type == watch.Added, nil
	})
	return time.Since(ended).Seconds(), err
}
