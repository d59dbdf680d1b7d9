package members

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// This file takes in what the executor did for a row.

// Patched takes in the reply to a patch of the row's pod, which is nil if that is gone.
func (t *Table) Patched(r *Row, pod *corev1.Pod, released bool) {
	if pod == nil {
		t.Absent(r)
	} else if t.holds(r) {
		r.Released, r.readAsRecorded = r.Released || released, r.Recorded.Created
		t.update(r, pod, false)
	}
}

// DeleteSent notes that the row's pod was asked to go, as it was in asked.
func (t *Table) DeleteSent(r *Row, asked *corev1.Pod, now time.Time) {
	r.DeleteSentAt, r.DeleteWasSecond = now, asked.DeletionTimestamp != nil
	r.Verified = false // an informer that is behind is no reason to ask again
	t.touch(r)
}

// Changed notes that the row's pod is no longer as it was read.
func (t *Table) Changed(r *Row) {
	r.Verified = false
	t.touch(r)
}

// StopRefused notes why the row's pod could not be stopped in place.
func (t *Table) StopRefused(r *Row, why string) {
	r.StopRefusal = why
	t.touch(r)
}

// KeepRefused notes why the row's pod could not be made to outlive its owner.
func (t *Table) KeepRefused(r *Row, why string) {
	r.KeepRefusal = why
	t.touch(r)
}

// NameTaken notes that a stranger holds the row's name, so no earlier create of it landed.
func (t *Table) NameTaken(r *Row) {
	r.UnansweredAt = time.Time{}
	t.touch(r)
}

// HoldBack notes that the spec does not want the member's pod yet.
func (t *Table) HoldBack(r *Row) {
	r.HeldBack = true
	t.touch(r)
}

// AskAgain has the spec asked again for the members that it held back.
func (t *Table) AskAgain() {
	for _, r := range t.All(HeldBack) {
		r.HeldBack = false
		t.touch(r)
	}
}

// EditHooks changes what the hooks have had of the row's issue.
func (t *Table) EditHooks(r *Row, edit func(*HookLog)) {
	edit(r.hookLog())
	t.touch(r)
}
