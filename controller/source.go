package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	// ErrGone from [Source.Get] says that the job has been deleted. It is stopped if it still runs, and its pods and
	// its record are removed. An external job that is undecided is only forgotten, and another controller's is left alone.
	ErrGone = errors.New("the job has been deleted")
	// ErrSkip from [Source.Get] or the spec function leaves a job as it is, with its pods and its record.
	// Only pods that no record needs are released: see [podsteward.Steward.ReleaseOrphans].
	ErrSkip = errors.New("the job is not to be synced")
)

// Source is where jobs come from. T is what describes one.
type Source[T any] struct {
	// Get returns the job's description, ErrGone or ErrSkip. It is asked at each step, and about the job of each pod
	// that the scheme can read. It may be out of date, but ErrGone must be certain, and with several replicas
	// it must not show a job that one of them has seen deleted: that would start again. An error that wraps
	// [podsteward.ErrInvalid] shows in the job's status. After any other, the step is tried again.
	Get func(ctx context.Context, job grouping.Job) (T, error)
	// Watch, if set, calls changed for each job there is, and returns. It goes on calling it, for
	// each job that is added, edited or deleted, until ctx ends.
	Watch func(ctx context.Context, changed func(grouping.Job)) error

	// The rest is for this package's own sources, and each may be nil.

	// bind is called once, before anything else. Its error is one of the arguments'.
	bind func(scope) error
	// rights are needed beside the Steward's, and probe finds out whether the kind is served.
	rights []right
	probe  func(context.Context) error
	// store replaces the default one.
	store lifecycle.Store
	// complete fills in what the job's object implies.
	complete func(grouping.Job, *podsteward.Spec)
	// claims reports whether a pod with no controller's label is of one of the source's jobs.
	claims func(*corev1.Pod) bool
	// hold comes before a Sync, and has that skipped with ErrSkip. holds reports whether it has been done for the job.
	hold  func(context.Context, grouping.Job) error
	holds func(grouping.Job) bool
	// confirm reports, past any cache, whether the job is gone.
	confirm func(context.Context, grouping.Job) (gone bool, err error)
	// forget is called once nothing is left of a job that is gone.
	forget func(context.Context, grouping.Job) error
}

// scope is what a source must know of its controller.
type scope struct {
	name, namespace string
	scheme          grouping.Scheme
	client          kubernetes.Interface
	orphans         bool
}
