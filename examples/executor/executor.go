package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// scheme has Armada's labels, and makes each run a job of its own.
var scheme = must(grouping.NewScheme(grouping.Layout{
	Project: label("armada_queue_id"), Job: label("armada_job_run_id"), Submission: label("armada_job_id"), Member: label("armada_pod_number"),
}))

func label(key string) []grouping.Source { return []grouping.Source{grouping.Label(key)} }

// executor keeps nothing but in memory. After a restart, each pod stands for its lease.
type executor struct {
	client               kubernetes.Interface
	http                 *http.Client
	scheduler, namespace string
	runs                 *controller.Controller[lease]
	mu                   sync.Mutex
	leases               map[string]lease // by run ID, until the run is reported
}

func (e *executor) run(ctx context.Context) error {
	e.leases = map[string]lease{}
	e.runs = must(controller.New("executor", e.client, controller.Source[lease]{Get: e.leaseOf, Watch: e.watch}, e.specOf, controller.Options[lease]{
		Namespace: e.namespace, Store: &lifecycle.MemoryStore{},
		Steward: podsteward.Options{
			Scheme: scheme, Resources: []deletion.Resource{deletion.Typed(e.client.CoreV1().Services)},
			Retention: 3 * time.Minute, FailedRetention: 10 * time.Minute, Hooks: podsteward.Hooks{Outcome: e.report},
		},
	}))
	return e.runs.Run(ctx)
}

func (e *executor) watch(ctx context.Context, changed func(grouping.Job)) error {
	for entry := range e.runs.Steward.Cache().All() {
		job := entry.Submission.Job
		e.leases[job.Name] = lease{Queue: job.Project, JobID: entry.Submission.ID, RunID: job.Name, found: true}
	}
	services, err := e.client.CoreV1().Services(e.namespace).List(ctx, metav1.ListOptions{LabelSelector: "armada_job_run_id"})
	for i := 0; err == nil && i < len(services.Items); i++ { // a crash may have left one whose run has no pod
		if run, ok := scheme.Read(&services.Items[i]); ok && !e.leases[run.Job.Name].found {
			err = e.client.CoreV1().Services(e.namespace).Delete(ctx, services.Items[i].Name, metav1.DeleteOptions{})
		}
	}
	if err != nil {
		return fmt.Errorf("remove the Services that have no pod: %w", err)
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		var reply changes
		if err := post(ctx, e, "/leases", e.holdings(), &reply); err != nil {
			slog.Error("Cannot ask for leases", "err", err)
		} else {
			reply.Start = slices.DeleteFunc(reply.Start, func(l lease) bool { return e.refuses(ctx, l) })
			e.apply(reply, changed)
		}
	}, time.Second)
	return nil
}

// refuses reports a lease whose IDs are not label values. If that fails, the scheduler will send it again.
func (e *executor) refuses(ctx context.Context, l lease) bool {
	err := scheme.Stamp(&corev1.Pod{}, grouping.Submission{Job: grouping.Job{Namespace: e.namespace, Project: l.Queue, Name: l.RunID}, ID: l.JobID}, "0")
	if err != nil {
		_ = post(ctx, e, "/reports", report{RunID: l.RunID, State: string(lifecycle.Failed), Reason: "InvalidLease", Message: err.Error()}, &struct{}{})
	}
	return err != nil
}

func (e *executor) holdings() holdings {
	h := holdings{Usage: map[string]int{}}
	for entry := range e.runs.Steward.Cache().All() { // includes pods that the informer has yet to show
		if phase := entry.Pod.Status.Phase; phase != corev1.PodSucceeded && phase != corev1.PodFailed {
			h.Usage[entry.Submission.Job.Project]++
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	h.Runs = slices.Sorted(maps.Keys(e.leases))
	return h
}

func (e *executor) apply(reply changes, changed func(grouping.Job)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	put := func(l lease) {
		e.leases[l.RunID] = l
		changed(grouping.Job{Namespace: e.namespace, Project: l.Queue, Name: l.RunID})
	}
	for _, l := range reply.Start {
		if _, held := e.leases[l.RunID]; !held {
			put(l)
		}
	}
	for _, id := range slices.Concat(reply.Cancel, reply.Preempt) {
		if l, held := e.leases[id]; held {
			l.canceled, l.preempted = l.canceled || slices.Contains(reply.Cancel, id), true
			put(l)
		}
	}
}

// leaseOf keeps a run that is reported for as long as it has a pod, which the retention removes.
func (e *executor) leaseOf(_ context.Context, job grouping.Job) (lease, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if l, held := e.leases[job.Name]; held {
		return l, nil
	} else if pods := e.runs.Steward.Cache().Job(job); len(pods) > 0 {
		return lease{JobID: pods[0].Submission.ID, found: true}, nil
	}
	return lease{}, controller.ErrGone
}

func (e *executor) specOf(_ context.Context, l lease) (podsteward.Spec, error) {
	meta := metav1.ObjectMeta{Name: "armada-" + l.RunID + "-0"}
	spec := podsteward.Spec{
		Members: 1, Abort: l.canceled, MaxRetries: &lifecycle.Retries{}, SubmissionID: func(int) string { return l.JobID }, // retries are the scheduler's
		Launch: func(ctx context.Context, run grouping.Submission) error {
			pod, service := &corev1.Pod{ObjectMeta: meta, Spec: l.Pod}, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Ports: l.Ports}}
			err := errors.Join(scheme.Stamp(pod, run, "0"), scheme.Stamp(service, run, ""))
			pod.Spec.RestartPolicy, service.Spec.Selector = corev1.RestartPolicyNever, service.Labels
			if err == nil && len(l.Ports) > 0 { // first, so that no crash leaves a pod without it
				_, err = e.client.CoreV1().Services(e.namespace).Create(ctx, service, metav1.CreateOptions{})
			}
			if err == nil || apierrors.IsAlreadyExists(err) {
				_, err = e.runs.Steward.Cache().Create(ctx, []*corev1.Pod{pod})
			}
			if apierrors.IsInvalid(err) {
				return fmt.Errorf("%w: %w", podsteward.ErrInvalid, err)
			}
			return err
		},
	}
	if l.found {
		spec.Adopt = &podsteward.Adoption{SubmissionID: l.JobID, State: lifecycle.Pending}
	}
	if l.preempted {
		spec.Fail = &lifecycle.Cause{Reason: "Preempted", Message: "The scheduler preempted the run."}
	}
	return spec, nil
}

// report offers a run for retry only if it is known never to have started.
func (e *executor) report(ctx context.Context, job grouping.Job, s lifecycle.Status) error {
	r := report{RunID: job.Name, State: string(s.State), Reason: s.Reason, Message: s.Message, Retryable: s.Retryable && s.Pod == ""}
	if pod := podsteward.DecidingPod(ctx); pod != nil {
		r.Node, r.Containers = pod.Spec.NodeName, slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
		hasRun := func(c corev1.ContainerStatus) bool { return c.State.Waiting == nil || c.RestartCount > 0 }
		r.Retryable = s.Retryable && s.Reason != string(issues.KindVanished) && !slices.ContainsFunc(r.Containers, hasRun)
	}
	err := post(ctx, e, "/reports", r, &struct{}{})
	if e.mu.Lock(); err == nil {
		delete(e.leases, job.Name)
		e.runs.Enqueue(job, 0) // with no pod, it is now gone
	}
	e.mu.Unlock()
	return err
}
