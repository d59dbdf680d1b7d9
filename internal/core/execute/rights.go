package execute

import (
	"context"
	"net/http"
	"sync"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/podsteward/podsteward/internal/kube/apierr"
)

const (
	// denialLasts is how long a right that was found missing is not tried again, in up to maxDenials cases.
	denialLasts = 10 * time.Minute
	maxDenials  = 4096
)

// LostWithoutEvents says, for the log, what only events can tell.
const LostWithoutEvents = "a container that is killed for a probe and exits 0 counts as a success, and a missing Secret or ConfigMap is not named"

// right is a permission that the defaults use, and that jobs can do without.
type right struct{ name, lost string }

var (
	listEvents = right{"list events", LostWithoutEvents}
	patchPods  = right{"patch pods", "a proxy runs on in a finished pod until the retention ends, and a finished pod is lost with an owner that has to be deleted"}
)

type denial struct {
	right     right
	namespace string
}

// rights remembers which are missing, so that each is logged once and costs few calls.
type rights struct {
	clock   clock.PassiveClock
	mu      sync.Mutex
	denials *lru.Cache // a deniedAt for each denial
}

type deniedAt struct {
	at  time.Time
	err error
}

// use makes the call, unless its right is known to be missing. denied says that err is for that.
func (r *rights) use(ctx context.Context, needed right, namespace string, call func() error) (denied bool, err error) {
	key := denial{needed, namespace}
	if last, ok := r.lookUp(key); ok && r.clock.Since(last.at) < denialLasts {
		return true, last.err
	}
	if err = call(); apierr.Of(err) != apierr.NoPermission || apierr.Code(err) != http.StatusForbidden {
		return false, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.lookUp(key); !known {
		klog.FromContext(ctx).Info("The Role lacks a right, and jobs run without it", "right", needed.name, "namespace", namespace, "lost", needed.lost)
	}
	r.denials.Add(key, deniedAt{r.clock.Now(), err})
	return true, err
}

func (r *rights) lookUp(key denial) (deniedAt, bool) {
	value, _ := r.denials.Get(key)
	last, ok := value.(deniedAt)
	return last, ok
}
