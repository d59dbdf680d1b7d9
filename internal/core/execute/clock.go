package execute

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/internal/core/members"
)

const (
	// skewTolerance is the difference between clocks that is not worth correcting.
	skewTolerance = 5 * time.Second
	// measureLasts is how long a measure of the server's clock stands.
	measureLasts = time.Hour
)

// serverClock tells the time by the API server's clock, from which pods have their timestamps.
// By a local clock that runs ahead, every new pod would be overdue.
type serverClock struct {
	clock.Clock
	skew atomic.Int64
	// measuredAt is the local time of the last measure that was good to within skewTolerance.
	measuredAt atomic.Pointer[time.Time]
}

func (c *serverClock) Now() time.Time { return c.moment().Server() }

func (c *serverClock) moment() members.Clock {
	return members.Clock{Now: c.Clock.Now(), Skew: time.Duration(c.skew.Load())}
}

// measure learns from a timestamp that the server set, in whole seconds, during a call that began at sent.
func (c *serverClock) measure(stamp, sent time.Time) {
	least, most := stamp.Sub(c.Clock.Now()), stamp.Add(time.Second).Sub(sent)
	if most-least <= skewTolerance+time.Second {
		c.measuredAt.Store(&sent)
	}
	fits := func(skew time.Duration) bool { return skew >= least-skewTolerance && skew <= most+skewTolerance }
	switch {
	case fits(time.Duration(c.skew.Load())):
	case fits(0):
		c.skew.Store(0)
	default:
		c.skew.Store(int64(least.Round(time.Second)))
	}
}

// learnServersClock asks the server for its time before any pod is judged, unless a create has
// told that lately. A controller that only launches or adopts, or has just restarted, makes none.
func (s *step) learnServersClock(ctx context.Context) error {
	last, sent := s.clock.measuredAt.Load(), s.now()
	needed := s.state.table.Learned > 0
	if last != nil {
		// Clocks drift, but that matters only where a timer may cost a pod.
		issue := s.state.table.RootCause().Issue
		needed = sent.Sub(*last).Abs() > measureLasts && (members.IsDue(issue) || s.state.table.Count(members.Remaining|members.Replaceable) > 0)
	}
	if s.askedTime || !needed {
		return nil
	}
	s.askedTime = true
	ctx, cancel := context.WithTimeout(ctx, skewTolerance)
	defer cancel()
	switch stamp, err := s.server.Time(ctx); {
	case err != nil && last == nil:
		return err
	case err != nil, stamp.IsZero():
		s.clock.measuredAt.Store(&sent) // what is known has to do
	default:
		s.clock.measure(stamp, sent)
	}
	return nil
}

// timedClient measures the server's clock at each create.
type timedClient struct {
	typedcorev1.PodsGetter
	clock *serverClock
}

func (c timedClient) Pods(namespace string) typedcorev1.PodInterface {
	return timedPods{c.PodsGetter.Pods(namespace), c.clock}
}

type timedPods struct {
	typedcorev1.PodInterface
	clock *serverClock
}

func (p timedPods) Create(ctx context.Context, pod *corev1.Pod, opts metav1.CreateOptions) (*corev1.Pod, error) {
	sent := p.clock.Clock.Now()
	created, err := p.PodInterface.Create(ctx, pod, opts)
	// A fake clientset sets no version, and keeps whatever timestamp it is given.
	if err == nil && created.ResourceVersion != "" && !created.CreationTimestamp.IsZero() {
		p.clock.measure(created.CreationTimestamp.Time, sent)
	}
	return created, err
}
