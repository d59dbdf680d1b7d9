package deletion

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

const (
	defaultParallelism = 16
	defaultRecheck     = 30 * time.Second
)

// A Marker remembers which pods were already sent a delete, so that callers that overlap or read
// from a cache do not repeat it. A forced deletion bypasses it.
type Marker interface {
	// MarkDeleting is called before a delete. It returns false if the pod is already marked, and
	// the delete is then skipped. Marks must expire.
	MarkDeleting(*corev1.Pod) bool
	// UnmarkDeleting is called if that delete failed or was not sent.
	UnmarkDeleting(*corev1.Pod)
}

// Options configures a [Deleter]. The zero value waits until pods are gone and never forces.
type Options struct {
	// Scheme says which objects belong to a job or submission. The default is that of the cache in Marker, if any.
	Scheme grouping.Scheme
	// Parallelism limits the requests that one call has in flight. The default is 16.
	Parallelism int
	// Until is the condition to wait for. The default is Gone.
	Until Condition
	// ForceAfter opts in to deleting a pod with no grace period once it is this long past its
	// deletionTimestamp, which is already the end of its grace period. Nil never forces.
	ForceAfter *time.Duration
	// Recheck is the longest that a wait trusts its watch or informer before it lists again,
	// and the longest [Result.RequeueAfter]. The default is 30 seconds.
	Recheck time.Duration
	// Marker, if set, suppresses repeated deletes. Give it your *podcache.Cache: a teardown then also waits
	// for the cache's creates that have no answer, and tells the cache which pods are gone.
	Marker Marker
	// Clock defaults to the real clock.
	Clock clock.Clock
}

// A Deleter deletes pods and waits for them. It is safe for concurrent use, and no goroutine
// outlives a call. Keep one for the life of a controller.
type Deleter struct {
	client   typedcorev1.PodsGetter
	opts     Options
	policy   teardown.Policy
	cache    podCache
	memory   memory
	backoffs backoffs
	hub      hub
}

// New returns a Deleter that works through pods, usually a clientset's CoreV1().
func New(pods typedcorev1.PodsGetter, opts Options) (*Deleter, error) {
	switch {
	case nilcheck.IsNil(pods):
		return nil, errors.New("deletion: the client is nil")
	case opts.Parallelism < 0:
		return nil, fmt.Errorf("deletion: Parallelism %d is negative", opts.Parallelism)
	case opts.Until != Gone && opts.Until != Stopped:
		return nil, fmt.Errorf("deletion: Until %d is neither Gone nor Stopped", opts.Until)
	case opts.ForceAfter != nil && *opts.ForceAfter < 0:
		return nil, fmt.Errorf("deletion: ForceAfter %v is negative", *opts.ForceAfter)
	case opts.Recheck < 0:
		return nil, fmt.Errorf("deletion: Recheck %v is negative", opts.Recheck)
	}
	opts.Parallelism = cmp.Or(opts.Parallelism, defaultParallelism)
	opts.Recheck = cmp.Or(opts.Recheck, defaultRecheck)
	if opts.ForceAfter != nil {
		opts.ForceAfter = ptr.To(*opts.ForceAfter)
	}
	if nilcheck.IsNil(opts.Marker) {
		opts.Marker = noMarker{}
	}
	if opts.Clock == nil {
		opts.Clock = clock.RealClock{}
	}
	cache, err := cacheOf(opts)
	if err != nil {
		return nil, err
	}
	opts.Scheme = cache.Scheme()
	return &Deleter{
		client: pods, opts: opts, cache: cache, policy: teardown.Policy{UntilStopped: opts.Until == Stopped, ForceAfter: opts.ForceAfter},
		memory:   memory{jobs: map[grouping.Job]map[memoryKey]remembered{}},
		backoffs: backoffs{clock: opts.Clock, failures: map[request]*failure{}},
	}, nil
}

type noMarker struct{}

func (noMarker) MarkDeleting(*corev1.Pod) bool { return true }
func (noMarker) UnmarkDeleting(*corev1.Pod)    {}
