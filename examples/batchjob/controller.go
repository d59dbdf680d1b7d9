package main

import (
	"context"
	"errors"
	"math"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
)

const managedBy = "podsteward.dev/batchjob"

// scheme has labels of its own, and the Job controller's for the index.
var scheme = must(grouping.NewScheme(grouping.Layout{
	Project: label("batchjob.podsteward.dev/uid"), Job: label("batchjob.podsteward.dev/job"), Submission: label("batchjob.podsteward.dev/submission"), Member: label(indexKey),
}))

func label(key string) []grouping.Source { return []grouping.Source{grouping.Label(key)} }

// serve runs the Jobs of every namespace until ctx ends.
func serve(ctx context.Context, client kubernetes.Interface, track bool) error {
	var c *controller.Controller[*batchv1.Job]
	c = must(controller.New("batchjob", client, controller.Objects[*batchv1.Job](client.BatchV1().Jobs), func(ctx context.Context, job *batchv1.Job) (podsteward.Spec, error) {
		if ptr.Deref(job.Spec.ManagedBy, "") != managedBy || conditionOf(job, batchv1.JobComplete, batchv1.JobFailed) != nil {
			return podsteward.Spec{}, controller.ErrSkip
		}
		record, err := c.Recorded(ctx, grouping.JobOf(job))
		return specOf(job, record, c.Steward.Cache().Job), err
	}, controller.Options[*batchv1.Job]{
		// Crash loops are left to backoffLimit. A Job's pods stay until it is deleted, and then go as that asks.
		Steward: podsteward.Options{Scheme: scheme, Classifier: must(issues.New(issues.Options{CrashLoopRestarts: math.MaxInt32})), Retention: podsteward.Forever},
		Orphan:  true, NoTracking: !track,
		After: func(ctx context.Context, old *batchv1.Job, result podsteward.Result, err error) error {
			if result.Status.State == "" {
				return err
			}
			job := old.DeepCopy()
			if setStatus(job, result); !equality.Semantic.DeepEqual(job.Status, old.Status) {
				_, failed := client.BatchV1().Jobs(job.Namespace).UpdateStatus(ctx, job, metav1.UpdateOptions{})
				err = errors.Join(err, failed)
			}
			if left, limited := timeLeft(job); limited && left > 0 {
				c.Enqueue(grouping.JobOf(job), left)
			}
			return err
		},
	}))
	return c.Run(ctx)
}
