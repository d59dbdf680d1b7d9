package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

var scheme, _ = grouping.Preset("armada")

type executor struct {
	client        kubernetes.Interface
	dynamic       dynamic.Interface
	http          *http.Client
	scheduler     string // its URL
	namespace     string
	launchTimeout time.Duration
	store         *lifecycle.ConfigMapStore
	steward       *podsteward.Steward
	queue         workqueue.TypedRateLimitingInterface[grouping.Job]
	mu            sync.Mutex
	leases        map[grouping.Job]lease
}

func (e *executor) run(ctx context.Context) (err error) {
	e.queue = workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[grouping.Job]())
	defer e.queue.ShutDown()
	if e.store, err = lifecycle.NewConfigMapStore(e.client.CoreV1(), lifecycle.ConfigMapOptions{Scheme: scheme}); err != nil {
		return err
	}
	if e.steward, err = podsteward.New(e.client.CoreV1(), e.store, podsteward.Options{
		Scheme:    scheme,
		Resources: []deletion.Resource{deletion.Dynamic(e.dynamic, corev1.SchemeGroupVersion.WithResource("services"))},
		Hooks: podsteward.Hooks{Outcome: func(ctx context.Context, _ grouping.Job, s lifecycle.Status) error {
			if s.Submission == "" {
				return nil // the lease ended before its run began
			}
			return post(ctx, e, "/reports", report{s.Submission, string(s.State), s.Reason, s.Message, s.Retryable}, &struct{}{})
		}},
	}); err != nil {
		return err
	}
	pods := coreinformers.NewPodInformer(e.client, e.namespace, 0, nil)
	if err := e.steward.Attach(pods, e.queue.Add); err != nil {
		return err
	}
	records, err := e.client.CoreV1().ConfigMaps(e.namespace).List(ctx, metav1.ListOptions{LabelSelector: "armada_job_id"})
	if err != nil {
		return err
	}
	for _, record := range records.Items { // a lease may have ended while no executor ran
		submission, _ := scheme.Read(&record)
		e.queue.Add(submission.Job)
	}
	go pods.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), e.steward.HasSynced)
	for start := sync.OnceFunc(func() { go e.work(ctx) }); ctx.Err() == nil; time.Sleep(time.Second) {
		if err := e.renewLeases(ctx); err != nil {
			slog.Error("Cannot renew the leases", "err", err)
		} else {
			start() // no sooner, or every job would seem to have lost its lease
		}
	}
	return nil
}

func (e *executor) renewLeases(ctx context.Context) error {
	usage := map[string]int{}
	for entry := range e.steward.Cache().All() { // includes pods that the informer has yet to show
		if phase := entry.Pod.Status.Phase; phase != corev1.PodSucceeded && phase != corev1.PodFailed {
			usage[entry.Submission.Job.Project]++
		}
	}
	var list []lease
	if err := post(ctx, e, "/leases", usage, &list); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	old := e.leases
	e.leases = map[grouping.Job]lease{}
	for _, l := range list {
		job := grouping.Job{Namespace: e.namespace, Project: l.Queue, Name: l.JobID}
		if e.leases[job] = l; old[job].RunID != l.RunID {
			e.queue.Add(job)
		}
		delete(old, job)
	}
	for job := range old {
		e.queue.Add(job)
	}
	return nil
}

func (e *executor) work(ctx context.Context) {
	for job, closed := e.queue.Get(); !closed; job, closed = e.queue.Get() {
		result, err := e.sync(ctx, job)
		if err != nil && ctx.Err() == nil {
			slog.Error("Will try again", "job", job, "err", err)
			e.queue.AddRateLimited(job)
		} else {
			e.queue.Forget(job)
		}
		if result.RequeueAfter > 0 {
			e.queue.AddAfter(job, result.RequeueAfter)
		}
		e.queue.Done(job)
	}
}

func (e *executor) sync(ctx context.Context, job grouping.Job) (podsteward.Result, error) {
	e.mu.Lock()
	l, leased := e.leases[job]
	e.mu.Unlock()
	if leased {
		spec := e.spec(job, l)
		result, err := e.steward.Sync(ctx, job, spec)
		if errors.Is(err, podsteward.ErrPodsExist) && l.Attempt > 0 {
			// The old executor left an earlier run's pod. Recorded as that attempt's, it goes when this one starts.
			spec.Adopt, spec.Revision = &podsteward.Adoption{SubmissionID: "earlier", State: lifecycle.Aborted}, l.Attempt-1
			defer e.queue.Add(job)
			return e.steward.Sync(ctx, job, spec)
		}
		return result, err
	}
	if status, err := e.steward.Status(ctx, job); err != nil || status.State == "" {
		return podsteward.Result{}, err
	}
	result, err := e.steward.Finalize(ctx, job)
	if result.Finalized {
		err = e.store.Delete(ctx, job)
	}
	return result, err
}

// spec makes each run a submission under the scheduler's ID. A later lease is a higher
// revision, so it starts once the last run is reported and its pod has given up the name.
func (e *executor) spec(job grouping.Job, l lease) podsteward.Spec {
	meta := metav1.ObjectMeta{Name: "armada-" + l.JobID + "-0"}
	spec := podsteward.Spec{
		Members: 1, Revision: l.Attempt, Rerun: true, LaunchTimeout: e.launchTimeout,
		MaxRetries:   &lifecycle.Retries{}, // retries are the scheduler's
		SubmissionID: func(int) string { return l.RunID },
		// The Service comes first, so that no crash leaves a pod without it.
		Prepare: func(ctx context.Context, run grouping.Submission) error {
			service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Ports: l.Ports}}
			if err := scheme.Stamp(service, run, ""); err != nil || len(l.Ports) == 0 {
				return err
			}
			service.Spec.Selector = service.Labels
			if _, err := e.client.CoreV1().Services(job.Namespace).Create(ctx, service, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
				return fatalIfInvalid(err)
			}
			return nil
		},
		Launch: func(ctx context.Context, run grouping.Submission) error {
			pod := &corev1.Pod{ObjectMeta: meta, Spec: l.Pod}
			pod.Spec.RestartPolicy = corev1.RestartPolicyNever
			if err := scheme.Stamp(pod, run, "0"); err != nil {
				return err
			}
			_, err := e.steward.Cache().Create(ctx, []*corev1.Pod{pod})
			return fatalIfInvalid(err)
		},
	}
	if len(e.steward.Pods(grouping.Submission{Job: job, ID: l.RunID}, spec)) > 0 {
		spec.Adopt = &podsteward.Adoption{SubmissionID: l.RunID} // counts only with no record: the old executor made the pod
	}
	return spec
}

func fatalIfInvalid(err error) error {
	if apierrors.IsInvalid(err) {
		return fmt.Errorf("%w: %w", podsteward.ErrInvalid, err)
	}
	return err
}
