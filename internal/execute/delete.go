package execute

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/internal/apierr"
	"github.com/podsteward/podsteward/internal/members"
	"github.com/podsteward/podsteward/internal/plan"
)

// removal is what came of asking one pod to go.
type removal struct {
	asked *corev1.Pod
	// released says that the tracking finalizer was taken off, and patched is the reply.
	released bool
	patched  *corev1.Pod
	result   deletion.Result
}

// deletePods sends each pod the delete that it is due, after taking our finalizer off.
func (s *step) deletePods(ctx context.Context, rows []*members.Row) {
	table, removals := s.state.table, make([]removal, len(rows))
	_ = s.forEachRow(ctx, rows, plan.Deleting, func(ctx context.Context, i int) (err error) {
		r := &removals[i]
		if r.asked = rows[i].Pod; table.Has(rows[i], members.ToRelease) {
			r.patched, err = s.release(ctx, r.asked)
			// A release that is refused for good must not keep the pod running.
			if r.released = err == nil; r.released && r.patched == nil || apierr.Of(err).IsTransient() {
				return err
			}
		}
		r.result, err = s.deleter.Request(ctx, []*corev1.Pod{r.asked})
		return err
	}, func(i int) {
		if r := &removals[i]; r.result.Done() {
			table.Absent(rows[i])
		} else {
			table.DeleteSent(rows[i], r.asked, s.now())
		}
	})
	for i, r := range removals {
		if r.released && rows[i].Present() {
			table.Patched(rows[i], r.patched, true)
		}
		for _, name := range r.result.Forced {
			s.result.Forced = append(s.result.Forced, name)
			if count := s.config.Metrics.Forced; count != nil {
				count()
			}
		}
	}
}
