package execute

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/podlist"
)

func (s *step) read(ctx context.Context, p *core.Move) {
	switch {
	case p.List:
		s.listJob(ctx, p.ListObjects)
	case p.ListNamespace:
		s.listNamespace(ctx)
	default:
		s.getPods(ctx, p.Get)
	}
}

func (s *step) listJob(ctx context.Context, withObjects bool) {
	list := members.List{At: s.now(), Fresh: true}
	if withObjects {
		s.listObjects(ctx, &list) // first: once the owners are gone, the list of pods is final
	}
	pods, _, err := podlist.Job(ctx, s.pods, s.config.Scheme, s.job)
	if err != nil {
		s.fail(members.Listing, err, false)
		return
	}
	s.state.table.Listed(pods, false, s.now(), list.At.Add(-s.config.Plan.AssumeTTL))
	s.state.notes.List, s.confirmation.listed, s.input.Step.Listed = list, true, true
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
