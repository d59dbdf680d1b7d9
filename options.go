package podsteward

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/execute"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// ErrInvalid is wrapped by errors about bad options, a bad job name or a bad
// Spec. Trying again with the same input will not help. It is the same error as
// grouping's and lifecycle's.
var ErrInvalid = grouping.ErrInvalid

// Forever is a retention that never ends. The pods go once their job is finalized, or runs again.
const Forever time.Duration = members.Forever

// KeepAnnotation with any value has one of Options.Resources outlast Succeeded and Failed, as the Service of
// a job's web UI should. It still goes with an abort, with Finalize, and if it has a submission's keys, with the next submission.
const KeepAnnotation = members.KeepAnnotation

// Options configures a Steward. The zero value works, and a zero field means
// its default.
type Options struct {
	// Scheme says which labels hold a pod's identity. Spec.Pod needs a submission
	// and a member key, and Spec.Launch a submission key.
	Scheme grouping.Scheme
	// Classifier judges pods. Nil has the default rules.
	Classifier *issues.Classifier
	// ObserveOnly reports issues, in the status and to Hooks.Issue, and acts on
	// none. To watch pods that other code creates, use Steward.Observe.
	ObserveOnly bool
	Hooks       Hooks
	Metrics     Metrics

	// Backoff is the wait before a run's first retry, 5 seconds by default. It
	// doubles up to MaxBackoff, 5 minutes. Recovery attempts are spaced alike. While neither it nor
	// Spec.Backoff is set, a first or free retry after a preemption, drain or lost node does not wait.
	Backoff, MaxBackoff time.Duration
	// CreateDeadline is how long creates may be refused, for quota or a taken name, before
	// the job fails. The default is 30 minutes. A refusal that no other pod's end can lift has 5 at most.
	CreateDeadline time.Duration
	// Retention is how long after it finished a pod of a Succeeded or Failed job
	// stays, for its logs; it can be 1% longer. The default is one hour. See Forever.
	Retention time.Duration
	// FailedRetention replaces it for the pods of a slice that failed, and those of a job that
	// failed, apart from its slices and groups that had succeeded. Spec.Retention overrides both.
	FailedRetention time.Duration
	// Hold keeps the stuck pod that failed a job for this long, with the job in
	// Failing, so that someone can inspect it. By default it is not kept.
	Hold time.Duration

	// Until is what a teardown waits for: by default, that each pod is gone.
	Until deletion.Condition
	// ForceAfter opts in to deleting a pod by force once it is this long past its
	// deletionTimestamp. That does not prove that its processes have died.
	ForceAfter *time.Duration
	// Resources are other kinds of object that a teardown removes. Pods that the
	// Steward did not create wait until these are being deleted, in case they own
	// some. An object that carries a submission's keys goes with that submission.
	// One that carries only the job's stays through restarts, until the outcome.
	// Succeeded and Failed do not wait for one that is already being deleted, but
	// the next submission does. Finished pods outlive an owner among them, for the
	// retention. The job's own record is never deleted.
	Resources []deletion.Resource

	// Parallelism limits the concurrent API calls and hooks of one call. The
	// default is 16.
	Parallelism int
	// MaxConcurrentLaunches limits the calls of Spec.Launch in flight. The default is 16.
	MaxConcurrentLaunches int
	// AssumeTTL and DeleteTTL are those of podcache.Options.
	AssumeTTL, DeleteTTL time.Duration
	// Clock defaults to the real one.
	Clock clock.Clock
	// NewID replaces lifecycle.NewID, for tests that want fixed submission IDs.
	NewID func() string
}

// Metrics are callbacks for counters and histograms, whose arguments have few
// values. Each is optional, can be called concurrently and must not block.
// Steward.CacheStats has the gauges.
type Metrics struct {
	// Transition counts a change of state. from is empty for a new job.
	Transition func(from, to lifecycle.State)
	// Refusal counts a stale or backward event, by the state that refused it.
	Refusal func(current lifecycle.State)
	// Issue counts a problem with a pod, when it is first noticed.
	Issue func(kind issues.Kind)
	// Teardown observes how long a job waited in Succeeding, Failing, Aborting or
	// Restarting, backoff and hold included. It can be up to a second too high.
	Teardown func(state lifecycle.State, waited time.Duration)
	// Forced counts a forced deletion.
	Forced func()
	// Expiry counts a live read of a created pod that the informer had not shown.
	Expiry func(found bool)
}

func (o Options) withDefaults() (Options, error) {
	for _, field := range []struct {
		name     string
		value    *time.Duration
		fallback time.Duration
	}{
		{"Backoff", &o.Backoff, 5 * time.Second},
		{"MaxBackoff", &o.MaxBackoff, max(5*time.Minute, o.Backoff)},
		{"CreateDeadline", &o.CreateDeadline, 30 * time.Minute},
		{"Retention", &o.Retention, time.Hour},
		{"FailedRetention", &o.FailedRetention, 0},
		{"Hold", &o.Hold, 0},
		{"AssumeTTL", &o.AssumeTTL, time.Minute},
		{"DeleteTTL", &o.DeleteTTL, 2 * time.Minute},
		{"Hooks.Timeout", &o.Hooks.Timeout, 30 * time.Second},
	} {
		if *field.value < 0 {
			return o, fmt.Errorf("%s %v is negative", field.name, *field.value)
		}
		*field.value = cmp.Or(*field.value, field.fallback)
	}
	for _, field := range []struct {
		name     string
		value    *int
		fallback int
	}{
		{"Hooks.RecoverAttempts", &o.Hooks.RecoverAttempts, 3},
		{"Parallelism", &o.Parallelism, 16},
		{"MaxConcurrentLaunches", &o.MaxConcurrentLaunches, 16},
	} {
		if *field.value < 0 {
			return o, fmt.Errorf("%s %d is negative", field.name, *field.value)
		}
		*field.value = cmp.Or(*field.value, field.fallback)
	}
	if slices.ContainsFunc(o.Resources, func(kind deletion.Resource) bool { return nilcheck.IsNil(kind) }) {
		return o, errors.New("one of the Resources is nil")
	}
	o.Resources = slices.Clone(o.Resources)
	if o.ForceAfter != nil {
		o.ForceAfter = ptr.To(*o.ForceAfter)
	}
	if o.NewID == nil {
		o.NewID = lifecycle.NewID
	}
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	return o, nil
}

func (o Options) config() execute.Config {
	return execute.Config{
		Scheme: o.Scheme, Hooks: o.Hooks.config(), Metrics: execute.Metrics(o.Metrics), Resources: o.Resources,
		Until: o.Until, Parallelism: o.Parallelism, MaxConcurrentLaunches: o.MaxConcurrentLaunches, Clock: o.Clock, NewID: o.NewID,
		Plan: members.Options{
			ObserveOnly: o.ObserveOnly, Backoff: o.Backoff, MaxBackoff: o.MaxBackoff, CreateDeadline: o.CreateDeadline,
			Retention: o.Retention, FailedRetention: o.FailedRetention, Hold: o.Hold, AssumeTTL: o.AssumeTTL, DeleteTTL: o.DeleteTTL,
			RecoverAttempts: o.Hooks.RecoverAttempts,
			Teardown:        teardown.Policy{UntilStopped: o.Until == deletion.Stopped, ForceAfter: o.ForceAfter},
		},
	}
}
