package podsteward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/lifecycle"
)

// tearDown is the round of a job whose fate is decided. Once nothing condemned
// is left, it writes the outcome or opens the next submission.
func (st *step) tearDown(ctx context.Context) error {
	state := st.status.State
	if state == lifecycle.Restarting && st.spec.Revision > st.status.Revision {
		// Record the revision now, so that a replica with an older spec opens nothing.
		if err := st.restartFree(ctx, "", ""); err != nil {
			return err
		}
	}
	left, err := st.sweep(ctx, st.cached())
	switch {
	case err != nil:
		return st.fail(ctx, err)
	case left != "":
		return st.block(ctx, left)
	case state.Terminal(), state == "":
		if st.blockChanges("") {
			err = st.apply(ctx, lifecycle.Block{Submission: st.status.Submission, State: state})
		}
		st.result.Finalized, st.wake = err == nil, time.Time{}
		return err
	case state != lifecycle.Restarting:
		return st.apply(ctx, lifecycle.Report{Submission: st.status.Submission, State: state.Outcome()})
	case !st.spec.Suspend && st.now().Before(st.latest.Status.NotBefore.Time):
		st.wakeAt(st.latest.Status.NotBefore.Time)
		return st.block(ctx, "")
	default:
		return st.open(ctx)
	}
}

// namespaceClosed reports whether a create failed because its namespace is being
// deleted or has gone. No job can start there, so none needs a record to stop it.
func namespaceClosed(err error) bool {
	var status apierrors.APIStatus
	if apierrors.IsNotFound(err) && errors.As(err, &status) {
		details := status.Status().Details
		return details != nil && details.Kind == "namespaces"
	}
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// tidy deletes strays, and pods whose retention has ended, if the cache shows any.
func (st *step) tidy(ctx context.Context, cached look) error {
	if st.deleter.Inspect(st.condemned(cached.pods)).Done() {
		return nil
	}
	st.tidying = true
	if _, err := st.sweep(ctx, cached); err != nil {
		return fmt.Errorf("job %s: %w", st.job, err)
	}
	return nil
}

// sweep deletes what the status condemns. It returns what remains, in words, or
// "" once live reads have shown that nothing does.
func (st *step) sweep(ctx context.Context, cached look) (left string, err error) {
	if len(st.memory.backlog) > 0 {
		st.wakeAt(st.now())
		if _, err := st.request(ctx, st.memory.backlog); err != nil {
			return "", err
		}
		return st.describe(st.deleter.Inspect(st.condemned(cached.pods)), "Deleting pods."), nil
	}
	// While the cache shows pods on their way out, a list would add nothing.
	if next := st.memory.listed.Add(recheck); st.now().Before(next) {
		if waiting := st.deleter.Inspect(st.condemned(cached.pods)); !waiting.Done() && !slices.ContainsFunc(waiting.Remaining, cached.needsCall) {
			st.wakeAt(next)
			st.wakeAt(st.now().Add(waiting.RequeueAfter))
			return st.describe(waiting, ""), nil
		}
	}
	return st.sweepLive(ctx, cached.unanswered)
}

// needsCall reports whether a cached pod is due a delete that was not sent yet, or force.
func (l look) needsCall(b deletion.Blocker) bool {
	return b.Due && (b.Pod.DeletionTimestamp != nil || !l.asked[b.Pod])
}

func (st *step) sweepLive(ctx context.Context, unanswered int) (left string, err error) {
	// Owners are listed first: once they are gone, the list of pods is final.
	objects, err := st.listResources(ctx)
	if err != nil {
		return "", err
	}
	pods, err := st.list(ctx)
	if err != nil {
		return "", err
	}
	pods, unconfirmed, readErr := st.confirmByName(ctx, pods) // a failed read holds back no delete
	condemned := st.condemned(pods)
	if len(condemned) > 0 || len(objects) > 0 || st.finalizing {
		if err := st.fence(ctx); err != nil {
			return "", err
		}
	}
	resourceErr := st.deleteResources(ctx, objects)
	result, err := st.request(ctx, condemned)
	if err := errors.Join(resourceErr, err, readErr); err != nil {
		return "", err
	}
	st.memory.listed = st.now()

	switch {
	case unconfirmed > 0:
		st.wakeAt(st.now())
		left = "Confirming that the pods are gone."
	case len(objects) > 0:
		// No informer covers them, so look again: soon at first, then less often.
		st.wakeAt(st.now().Add(min(max(st.opts.Clock.Since(st.status.Since.Time)/8, 50*time.Millisecond), recheck)))
		left = fmt.Sprintf("Waiting for %d other resources to go, %s among them.", len(objects), objects[0].GetName())
	case unanswered > 0 && !st.status.State.Active():
		left = fmt.Sprintf("Waiting to learn whether %d unanswered creates landed.", unanswered)
	case slices.ContainsFunc(pods, st.holds):
		st.wakeAt(st.status.NotBefore.Time)
		left = fmt.Sprintf("Pod %s is held for inspection until %s.", st.status.Pod, st.status.NotBefore.UTC().Format(time.RFC3339))
	}
	return st.describe(result, left), nil
}

// describe words an unfinished result, or else returns otherwise.
func (st *step) describe(result deletion.Result, otherwise string) string {
	if result.Done() {
		return otherwise
	}
	if st.status.State == lifecycle.Restarting || st.status.State == lifecycle.Aborting {
		result.Total = max(result.Total, st.status.Created.Len())
	}
	return result.String()
}

// request sends the first maxBatch deletes that are due, and keeps the rest for
// the next steps, which saves listing a large job again for each batch.
func (st *step) request(ctx context.Context, condemned []*corev1.Pod) (deletion.Result, error) {
	var now, later []*corev1.Pod
	waiting, due := st.deleter.Inspect(condemned), 0
	for _, b := range waiting.Remaining {
		if b.Due {
			due++
		}
		if b.Due && due > maxBatch {
			later = append(later, b.Pod)
		} else {
			now = append(now, b.Pod)
		}
	}
	st.memory.backlog = later
	result, err := st.deleter.Request(ctx, now)
	for _, name := range result.Forced {
		st.result.Forced = append(st.result.Forced, name)
		if count := st.opts.Metrics.Forced; count != nil {
			count()
		}
	}
	if len(later) > 0 {
		st.wakeAt(st.now())
		return waiting, err
	}
	if !result.Done() {
		st.wakeAt(st.now().Add(result.RequeueAfter))
	}
	return result, err
}

// confirmByName adds to a list the members' pods that have lost their labels,
// and returns how many members are still to be read.
func (st *step) confirmByName(ctx context.Context, listed []*corev1.Pod) ([]*corev1.Pod, int, error) {
	members := st.unconfirmed(listed)
	found, err := st.readByName(ctx, members)
	unread := 0
	for _, member := range members {
		if pod := found[member]; pod != nil {
			listed = append(listed, pod)
		} else if !st.memory.absent.Has(member) {
			unread++
		}
	}
	return listed, unread, err
}

// unconfirmed returns the members that may have a pod which the list missed.
func (st *step) unconfirmed(listed []*corev1.Pod) []int {
	if state := st.status.State; state.Active() || state == lifecycle.Suspended || state.Terminal() && !st.finalizing {
		return nil // no outcome and no submission waits for this sweep
	}
	var seen memberset.Set
	for _, pod := range listed {
		if member, ok := st.roster.member(st.opts.Scheme, pod); ok {
			seen.Add(member)
		}
	}
	// Creates go to the first maxBatch unrecorded members, and no further.
	var members []int
	for member := range min(st.roster.size, st.status.Created.Len()+maxBatch) {
		if !seen.Has(member) && !st.memory.absent.Has(member) {
			members = append(members, member)
		}
	}
	return members
}
