package execute

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/apierr"
	"github.com/podsteward/podsteward/internal/plan"
	"github.com/podsteward/podsteward/internal/podlist"
	"github.com/podsteward/podsteward/internal/teardown"
	"github.com/podsteward/podsteward/parallel"
)

type objectKey struct {
	kind int
	name string
	uid  types.UID
}

func keyOf(obj plan.Object) objectKey { return objectKey{obj.Kind, obj.GetName(), obj.GetUID()} }

// listObjects lists the job's objects of the other kinds. A kind that fails holds back no other.
func (s *step) listObjects(ctx context.Context, list *plan.List) {
	selector, failed := podlist.Selector(s.config.Scheme, grouping.Submission{Job: s.job})
	for kind := 0; kind < len(s.config.Resources) && selector != nil; kind++ {
		listed, err := s.config.Resources[kind].List(ctx, s.job.Namespace, selector)
		if failed = cmp.Or(failed, err); err != nil {
			continue
		}
		for _, meta := range listed {
			keys, keyed := s.config.Scheme.Read(meta)
			if !keyed || keys.Job != s.job || teardown.IsRecord(s.job, meta) || s.isOwner(meta.GetUID()) {
				continue
			}
			obj := plan.Object{Object: meta, Kind: kind, Submission: keys.ID}
			obj.DeleteSent = s.deletedObjects.Has(keyOf(obj))
			list.Objects = append(list.Objects, obj)
		}
	}
	if list.ObjectsListed = failed == nil; failed != nil {
		list.ObjectsFailure = failed.Error()
		s.fail(0, failed, false)
	}
}

func (s *step) isOwner(uid types.UID) bool {
	return s.request.Owner != nil && uid != "" && uid == s.request.Owner.UID
}

func (s *step) deleteObjects(ctx context.Context, objects []plan.Object) {
	if len(objects) == 0 {
		return
	}
	if s.deletedObjects == nil {
		s.deletedObjects = sets.New[objectKey]()
	}
	var failed error
	progressed := false
	for i, err := range forEach(ctx, s, objects, parallel.Options{}, func(ctx context.Context, i int) error {
		return s.config.Resources[objects[i].Kind].Delete(ctx, objects[i].Object)
	}) {
		if err == nil || apierr.IsGone(err) {
			progressed = true
			s.deletedObjects.Insert(keyOf(objects[i]))
		} else if !errors.Is(err, errSkipped) {
			failed = cmp.Or(failed, err)
		}
	}
	listed := s.state.notes.List.Objects
	for i := range listed {
		listed[i].DeleteSent = listed[i].DeleteSent || s.deletedObjects.Has(keyOf(listed[i]))
	}
	if failed != nil {
		s.fail(plan.DeletingObjects, failed, progressed)
	}
}
