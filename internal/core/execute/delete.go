package execute

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// removal is what came of asking one pod to go.
type removal struct {
	asked *corev1.Pod
	// released says that the tracking finalizer was taken off, and patched is the reply.
	released bool
	patched  *corev1.Pod
	// changed says that the pod was left, since it is no longer as it was read.
	changed bool
	result  deletion.Result
}

// deletePods sends each pod the delete that it is due.
func (s *step) deletePods(ctx context.Context, rows []*members.Row) {
	table, removals := s.state.table, make([]removal, len(rows))
	_ = s.forEachRow(ctx, rows, members.Deleting, func(ctx context.Context, i int) error {
		return s.deletePod(ctx, rows[i], &removals[i])
	}, func(i int) {
		switch r := &removals[i]; {
		case r.changed:
			table.Changed(rows[i])
		case r.result.Done():
			table.Absent(rows[i])
		default:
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

// deletePod takes our finalizer off first. A pod that would be kept if it had exited is deleted
// only as it was read: a rate limit can put minutes between the read and the delete.
func (s *step) deletePod(ctx context.Context, row *members.Row, r *removal) (err error) {
	r.asked = row.Pod
	version := row.Pod.ResourceVersion
	onlyAsRead := s.state.table.Has(row, members.KeptIfItExits) && version != ""
	if row.IsTracked() {
		r.patched, err = s.release(ctx, r.asked)
		// A release that is refused for good must not keep the pod running.
		if r.released = err == nil; r.released && r.patched == nil || apierr.Of(err).IsTransient() {
			return err
		}
	}
	if onlyAsRead && r.patched != nil {
		if r.changed = podstate.DecidersExited(r.patched, s.state.table.Containers(row)); r.changed {
			return nil
		}
		version = r.patched.ResourceVersion
	}
	if onlyAsRead {
		ctx = context.WithValue(ctx, versionKey{}, version)
	}
	r.result, err = s.deleter.Request(ctx, []*corev1.Pod{r.asked})
	if r.changed = onlyAsRead && apierr.IsConflict(err); r.changed {
		return nil
	}
	return err
}

type versionKey struct{}

// versionedClient adds the resource version in a delete's context to its preconditions.
type versionedClient struct{ typedcorev1.PodsGetter }

func (c versionedClient) Pods(namespace string) typedcorev1.PodInterface {
	return versionedPods{c.PodsGetter.Pods(namespace)}
}

type versionedPods struct{ typedcorev1.PodInterface }

func (p versionedPods) Delete(ctx context.Context, name string, opts metav1.DeleteOptions) error {
	if version, ok := ctx.Value(versionKey{}).(string); ok && opts.Preconditions != nil {
		opts.Preconditions = &metav1.Preconditions{UID: opts.Preconditions.UID, ResourceVersion: &version}
	}
	return p.PodInterface.Delete(ctx, name, opts)
}
