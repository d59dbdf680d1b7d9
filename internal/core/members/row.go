package members

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// Presence says whether a row has a pod, and how that is known.
type Presence uint8

// The presences.
const (
	Unknown   Presence = iota // no pod has been seen
	Watched                   // the informer shows it
	Unwatched                 // a reply showed it, and the informer does not
	Gone                      // the API server no longer has it, or has none of that name
)

// Progress is how far a member has come.
type Progress struct{ Created, Finished, Lifted, Failed bool }

// Row is one member, or one other pod of the job. Only the Table writes to it.
type Row struct {
	// Name is the pod's. It is empty for a launched member whose pod has not been seen.
	Name string
	// Member is the index, or -1 for a pod that is no member's present one.
	Member int
	// Group is nil for a pod that is of none.
	Group *Group
	// Replaced is the member's record of replacements.
	Replaced replacements.Entry
	// Known is what this process knows, which may be ahead of what is Recorded.
	Known, Recorded Progress
	// Follower says that the member does not decide the result.
	Follower bool
	// HeldBack says that the spec does not want the member's pod yet.
	HeldBack bool

	// Pod is the latest known state, which a member keeps once the pod is Gone.
	Pod      *corev1.Pod
	Presence Presence
	// Exited says that the pod's deciding containers have exited for good. A proxy may run on in it.
	Exited bool
	// Submission is the ID that the pod carries, and Own says that a Steward created it.
	Submission string
	Own        bool
	// NeedsLiveRead says that only a read can tell whether the pod exists, and Unlisted
	// that a list by labels has not.
	NeedsLiveRead, Unlisted bool
	// Assumed says that the informer has never shown a pod that this process created.
	Assumed bool
	// Verified says that the pod was read live while the status had no use for it.
	Verified bool
	// MayHaveSuccessor says that the pod may have gone before it was recorded, and so been created
	// again. Only a read by name then shows that the name is free.
	MayHaveSuccessor bool
	// Released says that this process took the tracking finalizer off.
	Released bool
	// StopRefusal and KeepRefusal say why a patch to stop the pod, or to have it outlive its owner, was turned down.
	StopRefusal, KeepRefusal string
	// ReadAt is when a reply last showed the pod, and UnwatchedSince since when only replies have.
	ReadAt, UnwatchedSince time.Time
	// UnansweredAt is when a create of this name last got no answer, if it may yet land.
	UnansweredAt time.Time
	// TerminatingSince is when this process first saw the pod terminating.
	TerminatingSince time.Time
	// DeleteSentAt is when the last delete was sent. DeleteWasSecond says that the
	// pod was already terminating.
	DeleteSentAt    time.Time
	DeleteWasSecond bool

	// Issue is the pod's, in the light of its peers'.
	Issue issues.Issue
	// Due says that the issue calls for a retry or a failure, and Response what the spec makes of that.
	Due      bool
	Response Response
	// Replaceable says that the issue is the root cause in a slice, or calls for a new pod that the member can afford.
	Replaceable bool
	// Tolerated is the issue with which the member finished, if it had one.
	Tolerated *issues.Issue
	// Hooks is nil until the pod has an issue.
	Hooks *HookLog

	// readAsRecorded says that a reply showed a pod after the status had the member as created.
	readAsRecorded bool

	// slot is the member whose pod this is or was, and formers are a member's other pods.
	slot    *Row
	formers []*Row
	ended   bool

	id      int
	readIn  int
	dirty   bool
	blocker teardown.Blocker
	// judgeAt is when the issue changes by time alone, and reviewAt when anything does.
	judgeAt, reviewAt time.Time
	queued            int // 1 more than the row's place in the queue of deadlines
}

// HookLog is what the hooks have had of a pod's present issue.
type HookLog struct {
	Events   []corev1.Event
	EventsAt time.Time
	// ExitSeenAt is when the pod was found to have ended, if the kubelet may have killed it silently.
	// Its exit is believed once ExitEventsRead.
	ExitSeenAt     time.Time
	ExitEventsRead bool
	// DueSince is when the issue came to call for a retry or a failure.
	DueSince time.Time

	Announced, Saved issues.Issue
	// SavedUID tells the pod whose evidence was saved from a late one of its name.
	SavedUID types.UID
	// Offered is the last recovery attempt in which the pod was offered.
	Offered int32
}

// Present reports whether the pod exists, as far as is known.
func (r *Row) Present() bool { return r.Presence == Watched || r.Presence == Unwatched }

// Terminating reports whether the pod exists and is being deleted.
func (r *Row) Terminating() bool { return r.Present() && r.Pod.DeletionTimestamp != nil }

// HasEnded reports whether the pod is of a member whose slice or group is recorded as ended.
func (r *Row) HasEnded() bool { return r.slot != nil && r.slot.ended }

// HasFailed reports whether that slice has failed.
func (r *Row) HasFailed() bool { return r.HasEnded() && r.slot.Recorded.Failed }

// IsSettled reports whether the status needs nothing more of the pod.
func (r *Row) IsSettled() bool { return r.Recorded.Finished || r.HasEnded() }

// Spent returns the retries of the member's slice, or of its own replacements.
func (r *Row) Spent() lifecycle.Retries {
	return lifecycle.Retries{User: r.Replaced.User, Infrastructure: r.Replaced.Infrastructure}
}

// IsReplaced reports whether the member's pod follows one that had a fault. In a group, an epoch has other causes too.
func (r *Row) IsReplaced() bool {
	return r.Replaced.Epoch > 0 && (r.Group.Name == "" || r.Replaced.Kind != "")
}

// Describe names a member in a message.
func (r *Row) Describe() string {
	if r.Group.Name != "" {
		return fmt.Sprintf("member %d of group %s", r.Member-r.Group.First, r.Group.Name)
	}
	return fmt.Sprint("member ", r.Member)
}

// Formers returns a member's pods other than its present one, while those may exist.
func (r *Row) Formers() []*Row { return r.formers }

// IsTracked reports whether the tracking finalizer has yet to come off the row's pod.
func (r *Row) IsTracked() bool { return r.Present() && !r.Released && podstate.IsTracked(r.Pod) }

// Alive reports whether the pod could still recover, or be inspected.
func (r *Row) Alive() bool { return r.Present() && !r.Terminating() && !r.Exited }

// HasResult reports whether the pod has exited, and is still there to be kept.
func (r *Row) HasResult() bool { return r.Present() && r.Exited && !r.Terminating() }

// IsShownFinished reports whether the informer shows the pod in its final phase, and not going.
func (r *Row) IsShownFinished() bool {
	shown := r.Presence == Watched && !r.NeedsLiveRead
	return shown && !r.Terminating() && podstate.Finished(r.Pod)
}

// WasSeenToGo reports whether the pod that the status has for the member is known to be gone, with none after it.
func (r *Row) WasSeenToGo() bool {
	return r.Presence == Gone && r.Pod != nil && r.Recorded.Created && !r.MayHaveSuccessor
}

// LacksEvidence reports whether the evidence hook has yet to have a pod whose issue is due.
// The action is left out: a plain exit's is to wait for as long as its peers may explain it.
func (r *Row) LacksEvidence() bool {
	return r.Pod != nil && (r.Hooks.SavedUID != r.Pod.UID || r.Hooks.Saved.Kind != r.Issue.Kind)
}

// PassedOver reports whether the member has ended with an issue that is not acted on, and has yet to be announced.
func (r *Row) PassedOver() bool { return r.Response == Ignore && !r.Known.Finished && r.podIsOver() }

func (r *Row) podIsOver() bool { return r.Presence == Gone || r.Present() && r.Exited }

// inherit takes over how a former row knew of the same pod.
func (r *Row) inherit(old *Row) {
	r.Presence, r.NeedsLiveRead, r.Unlisted, r.Assumed, r.Released = old.Presence, old.NeedsLiveRead, old.Unlisted, old.Assumed, old.Released
	r.ReadAt, r.TerminatingSince, r.DeleteSentAt, r.DeleteWasSecond = old.ReadAt, old.TerminatingSince, old.DeleteSentAt, old.DeleteWasSecond
}

// hasHadItsPod reports whether another pod under the member's name must come from a late create.
// Until the member has a pod in its row, that may be its own, as a stale informer shows it.
func (r *Row) hasHadItsPod() bool {
	isAccountedFor := r.Pod != nil || r.Presence == Gone
	return r.readAsRecorded || r.Known.Lifted && isAccountedFor
}

// Events returns the pod's events, if any were fetched.
func (r *Row) Events() []corev1.Event {
	if r.Hooks == nil {
		return nil
	}
	return r.Hooks.Events
}

// AwaitsExitEvents reports whether the pod's exit is not to be believed before its events are read.
func (r *Row) AwaitsExitEvents() bool {
	return r.Hooks != nil && !r.Hooks.ExitSeenAt.IsZero() && !r.Hooks.ExitEventsRead
}

func (r *Row) hookLog() *HookLog {
	if r.Hooks == nil {
		r.Hooks = &HookLog{}
	}
	return r.Hooks
}

// IsProblem reports whether an issue is more than a pod on its way.
func IsProblem(issue issues.Issue) bool {
	return issue.Kind != "" && issue.Kind != issues.KindStarting
}

// IsDue reports whether an issue calls for a retry or a failure now.
func IsDue(issue issues.Issue) bool {
	return issue.Action == issues.ActionRetry || issue.Action == issues.ActionFail
}

// SameIssue ignores the message, which alternates while an image is retried.
func SameIssue(a, b issues.Issue) bool { return a.Kind == b.Kind && a.Action == b.Action }

// IsPlainExit reports whether an issue is a program's own exit, of which no rule says more.
func IsPlainExit(issue issues.Issue) bool { return issue.Kind == issues.KindFailed && issue.Rule == "" }
