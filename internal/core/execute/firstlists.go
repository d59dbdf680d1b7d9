package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podlist"
)

const (
	// A namespace's new jobs may list at once for firstListBurst of them, and then once in each firstListInterval.
	firstListBurst, firstListInterval = 10, 250 * time.Millisecond
	// firstListLasts leaves time to write the record, and yet let the list clear the way for the first pod.
	firstListLasts = stepTime / 2
	// firstListWait is how long a job that has stopped asking is still listed for.
	firstListWait     = time.Minute
	maxListNamespaces = 1024
)

var errListDeferred = errors.New("the job is to share a later list")

// firstLists lets jobs that start together share the list that comes before their first record. A job
// is only ever answered from a list that began after it first asked, so sharing hides no pod from it.
type firstLists struct {
	clock  clock.PassiveClock
	pods   typedcorev1.PodsGetter
	scheme grouping.Scheme

	mu         sync.Mutex
	namespaces *utilcache.LRUExpireCache // of *listQueue
}

// listQueue has the jobs of one namespace that wait for a list, the first to ask first.
type listQueue struct {
	limiter *rate.Limiter
	order   []*listWait
	waiting map[grouping.Job]*listWait
}

type listWait struct {
	job               grouping.Job
	askedAt, listedAt time.Time
	pods              []*corev1.Pod
}

// take returns the job's pods and when their list began, or errListDeferred.
func (f *firstLists) take(ctx context.Context, job grouping.Job) ([]*corev1.Pod, time.Time, error) {
	began := f.clock.Now()
	answer, others, err := f.enter(job, began)
	if err != nil || answer != nil {
		answer = cmp.Or(answer, &listWait{})
		return answer.pods, answer.listedAt, err
	}
	jobs := []grouping.Job{job}
	for _, other := range others {
		jobs = append(jobs, other.job)
	}
	found, err := podlist.Jobs(ctx, f.pods, f.scheme, jobs)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, other := range others {
		if pods, covered := found[other.job]; covered {
			other.listedAt, other.pods = began, pods
		}
	}
	return found[job], began, err
}

// enter returns the job's answer if it has one, or else the others that its list is to cover.
func (f *firstLists) enter(job grouping.Job, now time.Time) (answer *listWait, others []*listWait, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	q := f.queueOf(job.Namespace)
	wait := q.waiting[job]
	switch {
	case wait != nil && wait.isAnswered(now):
		delete(q.waiting, job)
		return ptr.To(*wait), nil, nil
	case q.limiter.AllowN(now, 1):
		delete(q.waiting, job)
		return nil, q.unanswered(now), nil
	case wait == nil:
		wait = &listWait{job: job}
		q.waiting[job], q.order = wait, append(q.order, wait)
	}
	wait.askedAt = now
	return nil, nil, errListDeferred
}

func (f *firstLists) queueOf(namespace string) *listQueue {
	cached, _ := f.namespaces.Get(namespace)
	q, ok := cached.(*listQueue)
	if !ok {
		q = &listQueue{limiter: rate.NewLimiter(rate.Every(firstListInterval), firstListBurst), waiting: map[grouping.Job]*listWait{}}
	}
	f.namespaces.Add(namespace, q, firstListWait)
	return q
}

// unanswered also forgets the jobs that have had their answer, or have stopped asking.
func (q *listQueue) unanswered(now time.Time) (waits []*listWait) {
	q.order = slices.DeleteFunc(q.order, func(wait *listWait) bool {
		if q.waiting[wait.job] == wait && now.Sub(wait.askedAt) > firstListWait {
			delete(q.waiting, wait.job)
		}
		return q.waiting[wait.job] != wait
	})
	return slices.DeleteFunc(slices.Clone(q.order), func(wait *listWait) bool { return wait.isAnswered(now) })
}

func (w *listWait) isAnswered(now time.Time) bool { return now.Sub(w.listedAt) <= firstListLasts }
