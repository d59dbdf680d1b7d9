package execute

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/podcache"
)

// abandonAfter is how long a job that has no pods and is no longer synced is remembered,
// as when its owner was deleted without a finalizer.
const abandonAfter = 10 * time.Minute

// neglectAfter is how long a job's pod events wait for a step. A job that has pods and is no
// longer synced would otherwise collect its deleted ones for good.
const neglectAfter = time.Hour

// jobState is what this process remembers of one job between steps. Only the step that has
// the job's turn uses it.
type jobState struct {
	table *members.Table
	// rules are those by which the table was last reviewed.
	rules core.Rules
	// notes are of stage.
	notes  members.Notes
	stage  stage
	record knownRecord
	hung   hungHooks
	launch *launch
	// claim is the token of a launch that this process has tried to record, and has not begun.
	claim string
	// unreadableSince is when reads of the status began to fail.
	unreadableSince time.Time
	// unanswered names the last step's creates that got no answer.
	unanswered []string
	// awaitsSlot says that the launcher had no slot for the job.
	awaitsSlot bool
	// unfinished says that the last step asked for the next at once.
	unfinished bool
}

// jobSlot is one job's lock, its state, and what has happened since its last step.
type jobSlot struct {
	turn  chan struct{}
	state jobState

	// The rest is guarded by jobs.mu.
	key   grouping.Job
	inbox inbox
	users int
	used  time.Time
	place *list.Element
}

// inbox is what has happened to a job since its last step.
type inbox struct {
	changes []podChange
	// latest has the index of each name's last change.
	latest map[string]int
	// since is when the first change came.
	since time.Time
	// written says that the status was written outside a step.
	written bool
}

type podChange struct {
	pod     *corev1.Pod
	removed bool
}

// jobs holds a slot for each job that is under way or has pods.
type jobs struct {
	clock clock.PassiveClock
	cache *podcache.Cache

	mu    sync.Mutex
	byKey map[grouping.Job]*jobSlot
	byAge list.List // least recently used first
}

// deliver puts an informer's event in its job's inbox. A job with no slot reads the cache afresh.
func (js *jobs) deliver(entry podcache.Entry, removed bool) {
	js.mu.Lock()
	defer js.mu.Unlock()
	slot := js.byKey[entry.Submission.Job]
	if slot == nil {
		return
	}
	in, change := &slot.inbox, podChange{entry.Pod, removed}
	if i, ok := in.latest[entry.Pod.Name]; ok && !in.changes[i].removed && in.changes[i].pod.UID == entry.Pod.UID {
		in.changes[i] = change
		return
	}
	if in.latest == nil {
		in.latest, in.since = map[string]int{}, js.clock.Now()
	} else if slot.users == 0 && js.clock.Since(in.since) >= neglectAfter {
		js.abandon(slot)
		return
	}
	in.latest[entry.Pod.Name], in.changes = len(in.changes), append(in.changes, change)
}

func (js *jobs) noteWrite(job grouping.Job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if slot := js.byKey[job]; slot != nil {
		slot.inbox.written = true
	}
}

func (js *jobs) takeInbox(slot *jobSlot) inbox {
	js.mu.Lock()
	defer js.mu.Unlock()
	in := slot.inbox
	slot.inbox = inbox{}
	return in
}

// hold keeps the job's slot until the matching call of letGo.
func (js *jobs) hold(job grouping.Job) *jobSlot {
	js.mu.Lock()
	defer js.mu.Unlock()
	slot := js.byKey[job]
	if slot == nil {
		slot = &jobSlot{key: job, turn: make(chan struct{}, 1)}
		slot.place = js.byAge.PushBack(slot)
		js.byKey[job] = slot
	}
	slot.users++
	js.touch(slot)
	js.dropAbandoned()
	return slot
}

func (js *jobs) letGo(slot *jobSlot, keep bool) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if slot.users--; slot.users == 0 && !keep {
		js.drop(slot)
	}
}

// acquire waits for the job's turn. The caller must release the slot.
func (js *jobs) acquire(ctx context.Context, job grouping.Job) (*jobSlot, error) {
	slot := js.hold(job)
	select {
	case slot.turn <- struct{}{}:
		return slot, nil
	case <-ctx.Done():
		js.letGo(slot, true)
		return nil, ctx.Err()
	}
}

func (js *jobs) release(slot *jobSlot, keep bool) {
	<-slot.turn
	js.letGo(slot, keep)
}

func (js *jobs) touch(slot *jobSlot) {
	slot.used = js.clock.Now()
	js.byAge.MoveToBack(slot.place)
}

func (js *jobs) drop(slot *jobSlot) {
	js.byAge.Remove(slot.place)
	delete(js.byKey, slot.key)
}

// dropAbandoned looks at two slots at most, which outpaces their creation.
func (js *jobs) dropAbandoned() {
	for range 2 {
		oldest, _ := js.byAge.Front().Value.(*jobSlot)
		if js.clock.Since(oldest.used) < abandonAfter {
			return
		}
		if oldest.users > 0 || slices.ContainsFunc(js.cache.Job(oldest.key), isShown) {
			js.touch(oldest)
		} else {
			js.abandon(oldest)
		}
	}
}

// abandon drops a slot, and the job's pods that the informer has not shown: no step is left to read them.
func (js *jobs) abandon(slot *jobSlot) {
	js.drop(slot)
	for _, entry := range slices.DeleteFunc(js.cache.Job(slot.key), isShown) {
		js.cache.Forget(types.NamespacedName{Namespace: entry.Pod.Namespace, Name: entry.Pod.Name})
	}
}

func isShown(entry podcache.Entry) bool { return entry.Expires.IsZero() }
