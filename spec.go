package podsteward

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/execute"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// ErrNotYet holds back one member alone, for startup order, when Spec.Pod returns it.
// Spec.Pod is asked again at later calls of Sync.
var ErrNotYet = execute.ErrNotYet

// ErrNothingToAdopt is returned by Sync for a Pending or Running Spec.Adopt, if a live
// list shows that the job has no pod at all. Sync again without Adopt to start the job
// afresh, or with an ended State to record how it ended. It wraps ErrInvalid.
var ErrNothingToAdopt = decide.ErrNothingToAdopt

// ErrPodsExist is returned by Sync for a job that has no record, but has a pod that other
// code created or that has not finished. Nothing was written or deleted. Set Spec.Adopt to
// take the pods over, or abort the job to delete them.
var ErrPodsExist = decide.ErrPodsExist

// Spec says what a job should run. Give the same one to every Sync of a revision.
// Its pods come from Groups, or from Members with one of Pod, Launch and External.
type Spec struct {
	// Err says that the caller could not work out the spec. Sync shows it in the status and returns it,
	// as for any spec that cannot be followed: pods run on, and none is created or retried. Finished
	// ones stay, unless Retention is set.
	Err error

	// Groups are the job's roles, arrays and slices, up to 128. With them, leave Members and Deciders unset.
	Groups []Group
	// Members is the number of pods that are judged, up to lifecycle.MaxMembers. To
	// change it, or what Pod returns, raise Revision. It may be 0 with Launch or
	// External; then only Steward.Report and Steward.ReportRetryable decide the job.
	Members int
	// Pod returns a member's pod, which the Steward creates, in place of a group's Template. It may return one shared
	// template: the Steward copies it, sets the name, the namespace, the identity
	// labels and the owner, and makes an unset restartPolicy Never.
	//
	// An error that wraps ErrInvalid fails the job with the reason InvalidPod, as
	// does a pod that is nil or in another namespace. ErrNotYet holds the member
	// back. Any other error shows in the status and is returned by Sync, for as
	// long as it lasts: only Deadline ends that wait. A call that panics, or outlasts
	// Hooks.Timeout, counts as such an error.
	Pod func(context.Context, Member) (*corev1.Pod, error)
	// Prepare, if set, creates what a submission's pods need, such as a Service;
	// see Options.Resources for its removal. It is called before each batch of
	// pods, or before the launch, so it must be idempotent. Its errors count as Pod's,
	// but ErrNotYet is an error like any other.
	Prepare func(context.Context, grouping.Submission) error
	// Owner, if set, is added to the owner references of each pod from Pod, and of each
	// finished pod that is to outlive a launched owner. It is never deleted as one of
	// Options.Resources. Its UID is recorded: with another, this is a new job, which
	// inherits nothing from the record, and starts once the old job's pods are removed.
	Owner *metav1.OwnerReference

	// Launch starts a submission whose pods something else creates: it runs
	// spark-submit, say, or creates a batch Job. The pods must carry the scheme's
	// job and submission keys. It is called at most once for a submission, on a
	// goroutine of its own. Its context ends at LaunchTimeout, or once a decision
	// about the submission is recorded, and not with that of Sync.
	//
	// An error that wraps ErrInvalid fails the job. Any other, or members that have
	// not appeared by LaunchTimeout, cost an infrastructure retry. The reason is
	// LaunchFailed or LaunchTimedOut. A call that outlasts LaunchTimeout costs nothing
	// if the members are there.
	Launch func(context.Context, grouping.Submission) error
	// LaunchTimeout is 1 minute by default. It is also how long the members of an
	// adopted submission have to appear.
	LaunchTimeout time.Duration
	// External says that the pods come from elsewhere, and need no submission key.
	// Such a job never restarts, and unless it is aborted, only a pod with an issue
	// is deleted.
	External bool
	// MemberOf returns the member index of a launched, adopted or external pod. The
	// default reads the scheme's member key as a number. Other pods of the
	// submission, and a member's second pod, decide nothing: their issues are
	// reported, and they go with the submission.
	MemberOf func(*corev1.Pod) (index int, ok bool)
	// SubmissionID returns an attempt's ID in place of a random one. It must be a
	// label value, and differ from the previous ID and from that of any pod of the
	// job that still exists. Attempts count from 1. It may be called many times for
	// an attempt, and must give the same answer. The ID "unlabeled" is reserved.
	SubmissionID func(attempt int) string
	// Adopt takes over a job that other code started. Only a Sync that finds no
	// record reads it. Without it, that Sync returns ErrPodsExist if the job has pods.
	Adopt *Adoption

	// Revision counts up when the spec changes; an object's generation fits. A
	// higher one restarts an undecided job, at no cost in retries, unless RestartKey is
	// the same. A lower one is assumed to come from a stale cache: Sync then creates and
	// decides nothing, and says so in the status after a minute.
	Revision int64
	// RestartKey, if set, stands for the part of the spec that needs new pods, such as a hash
	// of the template. A higher revision then restarts or reruns the job only if the key,
	// Members, the source of the pods or the groups' shape has changed: their names, their Slice,
	// or the Size of one that has none. Its other fields apply at once.
	//
	// Without Pod, the default is a hash of the groups' templates. That leaves out labels, annotations,
	// node selectors, affinity, tolerations and scheduling gates, which reach new pods only.
	RestartKey string
	// Suspend removes an undecided job's pods. Once it is unset, a new submission
	// starts, at no cost in retries. Slices and groups that have ended stay so, with their pods.
	Suspend bool
	// Abort is Steward.Abort as a field of a resource: it aborts the job if that
	// is undecided, and leaves a decided outcome alone. Either way the status takes
	// on the revision.
	Abort bool
	// Fail, if set, fails a job that is undecided and not suspended, with that reason and message.
	// It is for limits of the caller's own. Unlike an abort, it keeps the finished pods.
	Fail *lifecycle.Cause
	// Rerun lets a higher revision start a new run of a job that has ended, unless
	// Abort or Suspend is set. Without it, an edit that races with the end may
	// never run.
	Rerun bool

	// MaxRetries is each run's budget for restarts, each slice's for its own, and each
	// member's for replacements. An issue that is blamed on the user draws on User, whatever its
	// action. Any other draws on Infrastructure if its action is to retry, and else
	// fails the job.
	//
	// Nil means none for the user's faults and 3 for the infrastructure's, and that a
	// preemption, drain or lost node after 15 minutes of running is free. A budget that
	// is set counts everything, and its zero field is a budget of 0: with
	// Retries{User: 2}, the first preemption fails the job.
	MaxRetries *lifecycle.Retries
	// Retry, if set, replaces the budgets and the backoff, whose answer it is given as Fault.Default.
	// It is asked unless OnIssue has chosen FailJob, IgnoreIssue or RestartJobFree, or a slice has
	// exited for a fault in a group of its AfterReady. It must be quick, and give the same answer to the same Fault.
	Retry func(Fault) Retry
	// Deciders are the members that decide the result, such as a driver. Empty
	// means all. The others are followers. They may exit with any code, and are
	// deleted once the deciders have succeeded, but it is still an issue if one
	// is stuck or lost.
	Deciders []int
	// Containers returns the containers that decide a member's result, such as a
	// main container beside a log shipper. Nil or empty means all that no webhook
	// injected. What runs on in a pod that has its result is stopped, and keeps its log.
	Containers func(Member) []string
	// OnIssue chooses what to do about a member's issue once its action is to retry
	// or fail, a follower's failed exit included. It must be quick, and give the
	// same answer to the same arguments.
	OnIssue func(Member, issues.Issue) Response
	// Deadline fails the run, with the reason DeadlineExceeded, once it has been
	// undecided for this long. Retries and their backoff count; suspension does not.
	Deadline time.Duration
	// Classifier, Backoff, Retention and FailedRetention, if set, override those of Options.
	Classifier                          *issues.Classifier
	Backoff, Retention, FailedRetention time.Duration

	// TrackPods keeps each pod behind the finalizer podsteward.dev/tracking until its
	// result is recorded. It needs Pod or Groups, and permission to patch pods. See
	// Steward.ReleaseOrphans for jobs that are deleted.
	TrackPods bool
	// GatedStart creates each pod behind the scheduling gate podsteward.dev/start, and
	// lifts the gates once every member that is not held back has a pod. With Groups, that holds
	// for the members that may start at the same time, and for each later slice. It needs Groups, or
	// Pod and at most 50,000 members, and permission to patch pods.
	GatedStart bool
}

// Adoption describes a submission that other code started.
type Adoption struct {
	// SubmissionID is the ID that its pods carry. Leave it empty if they carry
	// none; Status.Submission is then "unlabeled".
	SubmissionID string
	// State is Suspended, Pending, Running, Succeeded, Failed or Aborted. The default is Running.
	// Of a Suspended job only Spent is taken over, and as with a new job, live pods are ErrPodsExist.
	// If it is Pending or Running and the pods do not fit the spec, Sync returns an error
	// that wraps ErrInvalid, and changes nothing; see ErrNothingToAdopt. Only a Pending
	// job may have members with no pod.
	State lifecycle.State
	// Since is when it entered that state. The default is now. Spec.Deadline counts from it.
	// Grace periods and the retention count from the adoption.
	Since time.Time
	// Spent is the retries that the job has used so far.
	Spent lifecycle.Retries
}
