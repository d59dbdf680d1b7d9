package podsteward

import (
	"container/list"
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/shrinkmap"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// abandonAfter is how long notes outlast a job that has no pods and is no longer
// synced, as when its owner was deleted without a finalizer.
const abandonAfter = 10 * time.Minute

// phase is a stretch of a job's life in which the same pods are wanted.
type phase struct {
	submission string
	run        int32
	state      lifecycle.State // Running counts as Pending
}

func phaseOf(status lifecycle.Status) phase {
	if status.State.Active() {
		status.State = lifecycle.Pending
	}
	return phase{status.Submission, status.Run, status.State}
}

// notes are what this process remembers of one phase. They save API calls and
// repeated hooks. No promise depends on them, since a restart loses them.
type notes struct {
	// nextWrite paces the status writes that can wait.
	nextWrite time.Time

	// created and finished may be ahead of the status.
	created, finished memberset.Set
	// absent holds the members that a read by name has shown to have no pod.
	absent memberset.Set
	// cleared is set once a live list showed no pod of an earlier incarnation.
	cleared bool
	// createAfter ends the backoff after a refused create, which refusal describes.
	createAfter time.Time
	refusal     string
	suspects    map[string]*suspect

	// listed is when pods were last listed for a teardown.
	listed time.Time
	// backlog holds condemned pods whose deletes did not fit into one step.
	backlog []*corev1.Pod
}

// suspect is what is remembered of one pod that may have an issue.
type suspect struct {
	events         []corev1.Event
	fetched        time.Time
	noticed, saved issues.Issue
	// savedUID tells the pod whose evidence was saved from a late one of its name.
	savedUID types.UID
}

func (n *notes) suspect(pod string) *suspect {
	if n.suspects == nil {
		n.suspects = map[string]*suspect{}
	}
	if n.suspects[pod] == nil {
		n.suspects[pod] = &suspect{}
	}
	return n.suspects[pod]
}

// memory is one job's lock and notes.
type memory struct {
	notes // guarded by turn
	turn  chan struct{}

	// The rest is guarded by memories.mu.
	job       grouping.Job
	phase     phase
	farewells map[string]farewell // by pod name
	users     int
	used      time.Time
	place     *list.Element
}

// memories holds a memory for each job that is under way.
type memories struct {
	clock   clock.PassiveClock
	hasPods func(grouping.Job) bool

	mu    sync.Mutex
	byJob shrinkmap.Map[grouping.Job, *memory]
	byAge list.List // least recently used first
}

func newMemories(clock clock.PassiveClock, hasPods func(grouping.Job) bool) *memories {
	return &memories{clock: clock, hasPods: hasPods}
}

// acquire waits for the job's turn. The caller must release the memory.
func (ms *memories) acquire(ctx context.Context, job grouping.Job) (*memory, error) {
	ms.mu.Lock()
	m := ms.byJob.Get(job)
	if m == nil {
		m = &memory{job: job, turn: make(chan struct{}, 1)}
		m.place = ms.byAge.PushBack(m)
		ms.byJob.Set(job, m)
	}
	m.users++
	ms.touch(m)
	ms.dropAbandoned()
	ms.mu.Unlock()

	select {
	case m.turn <- struct{}{}:
		return m, nil
	case <-ctx.Done():
		ms.leave(m, true)
		return nil, ctx.Err()
	}
}

func (ms *memories) release(m *memory, keep bool) {
	<-m.turn
	ms.leave(m, keep)
}

func (ms *memories) leave(m *memory, keep bool) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if m.users--; m.users == 0 && !keep {
		ms.drop(m)
	}
}

func (ms *memories) touch(m *memory) {
	m.used = ms.clock.Now()
	ms.byAge.MoveToBack(m.place)
}

func (ms *memories) drop(m *memory) {
	ms.byAge.Remove(m.place)
	ms.byJob.Delete(m.job)
}

// dropAbandoned looks at two memories at most, which outpaces their creation.
func (ms *memories) dropAbandoned() {
	for range 2 {
		oldest, _ := ms.byAge.Front().Value.(*memory)
		switch {
		case ms.clock.Since(oldest.used) < abandonAfter:
			return
		case oldest.users > 0 || ms.hasPods(oldest.job):
			ms.touch(oldest)
		default:
			ms.drop(oldest)
		}
	}
}

// enter discards the notes of any other phase.
func (ms *memories) enter(m *memory, p phase) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if m.phase != p {
		m.phase, m.notes, m.farewells = p, notes{}, nil
	}
}
