package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	batchinformers "k8s.io/client-go/informers/batch/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func init() {
	register(row{id: "jobs", title: "100 jobs of 8 pods from submission to success, real server", measure: jobsBesideTheJobController})
}

// Both controllers get the same client limit and the Job controller's default of five workers.
const (
	raceJobs, raceWorkers = 100, 5
	raceQPS, raceBurst    = 100, 100
	stewardAgent          = "bench-steward"
)

// A jobRacer submits the jobs and shows each status to the tally, until ctx ends.
type jobRacer func(ctx context.Context, cluster *realcluster.Cluster, jobs []grouping.Job, pod *corev1.Pod, done *tally) error

func jobsBesideTheJobController(ctx context.Context) ([]finding, error) {
	ours, err := raceJobsOn(ctx, "podsteward", stewardAgent, realcluster.Options{}, runWithSteward)
	if err != nil {
		return nil, err
	}
	theirs, err := raceJobsOn(ctx, "Job controller", "/job-controller", realcluster.Options{
		Controllers:     []string{"job-controller"},
		ControllerFlags: []string{fmt.Sprint("--kube-api-qps=", raceQPS), fmt.Sprint("--kube-api-burst=", raceBurst)},
	}, runWithJobController)
	return []finding{ours, theirs, note("both at %d requests a second", raceQPS)}, err
}

// raceJobsOn gives each racer a server of its own, so that neither sees the other's pods.
func raceJobsOn(ctx context.Context, name, agent string, opts realcluster.Options, racer jobRacer) (finding, error) {
	pod, err := memberTemplate()
	if err != nil {
		return finding{}, err
	}
	pod.Spec.InitContainers = nil // the test kubelet does not play them
	opts.Audit = true
	cluster, err := realcluster.Start(opts)
	if err != nil {
		return finding{}, err
	}
	defer cluster.Stop()
	jobs := make([]grouping.Job, raceJobs)
	for j := range jobs {
		jobs[j] = grouping.Job{Namespace: metav1.NamespaceDefault, Project: "bench", Name: fmt.Sprint("job-", j)}
	}

	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	done := newTally(raceJobs, func(status lifecycle.Status) bool { return status.State == lifecycle.Succeeded })
	began := time.Now()
	wg.Go(func() {
		cluster.Kubelet().Serve(ctx, metav1.NamespaceDefault, realcluster.Behavior{Exit: realcluster.Succeed}, stop)
	})
	wg.Go(func() { stop(racer(ctx, cluster, jobs, pod, done)) })
	if err := done.wait(ctx); err != nil {
		return finding{}, fmt.Errorf("%s: %w", name, err)
	}
	took := time.Since(began)

	requests, err := cluster.Requests(realcluster.Request{Namespace: metav1.NamespaceDefault})
	var reads, podWrites, statusWrites int
	for _, r := range requests {
		switch {
		case !strings.Contains(r.UserAgent, agent) || r.Resource == "events" || r.Verb == "watch":
		case r.Verb == "get" || r.Verb == "list":
			reads++
		case r.Resource == "pods":
			podWrites++
		default:
			statusWrites++
		}
	}
	return note("%s %.1f s and %d calls (%d pod writes, %d status writes, %d reads)",
		name, took.Seconds(), reads+podWrites+statusWrites, podWrites, statusWrites, reads), err
}

func runWithSteward(ctx context.Context, cluster *realcluster.Cluster, jobs []grouping.Job, pod *corev1.Pod, done *tally) error {
	config := rest.CopyConfig(cluster.Config)
	config.QPS, config.Burst, config.UserAgent = raceQPS, raceBurst, stewardAgent
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	return controller.Run(ctx, controller.Config{Client: client, Jobs: jobs, Members: fleetJobSize, Pod: pod, Workers: raceWorkers, Synced: done.see})
}

func runWithJobController(ctx context.Context, cluster *realcluster.Cluster, jobs []grouping.Job, pod *corev1.Pod, done *tally) error {
	for _, job := range jobs {
		if _, err := cluster.Client.BatchV1().Jobs(job.Namespace).Create(ctx, &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Name: job.Name},
			Spec: batchv1.JobSpec{
				Parallelism: ptr.To[int32](fleetJobSize), Completions: ptr.To[int32](fleetJobSize), CompletionMode: ptr.To(batchv1.IndexedCompletion),
				Template: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec},
			},
		}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	changed := func(obj any) {
		if job, ok := obj.(*batchv1.Job); ok && job.Status.CompletionTime != nil {
			done.see(grouping.Job{Name: job.Name}, lifecycle.Status{State: lifecycle.Succeeded})
		}
	}
	informer := batchinformers.NewJobInformer(cluster.Client, metav1.NamespaceDefault, 0, nil)
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }}); err != nil {
		return err
	}
	informer.RunWithContext(ctx)
	return nil
}
