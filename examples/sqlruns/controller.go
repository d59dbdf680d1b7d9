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
	batchinformers "k8s.io/client-go/informers/batch/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// scheme has MLRun's labels, and one more to tell a run's attempts apart.
var scheme, _ = grouping.NewScheme(grouping.Layout{Project: label("project"), Job: label("uid"), Submission: label("submission")})

func label(key string) []grouping.Source { return []grouping.Source{grouping.Label("mlrun/" + key)} }

type service struct {
	client    kubernetes.Interface
	namespace string
	store     store
	runs      *controller.Controller[row]
}

// row is a run as it is stored.
type row struct {
	run
	job    grouping.Job
	status lifecycle.Status
}

func (s *service) start(ctx context.Context) {
	s.runs = must(controller.New("sqlruns", s.client, controller.Source[row]{Get: s.get, Watch: s.watch}, s.specOf, controller.Options[row]{
		Namespace: s.namespace, Store: s.store, Steward: podsteward.Options{Scheme: scheme, Resources: []deletion.Resource{deletion.Typed(s.client.BatchV1().Jobs)}},
	}))
	check(s.runs.Check(ctx))
	go func() { check(s.runs.Run(ctx)) }()
}

func (s *service) get(ctx context.Context, job grouping.Job) (row, error) {
	r, record, err := s.store.read(ctx, job)
	if errors.Is(err, sql.ErrNoRows) {
		err = controller.ErrSkip
	}
	return row{r, job, record.Status}, err
}

func (s *service) watch(ctx context.Context, changed func(grouping.Job)) error {
	jobs := batchinformers.NewJobInformer(s.client, s.namespace, 0, nil)
	go jobs.RunWithContext(ctx)
	go wait.UntilWithContext(ctx, func(ctx context.Context) { // takes up the runs of a replica that died
		if err := s.store.eachUnended(ctx, s.namespace, changed); err != nil {
			slog.Error("Cannot list the runs", "err", err)
		}
	}, 10*time.Second)
	_, err := jobs.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, obj any) {
		submission, _ := scheme.Read(obj.(*batchv1.Job))
		changed(submission.Job)
	}})
	return err
}

// specOf has no members, so no pod decides the run: the Job replaces those that fail.
func (s *service) specOf(ctx context.Context, r row) (podsteward.Spec, error) {
	if err := s.reportVerdict(ctx, grouping.Submission{Job: r.job, ID: r.status.Submission}, r.status); err != nil {
		slog.Error("Cannot pass on the Job's verdict", "job", r.job, "err", err) // the next poll tries again
	}
	return podsteward.Spec{
		Deadline: time.Duration(r.TimeoutSeconds) * time.Second,
		Launch: func(ctx context.Context, submission grouping.Submission) error {
			batch := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "run-" + submission.ID}, Spec: batchv1.JobSpec{BackoffLimit: &r.Retries}}
			batch.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "base", Image: r.Image, Command: r.Command}}}
			if err := errors.Join(scheme.Stamp(batch, submission, ""), scheme.Stamp(&batch.Spec.Template, submission, "")); err != nil {
				return err
			}
			_, err := s.client.BatchV1().Jobs(s.namespace).Create(ctx, batch, metav1.CreateOptions{})
			return err
		},
	}, nil
}

// reportVerdict passes on the Job's. The Steward refuses one that comes after an abort or the timeout.
func (s *service) reportVerdict(ctx context.Context, submission grouping.Submission, status lifecycle.Status) error {
	if !status.State.Active() || !status.LaunchDone {
		return nil
	}
	batch, err := s.client.BatchV1().Jobs(s.namespace).Get(ctx, "run-"+submission.ID, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = s.runs.Steward.ReportRetryable(ctx, submission, lifecycle.Cause{Reason: "JobMissing", Message: "The run's Job does not exist."})
	}
	outcomes := map[batchv1.JobConditionType]lifecycle.State{batchv1.JobComplete: lifecycle.Succeeded, batchv1.JobFailed: lifecycle.Failed}
	for _, c := range batch.Status.Conditions {
		if outcome, ok := outcomes[c.Type]; ok && c.Status == corev1.ConditionTrue {
			_, err = s.runs.Steward.Report(ctx, submission, outcome, lifecycle.Cause{Reason: c.Reason, Message: c.Message})
		}
	}
	return err
}
