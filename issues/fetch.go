package issues

import (
	"context"
	"errors"
	"time"

	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podlist"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/parallel"
)

// slowStart is how long a pod may be starting before its events are of interest.
const slowStart = 30 * time.Second

// AddEvents sets the Events of the members whose verdict they can change: pods that have a problem,
// are slow to start, or have exited and may have been killed for a probe. Each costs one list.
//
// Nothing announces a new event, so judge a submission that waits again every minute or so.
func AddEvents(ctx context.Context, client typedcorev1.EventsGetter, members []Member, now time.Time) error {
	if nilcheck.IsNil(client) {
		return errors.New("issues: the events client is nil")
	}
	var wanted []*Member
	for i := range members {
		if members[i].needsEvents(now) {
			wanted = append(wanted, &members[i])
		}
	}
	return parallel.ForEach(ctx, wanted, parallel.Options{SlowStart: true, StopOnError: true}, func(ctx context.Context, m *Member) (err error) {
		m.Events, err = podlist.Events(ctx, client, m.Pod)
		return err
	})
}

func (m *Member) needsEvents(now time.Time) bool {
	if m.Pod == nil || m.Finished {
		return false
	}
	switch Classify(m.Pod, nil, now).Kind {
	case "":
		return podstate.MayBeKilledSilently(m.Pod) && !podstate.LastExit(m.Pod).IsZero()
	case KindStarting:
		return now.Sub(m.Pod.CreationTimestamp.Time) >= slowStart
	default:
		return true
	}
}
