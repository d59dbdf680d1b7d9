package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

const (
	// patience is how long jobs get to come to rest once faults have stopped.
	patience = time.Hour
	// maxEvents ends a history in which something spins.
	maxEvents = 100_000
)

var nodes = []string{"node-1", "node-2", "node-3"}

// world is one cluster with its controllers, users and faults. It lives in a
// synctest bubble.
type world struct {
	settings
	t       *testing.T
	dice    *dice
	cluster *podtest.Cluster
	records *lifecycle.ConfigMapStore // the user's
	began   time.Time
	ctx     context.Context
	cancel  context.CancelFunc
	actors  sync.WaitGroup

	// script chooses each new pod's fate, and mishap each request's.
	script func(*corev1.Pod) podtest.Script
	mishap func(*request) mishap

	// wire is held while a Steward's request is served, so that changes can be
	// traced to it.
	wire sync.Mutex

	// mu guards the rest. The cluster's observer takes it, so it is never held
	// across a call to the cluster.
	mu          sync.Mutex
	history     history
	checker     *checker
	serving     *request
	processes   []*process // by replica; nil while one is down
	jobs        map[grouping.Job]*jobState
	podJobs     map[string]grouping.Job           // by pod name
	asked       map[grouping.Submission]time.Time // when Spec.Pod first held a member back
	lurking     map[string]func()                 // late creates, by pod name
	obstacles   map[obstacle]error
	table       map[grouping.Job]lifecycle.Record // of the row store
	rowVersion  int
	killedNodes [3]bool
	stirred     chan struct{} // closed at each change of state
	pending     int           // actors that have yet to finish
	calm        bool          // no new fault starts
}

// jobState is what users and controllers can know of a job.
type jobState struct {
	owners   []ownerVersion
	statuses []lifecycle.Status // each state that it has been in
	// steps counts those that are under way, and unanchored those that have not read a record yet.
	steps, unanchored int
}

func newWorld(t *testing.T, dice *dice, settings settings) *world {
	w := &world{
		settings: settings, t: t, dice: dice, began: time.Now(), checker: newChecker(settings),
		processes: make([]*process, settings.Replicas), stirred: make(chan struct{}),
		jobs: map[grouping.Job]*jobState{}, podJobs: map[string]grouping.Job{}, asked: map[grouping.Submission]time.Time{},
		lurking: map[string]func(){}, obstacles: map[obstacle]error{}, table: map[grouping.Job]lifecycle.Record{},
	}
	w.script, w.mishap = w.drawScript, w.drawMishap
	w.ctx, w.cancel = context.WithCancel(klog.NewContext(t.Context(), klog.Logger{}))
	var err error
	w.cluster, err = podtest.New(podtest.Options{
		Nodes: nodes, Observe: w.observe, Admit: w.admit, Controllers: w.BatchJobs,
		Kubelet: func(pod *corev1.Pod) podtest.Script { return w.script(pod) },
	})
	require.NoError(t, err)
	for i, node := range nodes {
		require.NoError(t, w.cluster.SetNodeClock(node, w.NodeClocks[i]))
	}
	w.records, err = lifecycle.NewConfigMapStore(w.cluster.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	return w
}

// start runs the kubelets and the controllers.
func (w *world) start() {
	w.actors.Go(func() { assert.NoError(w.t, w.cluster.Run(w.ctx)) })
	for replica := range w.Replicas {
		w.boot(replica)
	}
	w.letOthersReact()
}

// finish stops the faults, judges P8 and ends the world. Jobs must come to rest
// twice: with the blockers that were left behind, and then without them.
func (w *world) finish() {
	w.locked(func() { w.calm = true })
	w.await(5*time.Second, func() bool { return w.pending == 0 })
	if read(w, func() bool { return !slices.Contains(w.killedNodes[:], false) }) { // with no node, free restarts have no end
		w.tolerate(w.cluster.SetNodeDown(nodes[0], false))
	}
	w.record(remark("Faults stop. What blocks a pod stays."))
	w.awaitRest(true, func() {})
	if w.Lingers {
		w.sleep(w.ctx, time.Hour)
		w.record(secondHour{})
		w.sleep(w.ctx, time.Hour)
		w.record(secondHour{over: true})
	}
	w.record(remark("Nothing blocks a pod any more."))
	w.awaitRest(false, w.liftBlockers)
	w.cancel()
	w.actors.Wait()
}

func (w *world) awaitRest(mayBeBlocked bool, meanwhile func()) {
	deadline := time.Now().Add(patience)
	for w.ctx.Err() == nil && !read(w, func() bool { return w.checker.atRest(mayBeBlocked, time.Now().After(deadline)) }) {
		meanwhile()
		w.sleep(w.ctx, 10*time.Second)
	}
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func read[T any](w *world, get func() T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return get()
}

func (w *world) isCalm() bool { return read(w, func() bool { return w.calm }) }

// sleep reports whether ctx lasted.
func (w *world) sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// letOthersReact ends the instant. Whatever else happened in it would race with what was set off.
func (w *world) letOthersReact() { w.sleep(w.ctx, time.Nanosecond) }

// await polls a condition, under the lock, until it holds or the world ends.
func (w *world) await(interval time.Duration, condition func() bool) {
	for w.ctx.Err() == nil && !read(w, condition) {
		w.sleep(w.ctx, interval)
	}
}

// after does something later. Faults have not stopped until it is done.
func (w *world) after(d time.Duration, do func()) {
	w.locked(func() { w.afterLocked(d, do) })
}

func (w *world) afterLocked(d time.Duration, do func()) {
	w.pending++
	w.actors.Go(func() {
		defer w.locked(func() { w.pending-- })
		if w.sleep(w.ctx, d) {
			do()
		}
	})
}

// awaitMoment waits for a good time to interfere: often just after some job has
// changed state, which is where the races are.
func (w *world) awaitMoment(s stream) bool {
	timer := time.NewTimer(s.between(time.Second, time.Minute))
	defer timer.Stop()
	var stirred chan struct{}
	if s.chance(0.5) {
		stirred = read(w, func() chan struct{} { return w.stirred })
	}
	select {
	case <-timer.C:
	case <-stirred:
	case <-w.ctx.Done():
	}
	return w.sleep(w.ctx, s.between(time.Millisecond, 3*time.Second))
}

func (w *world) record(e event) { w.locked(func() { w.recordLocked(e) }) }

// recordLocked ends the world at the first violation.
func (w *world) recordLocked(e event) {
	if w.ctx.Err() != nil || w.checker.violation != nil {
		w.cancel()
		return
	}
	w.history = append(w.history, entry{time.Since(w.began), e})
	w.checker.read(e)
	if len(w.history) > maxEvents {
		job, _ := e.describe()
		w.checker.violate(8, job, "the controllers are still busy after %d events", maxEvents)
	}
}

// allJobs is in a fixed order.
func (w *world) allJobs() []grouping.Job {
	return slices.SortedFunc(maps.Keys(w.jobs), compareJobs)
}

// failure describes the violation, if there was one.
func (w *world) failure() string {
	v := w.checker.violation
	if v == nil {
		return ""
	}
	return fmt.Sprintf("%s\n%+v\n%s%[1]s", v, w.settings, w.history.about(v.job))
}
