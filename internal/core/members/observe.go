package members

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/origin"
)

// Settled is what reads have shown of pods that the informer had not.
type Settled struct {
	// Gone names those that do not exist.
	Gone []string
	// Found and Missing count the reads of pods that this process created.
	Found, Missing int
}

// TakeSettled returns what has been settled since the last call.
func (t *Table) TakeSettled() Settled {
	settled := t.settled
	t.settled = Settled{}
	return settled
}

// Shown takes in a pod as the informer shows it.
func (t *Table) Shown(pod *corev1.Pod) {
	if r := t.observe(pod, false); r != nil && r.Presence != Gone {
		r.Presence, r.Assumed = Watched, false
	}
}

// Removed takes in the last state of a pod that the informer no longer shows. That is
// also what losing its labels looks like, unless nothing held the pod any more.
func (t *Table) Removed(pod *corev1.Pod) {
	r := t.observe(pod, false)
	if r == nil || r.Presence == Gone {
		return
	}
	// The event for the write that takes the last finalizer off still lists it.
	heldOnlyByUs := r.Released && slices.Equal(pod.Finalizers, []string{podstate.TrackingFinalizer})
	if r.Assumed = false; teardown.AwaitsRemoval(pod) || teardown.GraceWaived(pod) && heldOnlyByUs {
		t.Absent(r)
	} else {
		r.Presence, r.NeedsLiveRead = Unwatched, true
	}
}

// Evict forgets the pod of that name without proof that it is gone, for a caller that makes no reads.
func (t *Table) Evict(name string) {
	if r := t.others[name]; r != nil {
		t.drop(r)
	}
}

// Assume takes in a pod that this process created and the informer has not shown.
func (t *Table) Assume(pod *corev1.Pod, at time.Time) {
	if r := t.observe(pod, false); r != nil && r.Presence == Unwatched && r.ReadAt.IsZero() {
		r.Assumed, r.ReadAt = true, at
	}
}

// Unanswered notes that a create of that name may yet land.
func (t *Table) Unanswered(name string, at time.Time) {
	member, other := t.named(name)
	r := cmp.Or(member, other)
	if r == nil {
		r = t.addOther(name)
	}
	if !r.Present() {
		r.UnansweredAt = at
		t.touch(r)
	}
}

// Read takes in a pod that was read live, and returns its row, or nil if it is not the job's.
func (t *Table) Read(pod *corev1.Pod, now time.Time) *Row {
	r := t.observe(pod, true)
	if r == nil {
		return nil
	}
	if r.Assumed && t.Has(r, ToRead|ToReadByName) {
		t.settled.Found++
	}
	if _, keyed := t.scheme.Read(pod); !keyed {
		r.Presence, r.Assumed = Unwatched, false
	}
	r.NeedsLiveRead, r.Unlisted, r.Verified, r.ReadAt, r.readIn = false, false, true, now, t.reads
	r.readAsRecorded, r.MayHaveSuccessor = r.Recorded.Created, false
	return r
}

// ReadAbsent takes in a live read that found no pod of the row's under its name.
// A create that got no answer is given up if that was before landedBy.
func (t *Table) ReadAbsent(r *Row, landedBy time.Time) {
	if !t.holds(r) {
		return
	}
	if !r.UnansweredAt.IsZero() && !r.UnansweredAt.After(landedBy) {
		r.UnansweredAt, r.Assumed = time.Time{}, true
	}
	if r.Assumed {
		t.settled.Missing++
	}
	r.MayHaveSuccessor = false
	t.Absent(r)
	r.MayHaveSuccessor = r.MayHaveSuccessor && !r.Recorded.Created && t.status.State.Active()
}

// Listed takes in a live list of the job's pods. Only a list of the whole namespace
// proves that the others are gone, except where they are known by their labels alone.
func (t *Table) Listed(pods []*corev1.Pod, wholeNamespace bool, now, landedBy time.Time) {
	t.reads, t.doubted = t.reads+1, false
	slices.SortFunc(pods, CompareAge)
	for _, pod := range pods {
		t.Read(pod, now)
	}
	for _, r := range t.rows {
		switch {
		case r == nil, t.WasJustRead(r), !r.Present() && !t.Has(r, Unread):
		case wholeNamespace || r.Name == "":
			t.ReadAbsent(r, landedBy)
		default:
			r.NeedsLiveRead, r.Unlisted = true, true
			t.touch(r)
		}
	}
}

// Absent notes the API server's word that the row's pod does not exist.
func (t *Table) Absent(r *Row) {
	if !t.holds(r) {
		return
	}
	if r.Presence != Watched && r.UnansweredAt.IsZero() && r.Name != "" {
		t.settled.Gone = append(t.settled.Gone, r.Name)
	}
	r.NeedsLiveRead, r.Unlisted, r.Assumed, r.readIn = false, false, false, t.reads
	t.touch(r)
	switch {
	case r.Member < 0 && r.MayHaveSuccessor:
		r.Pod, r.Presence, r.MayHaveSuccessor, r.NeedsLiveRead = nil, Unknown, false, true
	case r.Member < 0 && r.UnansweredAt.IsZero():
		t.drop(r)
	case r.Known.Created || !t.status.State.Active():
		r.Presence, r.MayHaveSuccessor = Gone, !r.readAsRecorded && r.DeleteSentAt.IsZero()
	default:
		r.Presence = Unknown // another replica may create it yet
	}
}

// WasJustRead reports whether the row was read live since the last [Table.ExpireReads].
func (t *Table) WasJustRead(r *Row) bool { return r.readIn == t.reads }

// ExpireReads notes that time has passed, as in a hook, since the rows were read.
func (t *Table) ExpireReads() { t.reads++ }

// observe files a state of a pod, and returns its row, or nil if it has none.
func (t *Table) observe(pod *corev1.Pod, live bool) *Row {
	member, other := t.named(pod.Name)
	rows := [...]*Row{other, member}
	for _, r := range rows {
		if r.hasPod() && t.isSamePod(r, pod) {
			return t.update(r, pod, live)
		}
	}
	for _, r := range rows {
		if r.hasPod() && !live && isOlder(pod, r.Pod) {
			return nil // an earlier pod of that name
		}
	}
	for _, r := range rows {
		if r.hasPod() && r.Present() {
			t.Absent(r)
		}
	}
	return t.place(pod)
}

func (r *Row) hasPod() bool { return r != nil && r.Pod != nil }

// isSamePod goes by the submission where there are no UIDs, as on a fake clientset.
func (t *Table) isSamePod(r *Row, pod *corev1.Pod) bool {
	return r.Pod.UID == pod.UID && (pod.UID != "" || t.identify(pod).submission == r.Submission)
}

func (t *Table) update(r *Row, pod *corev1.Pod, live bool) *Row {
	t.touch(r)
	if isOlder(pod, r.Pod) {
		r.Pod = podstate.WithHistory(pod, r.Pod) // the informer is behind a read, and has seen more of the order
		return r
	}
	pod = podstate.WithHistory(r.Pod, pod)
	if r.Presence == Gone && pod.UID == "" {
		r.Presence = Unwatched // with no UIDs, as on a fake clientset, it may be another pod
	}
	if r.Member >= 0 {
		//safeguard:never no lift for a late create
		if live && r.Recorded.Lifted && podstate.HasGate(pod) {
			presence := r.Presence
			r.Pod = nil // it was never the member's pod, but a late create
			t.Absent(r)
			return t.move(pod, presence)
		}
		t.fill(r, pod, identity{ofJob: true, own: r.Own, submission: r.Submission})
		return r
	}
	switch id := t.identify(pod); {
	case !id.ofJob && !r.Own && pod.DeletionTimestamp == nil:
		t.drop(r)
		return nil
	case id.ofJob && t.memberFor(pod, id) != nil:
		t.drop(r)
		return t.move(pod, r.Presence)
	case id.ofJob:
		r.Submission, r.Own = id.submission, id.own
	}
	r.Pod = pod
	return r
}

// move files a pod anew. If the informer showed it, it still does, and no event may follow to say so.
func (t *Table) move(pod *corev1.Pod, was Presence) *Row {
	r := t.place(pod)
	if r != nil && was == Watched {
		r.Presence = Watched
	}
	return r
}

// place files a pod that no row has.
func (t *Table) place(pod *corev1.Pod) *Row {
	id := t.identify(pod)
	if !id.ofJob {
		return nil
	}
	t.Learned++
	r := t.rowFor(pod, id)
	r.Presence, r.NeedsLiveRead, r.Unlisted, r.Verified, r.Released = Unwatched, false, false, false, false
	r.ReadAt, r.UnansweredAt, r.TerminatingSince, r.DeleteSentAt = time.Time{}, time.Time{}, time.Time{}, time.Time{}
	r.StopRefusal, r.KeepRefusal = "", ""
	t.fill(r, podstate.WithHistory(nil, pod), id)
	return r
}

func (t *Table) rowFor(pod *corev1.Pod, id identity) *Row {
	r := t.memberFor(pod, id)
	if r == nil {
		if r = t.others[pod.Name]; r == nil {
			r = t.addOther(pod.Name)
		}
	} else if t.status.PodOrigin != origin.Created {
		if t.launched == nil {
			t.launched = map[string]*Row{}
		}
		if unanswered := t.others[pod.Name]; unanswered != nil && !unanswered.Present() {
			t.drop(unanswered) // the launch's create has landed
		}
		if r.Pod != nil {
			t.vacate(r)
		}
		r.Name, t.launched[pod.Name] = pod.Name, r
	}
	return r
}

func (t *Table) fill(r *Row, pod *corev1.Pod, id identity) {
	r.Pod, r.Submission, r.Own = pod, id.submission, id.own
	if r.Member >= 0 {
		r.Known.Created, r.HeldBack = true, false
		_, annotated := pod.Annotations[podstate.GateLiftedAnnotation]
		lifted := annotated && t.status.PodOrigin == origin.Created && !podstate.HasGate(pod)
		r.Known.Lifted = r.Known.Lifted || lifted
	}
	t.touch(r)
}

// memberFor returns the member whose pod this is, or nil.
func (t *Table) memberFor(pod *corev1.Pod, id identity) *Row {
	if id.submission != t.Submission.ID && t.status.PodOrigin != origin.External {
		return nil
	}
	if t.status.PodOrigin == origin.Created {
		r, _ := t.named(pod.Name)
		if r == nil || !id.own {
			return nil
		}
		//safeguard:never no lift for a late create
		if podstate.HasGate(pod) && r.hasHadItsPod() {
			return nil
		}
		return r
	}
	if i := t.policy.IndexOf(t.scheme, pod, int(t.status.Members)); i >= 0 && (t.rows[i].Presence == Unknown || t.yields(t.rows[i], pod)) {
		return t.rows[i]
	}
	return nil
}

// isOlder reports whether a is known to be an earlier write than b.
func isOlder(a, b *corev1.Pod) bool {
	if a.ResourceVersion == "" || b.ResourceVersion == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return err == nil && order < 0
}

// CompareAge puts older pods first, so that every process takes the same one for a member's own.
func CompareAge(a, b *corev1.Pod) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func oldestFirst(rows []*Row) []*Row {
	rows = slices.DeleteFunc(rows, func(r *Row) bool { return r == nil || !r.Present() && r.UnansweredAt.IsZero() })
	none := &corev1.Pod{}
	slices.SortFunc(rows, func(a, b *Row) int { return CompareAge(cmp.Or(a.Pod, none), cmp.Or(b.Pod, none)) })
	return rows
}
