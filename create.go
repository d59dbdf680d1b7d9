package podsteward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// batch is how one round of creates went. The members that it created are in
// the job's notes.
type batch struct {
	// refused is set for a refusal that may last, and so runs against the deadline.
	refused bool
	// fatal fails the job.
	fatal *lifecycle.Cause
	// blocked goes into the status, and err to the caller.
	blocked string
	err     error
}

// create creates pods for the first maxBatch members that the status lacks.
func (st *step) create(ctx context.Context, c *census) batch {
	var wanted []int
	unrecorded := 0
	for member := range st.roster.size {
		if c.created.Has(member) {
			continue
		}
		if unrecorded++; unrecorded <= maxBatch && !st.memory.created.Has(member) {
			wanted = append(wanted, member)
		}
	}
	if len(wanted) > 0 && st.now().Before(st.memory.createAfter) {
		st.wakeAt(st.memory.createAfter)
		return batch{blocked: st.memory.refusal}
	}
	b := st.send(ctx, wanted)
	if b.blocked == "" && unrecorded > maxBatch {
		st.wakeAt(st.now())
	}
	return b
}

func (st *step) send(ctx context.Context, members []int) batch {
	if len(members) == 0 {
		return batch{}
	}
	pods := make([]*corev1.Pod, len(members))
	for n, member := range members {
		var err error
		if pods[n], err = st.build(ctx, member); err != nil {
			err = fmt.Errorf("build the pod of member %d: %w", member, err)
			if errors.Is(err, ErrInvalid) {
				return batch{fatal: invalidPod(err)}
			}
			return batch{blocked: err.Error(), err: err}
		}
	}
	if prepare := st.spec.Prepare; prepare != nil {
		if err := prepare(ctx, st.roster.submission); err != nil {
			err = fmt.Errorf("prepare the submission: %w", err)
			return batch{blocked: err.Error(), err: err}
		}
	}
	creations, err := st.cache.Create(ctx, pods)
	if err != nil {
		return batch{blocked: err.Error(), err: err}
	}
	defer st.cached() // for the wake-up at which pods that never show are read

	var b batch
	progressed := false
	for n, creation := range creations {
		switch err := creation.Err; {
		case st.heldByOurs(creation):
			st.wakeAt(st.now()) // the informer will never report this pod
			fallthrough
		case creation.Outcome == podcache.Created:
			st.memory.created.Add(members[n])
			progressed = true
		case creation.Outcome == podcache.NotAttempted:
			if b.blocked == "" {
				st.wakeAt(st.now())
			}
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err):
			b.fatal = invalidPod(err)
		case apierrors.IsForbidden(err), apierrors.IsNotFound(err), errors.Is(err, podcache.ErrNameTaken):
			b.refused, b.blocked = true, err.Error()
			if lacksRight(err) {
				b.err = err
			}
		case !b.refused:
			b.blocked, b.err = err.Error(), err
		}
	}
	if b.refused && b.fatal == nil {
		b.fatal = st.backOff(b.blocked, progressed)
	}
	return b
}

func invalidPod(err error) *lifecycle.Cause {
	return &lifecycle.Cause{Reason: "InvalidPod", Message: err.Error()}
}

// heldByOurs recognises a member's own pod that has lost its labels.
func (st *step) heldByOurs(creation podcache.Creation) bool {
	if !errors.Is(creation.Err, podcache.ErrNameTaken) || creation.Pod == nil {
		return false
	}
	_, ours := st.roster.member(st.opts.Scheme, creation.Pod)
	return ours
}

// lacksRight tells an RBAC denial, which is the controller's problem too, from
// quota and admission, which share its status code.
func lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot create resource")
}

// backOff schedules the next try after a refusal, or gives up at the deadline.
// Waiting as long again as the refusal has lasted doubles the wait with no counter.
func (st *step) backOff(refusal string, progressed bool) *lifecycle.Cause {
	now, since := st.now(), st.latest.Status.CreateRefusedSince.Time
	if progressed || since.IsZero() {
		since = now
	}
	left := since.Add(st.opts.CreateDeadline).Sub(now)
	if left <= 0 {
		return &lifecycle.Cause{Reason: "CreateRefused", Message: fmt.Sprintf("Refused for %v: %s", st.opts.CreateDeadline, refusal)}
	}
	st.memory.refusal = refusal
	st.memory.createAfter = now.Add(min(max(now.Sub(since), time.Second), recheck, left))
	st.wakeAt(st.memory.createAfter)
	return nil
}

func (st *step) build(ctx context.Context, member int) (*corev1.Pod, error) {
	template, err := st.spec.Pod(ctx, st.member(member))
	if err != nil {
		return nil, err
	}
	if template == nil {
		return nil, fmt.Errorf("%w: Spec.Pod returned no pod", ErrInvalid)
	}
	template = template.DeepCopy()
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: st.roster.podName(member), Namespace: template.Namespace, Finalizers: template.Finalizers,
		Labels: template.Labels, Annotations: template.Annotations, OwnerReferences: template.OwnerReferences,
	}}
	if err := st.opts.Scheme.Stamp(pod, st.roster.submission, strconv.Itoa(member)); err != nil {
		return nil, err
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, submissionAnnotation, st.status.Submission)
	if owner := st.spec.Owner; owner != nil {
		same := func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID && ref.Name == owner.Name }
		pod.OwnerReferences = append(slices.DeleteFunc(pod.OwnerReferences, same), *owner.DeepCopy())
	}
	if pod.Spec.RestartPolicy == "" {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever // the server's default never finishes
	}
	return pod, nil
}
