package podsteward

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/podlist"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/parallel"
)

// object is one of Options.Resources' objects.
type object struct {
	metav1.Object
	kind deletion.Resource
}

// listResources returns the job's other objects that the status condemns.
func (st *step) listResources(ctx context.Context) ([]object, error) {
	if len(st.opts.Resources) == 0 {
		return nil, nil
	}
	selector, err := podlist.Selector(st.opts.Scheme, grouping.Submission{Job: st.job})
	if err != nil {
		return nil, err
	}
	// Finished pods are kept, and a PersistentVolumeClaim does not go before them.
	outcome := st.status.State.Outcome()
	askingIsEnough := !st.finalizing && (outcome == lifecycle.Succeeded || outcome == lifecycle.Failed)
	var objects []object
	for _, kind := range st.opts.Resources {
		listed, err := kind.List(ctx, st.job.Namespace, selector)
		if err != nil {
			return nil, err
		}
		for _, obj := range listed {
			submission, ok := st.opts.Scheme.Read(obj)
			if !ok || submission.Job != st.job || !st.condemns(submission.ID) {
				continue
			}
			if !askingIsEnough || obj.GetDeletionTimestamp() == nil {
				objects = append(objects, object{obj, kind})
			}
		}
	}
	return objects, nil
}

func (st *step) deleteResources(ctx context.Context, objects []object) error {
	var due []object
	for _, obj := range objects {
		if obj.GetDeletionTimestamp() == nil && len(due) < maxBatch {
			due = append(due, obj)
		}
	}
	return parallel.ForEach(ctx, due, parallel.Options{Limit: st.opts.Parallelism}, func(ctx context.Context, obj object) error {
		return obj.kind.Delete(ctx, obj.Object)
	})
}
