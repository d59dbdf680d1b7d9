package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/core/plan"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/parallel"
	"github.com/podsteward/podsteward/podcache"
)

func (s *step) release(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	var patch podPatch
	patch.Metadata.RemoveFinalizers = []string{podstate.TrackingFinalizer}
	return s.patch(ctx, pod, "remove the tracking finalizer", patch)
}

func (s *step) releasePods(ctx context.Context, rows []*members.Row) {
	patched := make([]*corev1.Pod, len(rows))
	_ = s.forEachRow(ctx, rows, members.Releasing, func(ctx context.Context, i int) (err error) {
		patched[i], err = s.release(ctx, rows[i].Pod)
		return err
	}, func(i int) { s.state.table.Patched(rows[i], patched[i], true) })
}

// holdsAPod reports whether our finalizer or gate may be on any of the job's pods.
func (s *step) holdsAPod() bool {
	return s.state.table.Count(members.NotInInformer) > 0 || slices.ContainsFunc(s.cache.Job(s.job), isHeld)
}

func isHeld(entry podcache.Entry) bool {
	return podstate.IsTracked(entry.Pod) || podstate.HasGate(entry.Pod)
}

// releaseOverdue is all that is done for a job whose status cannot be read.
func (s *step) releaseOverdue(ctx context.Context) {
	if s.state.unreadableSince.IsZero() {
		return
	}
	var pods []*corev1.Pod
	for _, entry := range s.cache.Job(s.job) {
		pods = append(pods, entry.Pod)
	}
	pods, wake := plan.Overdue(pods, s.clock.moment(), s.state.unreadableSince)
	s.wake = timestamp.Earliest(s.wake, wake)
	s.budget.begin(s.config.Clock, s.input.Step.Batch)
	errs := forEach(ctx, s, pods, parallel.Options{}, func(ctx context.Context, i int) error {
		_, err := s.release(ctx, pods[i])
		return err
	})
	if err := cmp.Or(errs...); errors.Is(err, errSkipped) {
		s.wake = s.now()
	} else if err != nil {
		klog.FromContext(ctx).Error(err, "Could not release a pod while the status cannot be read", "job", s.job)
	}
}
