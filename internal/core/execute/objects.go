package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/podlist"
	"github.com/podsteward/podsteward/internal/kube/teardown"
)

type objectKey struct {
	kind int
	name string
	uid  types.UID
}

func keyOf(obj members.Object) objectKey { return objectKey{obj.Kind, obj.GetName(), obj.GetUID()} }

// listObjects lists the job's objects of the other kinds. A kind that fails holds back no other.
func (s *step) listObjects(ctx context.Context, list *members.List) {
	selector, failed := podlist.Selector(s.config.Scheme, grouping.Submission{Job: s.job})
	if failed == nil {
		_, failed = s.hooks.inTurn(listHook, &s.state.hung, func() (first error) {
			for kind := range s.config.Resources {
				objects, err := s.listKind(ctx, kind, selector)
				list.Objects, first = append(list.Objects, objects...), cmp.Or(first, err)
			}
			return first
		})
	}
	if list.ObjectsListed = failed == nil; failed != nil {
		list.ObjectsFailure = failed.Error()
		s.fail(0, failed, false)
	}
}

func (s *step) listKind(ctx context.Context, kind int, selector labels.Selector) (objects []members.Object, err error) {
	resource, server, namespace := s.config.Resources[kind], s.server, s.job.Namespace
	listed, err := callHook(ctx, s.hooks, func(ctx context.Context) ([]metav1.Object, error) {
		listed, err := resource.List(ctx, namespace, selector)
		return listed, server.UnlessUnserved(ctx, err)
	})
	if err != nil {
		return nil, fmt.Errorf("Options.Resources[%d]: %w", kind, err)
	}
	for _, meta := range listed {
		keys, keyed := s.config.Scheme.Read(meta)
		//safeguard:never sparing the job's record
		isRecord := teardown.IsRecord(s.job, meta)
		spared := isRecord || s.isOwner(meta.GetUID())
		if keyed && keys.Job == s.job && !spared {
			obj := members.Object{Object: meta, Kind: kind, Submission: keys.ID}
			obj.DeleteSent = s.deletedObjects.Has(keyOf(obj))
			objects = append(objects, obj)
		}
	}
	return objects, nil
}

func (s *step) isOwner(uid types.UID) bool {
	return uid != "" && (uid == s.input.Spec.Owner || uid == s.input.Status.Owner)
}

func (s *step) deleteObjects(ctx context.Context, objects []members.Object) {
	if len(objects) == 0 {
		return
	}
	if s.deletedObjects == nil {
		s.deletedObjects = sets.New[objectKey]()
	}
	var failed error
	progressed := false
	errs, _ := s.callEach(ctx, deleteHook, len(objects), func(ctx context.Context, i int) error {
		obj := objects[i]
		resource := s.config.Resources[obj.Kind]
		if err := s.hooks.run(ctx, func(ctx context.Context) error { return resource.Delete(ctx, obj.Object) }); err != nil {
			return fmt.Errorf("Options.Resources[%d]: %w", obj.Kind, err)
		}
		return nil
	})
	for i, err := range errs {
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
		s.fail(members.DeletingObjects, failed, progressed)
	}
}
