package execute

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/podlist"
	"github.com/podsteward/podsteward/internal/origin"
)

func (s *step) read(ctx context.Context, p *core.Move) {
	switch {
	case p.List:
		s.listJob(ctx, p.ListObjects)
	case p.ListNamespace:
		s.listNamespace(ctx)
	case p.Unbound:
		s.seekUnbound(ctx, p.Get)
	default:
		s.getPods(ctx, p.Get)
	}
}

func (s *step) listJob(ctx context.Context, withObjects bool) {
	list := members.List{At: s.now(), Fresh: true}
	if s.hasNoPast() {
		list.ObjectsListed = true
		s.state.notes.List = list
		return
	}
	if withObjects {
		s.listObjects(ctx, &list) // first: once the owners are gone, the list of pods is final
	}
	pods, err := s.listPods(ctx, &list)
	if errors.Is(err, errListDeferred) {
		s.input.Step.Stopped, s.wake = s.input.Step.Stopped|members.Listing, s.now().Add(firstListInterval)
		return
	} else if err != nil {
		s.fail(members.Listing, err, false)
		return
	}
	s.state.table.Listed(pods, false, s.now(), list.At.Add(-s.config.Plan.AssumeTTL))
	s.state.notes.List, s.confirmation.listed, s.input.Step.Listed = list, true, true
}

// hasNoPast reports whether a list could show nothing: the job's key has never been used, and the informer agrees.
func (s *step) hasNoPast() bool {
	starts := s.input.Call == members.Sync && s.input.Spec.Adopt == nil && s.input.Spec.PodOrigin != origin.External
	return starts && s.state.record.IsNew && s.state.table.Learned == 0
}

// listPods may answer a job that has no record from an earlier moment, and then sets that in list.
func (s *step) listPods(ctx context.Context, list *members.List) (pods []*corev1.Pod, err error) {
	isFirst := s.input.Status.State == "" && s.input.Call == members.Sync && !s.input.Step.Listed
	if !isFirst || len(s.config.Resources) > 0 {
		pods, _, err = podlist.Job(ctx, s.pods, s.config.Scheme, s.job)
	} else {
		pods, list.At, err = s.firstLists.take(ctx, s.job)
	}
	return pods, err
}

func (s *step) seekUnbound(ctx context.Context, rows []*members.Row) {
	table, landedBy := s.state.table, s.now().Add(-s.config.Plan.AssumeTTL)
	pods, err := podlist.UnboundOthers(ctx, s.pods, s.config.Scheme, s.job, table.Belongs)
	if err != nil {
		s.fail(members.Getting, err, false)
		return
	}
	for _, pod := range pods {
		table.Read(pod, s.now())
	}
	for _, row := range rows {
		if !row.Present() {
			table.ReadAbsent(row, landedBy)
		}
	}
}

func (s *step) listNamespace(ctx context.Context) {
	began := s.now()
	pods, _, err := podlist.Matching(ctx, s.pods, s.job.Namespace, metav1.ListOptions{}, s.state.table.Belongs)
	if err != nil {
		s.fail(members.Listing, err, false)
		return
	}
	s.state.table.Listed(pods, true, s.now(), began.Add(-s.config.Plan.AssumeTTL))
}

// getPods reads pods by name, whatever their labels.
func (s *step) getPods(ctx context.Context, rows []*members.Row) {
	table, landedBy := s.state.table, s.now().Add(-s.config.Plan.AssumeTTL)
	pods := make([]*corev1.Pod, len(rows))
	_ = s.forEachRow(ctx, rows, members.Getting, func(ctx context.Context, i int) error {
		pod, err := s.pods.Pods(s.job.Namespace).Get(ctx, rows[i].Name, metav1.GetOptions{})
		if err == nil {
			pods[i] = pod
		} else if !apierr.IsAbsent(err) {
			return fmt.Errorf("get pod %s: %w", rows[i].Name, err)
		}
		return nil
	}, func(i int) {
		if pods[i] == nil || table.Read(pods[i], s.now()) != rows[i] {
			table.ReadAbsent(rows[i], landedBy)
		}
	})
}
