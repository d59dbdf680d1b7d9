package podsteward

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// Spec says what a job should run. Give the same one to every Sync of a revision.
type Spec struct {
	// Members is the number of pods, from 1 to lifecycle.MaxMembers. To change it,
	// or what Pod returns, raise Revision.
	Members int
	// Pod returns a member's pod. It may return one shared template: the Steward
	// copies it, sets the name, the namespace, the identity labels and the owner,
	// and makes an unset restartPolicy Never.
	//
	// An error that wraps ErrInvalid fails the job with the reason InvalidPod, as
	// does a pod that is nil or in another namespace. Any other error shows in the
	// status and is returned by Sync, for as long as it lasts: it has no deadline.
	Pod func(context.Context, Member) (*corev1.Pod, error)
	// Prepare, if set, creates what a submission's pods need, such as a Service;
	// see Options.Resources for its removal. It is called before each batch of
	// pods, so it must be idempotent. An error holds the pods back, with no deadline.
	Prepare func(context.Context, grouping.Submission) error
	// Owner, if set, is added to each pod's owner references.
	Owner *metav1.OwnerReference

	// Revision counts up when the spec changes; an object's generation fits. A
	// higher one restarts an undecided job, at no cost in retries. A lower one is
	// taken for a stale read, and creates and decides nothing.
	Revision int64
	// Suspend removes an undecided job's pods. Once it is unset, a new submission
	// starts, at no cost in retries.
	Suspend bool
	// Abort is Steward.Abort as a field of a resource: it aborts the job if that
	// is undecided, and leaves a decided outcome alone. Either way the status takes
	// on the revision.
	Abort bool
	// Rerun lets a higher revision start a new run of a job that has ended, unless
	// Abort is set. Without it, an edit that races with the end may never run.
	Rerun bool

	// MaxRetries is each run's budget. Nil means none for the user's faults and 3
	// for the infrastructure's; if it is set, a zero field means none. An issue
	// that is blamed on the user draws on User, whatever its action. Any other
	// draws on Infrastructure if its action is to retry, and else fails the job.
	MaxRetries *lifecycle.Retries
	// Deciders are the members that decide the result, such as a driver. Empty
	// means all. The others are followers. They may exit with any code, and are
	// deleted once the deciders have succeeded, but it is still an issue if one
	// is stuck or lost.
	Deciders []int
	// Containers returns the containers that decide a member's result, such as a
	// main container beside a proxy. Nil or empty means all.
	Containers func(Member) []string
}

// Member is one numbered slot of a submission.
type Member struct {
	Submission grouping.Submission
	// Attempt counts the job's submissions, from 1.
	Attempt int
	// Index counts from 0.
	Index int
}

// PodName returns the name of the member's pod. For a peer's, change Index. It is
// a valid host name, which resolves if the pod's spec has it as the hostname and a
// headless Service as the subdomain.
func (m Member) PodName() string {
	return newRoster(m.Submission, 0).podName(m.Index)
}

func (s Spec) validate() error {
	switch {
	case s.Members < 1 || s.Members > lifecycle.MaxMembers:
		return fmt.Errorf("%d members; a job has from 1 to %d", s.Members, lifecycle.MaxMembers)
	case s.Pod == nil:
		return errors.New("Spec.Pod is nil")
	case s.Revision < 0:
		return fmt.Errorf("revision %d is negative", s.Revision)
	case s.MaxRetries != nil && (s.MaxRetries.User < 0 || s.MaxRetries.Infrastructure < 0):
		return fmt.Errorf("retry budget %+v is negative", *s.MaxRetries)
	}
	for _, member := range s.Deciders {
		if member < 0 || member >= s.Members {
			return fmt.Errorf("decider %d is not one of the %d members", member, s.Members)
		}
	}
	return nil
}

func (s Spec) budget() lifecycle.Retries {
	if s.MaxRetries == nil {
		return lifecycle.Retries{Infrastructure: 3}
	}
	return *s.MaxRetries
}
