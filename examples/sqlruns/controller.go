package main

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// scheme has MLRun's labels, and one more to tell a run's attempts apart.
var scheme, _ = grouping.NewScheme(grouping.Layout{Project: label("project"), Job: label("uid"), Submission: label("submission")})

func label(key string) []grouping.Source { return []grouping.Source{grouping.Label("mlrun/" + key)} }

type service struct {
	client    kubernetes.Interface
	dynamic   dynamic.Interface
	namespace string
	store     store
	steward   *podsteward.Steward
	queue     workqueue.TypedDelayingInterface[grouping.Job]
}

func (s *service) start(ctx context.Context) {
	s.queue = workqueue.NewTypedDelayingQueue[grouping.Job]()
	context.AfterFunc(ctx, s.queue.ShutDown)
	jobs := deletion.Dynamic(s.dynamic, batchv1.SchemeGroupVersion.WithResource("jobs"))
	s.steward = must(podsteward.New(s.client.CoreV1(), s.store, podsteward.Options{Scheme: scheme, Resources: []deletion.Resource{jobs}}))
	factory := informers.NewSharedInformerFactoryWithOptions(s.client, 0, informers.WithNamespace(s.namespace))
	must(factory.Batch().V1().Jobs().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, obj any) {
		submission, _ := scheme.Read(obj.(*batchv1.Job))
		s.queue.Add(submission.Job)
	}}))
	check(s.steward.Attach(factory.Core().V1().Pods().Informer(), s.queue.Add))
	factory.Start(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), s.steward.HasSynced)
	go wait.UntilWithContext(ctx, func(ctx context.Context) { // takes up runs after an error, and those of a replica that died
		if err := s.store.eachUnended(ctx, s.namespace, s.queue.Add); err != nil {
			slog.Error("Cannot list the runs", "err", err)
		}
	}, 10*time.Second)
	go func() {
		for job, closed := s.queue.Get(); !closed; job, closed = s.queue.Get() {
			if err := s.sync(ctx, job); err != nil && !errors.Is(err, sql.ErrNoRows) && ctx.Err() == nil {
				slog.Error("Will try again", "job", job, "err", err)
			}
			s.queue.Done(job)
		}
	}()
}

func (s *service) sync(ctx context.Context, job grouping.Job) error {
	r, record, err := s.store.read(ctx, job)
	if err != nil {
		return err
	}
	verdictErr := s.reportVerdict(ctx, grouping.Submission{Job: job, ID: record.Status.Submission}, record.Status)
	// With no members, no pod decides the run: the Job replaces those that fail.
	result, err := s.steward.Sync(ctx, job, podsteward.Spec{
		Deadline: time.Duration(r.TimeoutSeconds) * time.Second,
		Launch: func(ctx context.Context, submission grouping.Submission) error {
			batch := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "run-" + submission.ID}, Spec: batchv1.JobSpec{BackoffLimit: &r.Retries}}
			batch.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "base", Image: r.Image, Command: r.Command}}}
			if err := errors.Join(scheme.Stamp(batch, submission, ""), scheme.Stamp(&batch.Spec.Template, submission, "")); err != nil {
				return err
			}
			_, err := s.client.BatchV1().Jobs(job.Namespace).Create(ctx, batch, metav1.CreateOptions{})
			return err
		},
	})
	if result.RequeueAfter > 0 {
		s.queue.AddAfter(job, result.RequeueAfter)
	}
	return errors.Join(verdictErr, err)
}

// reportVerdict passes on the Job's. The Steward refuses one that comes after an abort or the timeout.
func (s *service) reportVerdict(ctx context.Context, submission grouping.Submission, status lifecycle.Status) error {
	if !status.State.Active() || !status.LaunchDone {
		return nil
	}
	batch, err := s.client.BatchV1().Jobs(s.namespace).Get(ctx, "run-"+submission.ID, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = s.steward.ReportRetryable(ctx, submission, lifecycle.Cause{Reason: "JobMissing", Message: "The run's Job does not exist."})
	}
	outcomes := map[batchv1.JobConditionType]lifecycle.State{batchv1.JobComplete: lifecycle.Succeeded, batchv1.JobFailed: lifecycle.Failed}
	for _, c := range batch.Status.Conditions {
		if outcome, ok := outcomes[c.Type]; ok && c.Status == corev1.ConditionTrue {
			_, err = s.steward.Report(ctx, submission, outcome, lifecycle.Cause{Reason: c.Reason, Message: c.Message})
		}
	}
	return err
}
