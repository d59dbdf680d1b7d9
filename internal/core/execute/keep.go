package execute

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// This file makes the patches that keep a finished pod's log. Jobs go on if they are refused.

// stopPods gives each pod an active deadline that has passed. The kubelet then stops its containers, and keeps their logs.
func (s *step) stopPods(ctx context.Context, rows []*members.Row) {
	table := s.state.table
	s.patchIfAllowed(ctx, rows, members.StoppingInPlace, "stop it", table.StopRefused, func(row *members.Row) (patch podPatch) {
		named := table.Containers(row)
		deciding := podstate.ContainerNames(row.Pod, func(name string, init bool) bool { return podstate.Decides(row.Pod, named, name, init) })
		patch.Spec.ActiveDeadlineSeconds, patch.Metadata.Annotations = 1, map[string]string{podstate.StoppedAnnotation: deciding}
		if podstate.InKueueGroup(row.Pod) {
			patch.Metadata.Annotations[podstate.KueueRetriableAnnotation] = "false"
		}
		return patch
	})
}

// keepPods gives each pod an owner that outlasts the teardown: the job's, or else the pod itself.
func (s *step) keepPods(ctx context.Context, rows []*members.Row) {
	s.patchIfAllowed(ctx, rows, members.Keeping, "keep it when its owner goes", s.state.table.KeepRefused, func(row *members.Row) (patch podPatch) {
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: row.Name, UID: row.Pod.UID}
		if job := s.request.Owner; job != nil && job.UID != "" {
			owner = metav1.OwnerReference{APIVersion: job.APIVersion, Kind: job.Kind, Name: job.Name, UID: job.UID}
		}
		patch.Metadata.OwnerReferences = []metav1.OwnerReference{owner}
		return patch
	})
}

// patchIfAllowed sends each row its patch, and tells refused of one that is turned down or has no effect.
func (s *step) patchIfAllowed(ctx context.Context, rows []*members.Row, work members.Work, what string, refused func(*members.Row, string), build func(*members.Row) podPatch) {
	patches, patched, refusals := make([]podPatch, len(rows)), make([]*corev1.Pod, len(rows)), make([]error, len(rows))
	for i, row := range rows {
		patches[i] = build(row)
	}
	_ = s.forEachRow(ctx, rows, work, func(ctx context.Context, i int) error {
		_, err := s.rights.use(ctx, patchPods, s.job.Namespace, func() (err error) {
			patched[i], err = s.patch(ctx, rows[i].Pod, what, patches[i])
			return err
		})
		if apierr.Of(err).IsTransient() || apierrors.IsUnauthorized(err) {
			return err
		}
		refusals[i] = err
		return nil
	}, func(i int) {
		if refusals[i] != nil {
			refused(rows[i], refusals[i].Error())
			return
		}
		if patched[i] != nil && !patches[i].shows(patched[i]) {
			refused(rows[i], "a webhook undid the patch to "+what)
		}
		s.state.table.Patched(rows[i], patched[i], false)
	})
}
