package podtest

import (
	"container/heap"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/timestamp"
)

// kubelet plays the scheduler, the node controller and every node's kubelet from
// one queue of timers. It is guarded by the cluster's lock.
type kubelet struct {
	cluster *Cluster
	choose  func(*corev1.Pod) Script
	nodes   []string

	down      map[string]bool
	clocks    map[string]time.Duration // each node's offset
	leftovers leftovers
	turn      int // of the next node
	tasks     map[types.UID]*task
	agenda    agenda
	arrivals  uint64
	wake      signal // nil unless Run is running
}

// task is the progress of one pod through its script.
type task struct {
	pod            *corev1.Pod // as stored now; nil once it is gone
	order          uint64      // of creation
	script         Script
	scripted       bool
	started        bool          // the script has begun on a node
	fateAt         time.Time     // zero when no fate is pending
	deletionSeenAt time.Time     // by its kubelet
	stopFrom       time.Time     // when the kubelet began to stop the containers
	pullStates     int           // how many states of a failed pull this script has shown
	crashed        bool          // an exit is shown that a restart will follow
	crashTarget    string        // the Container of the script that it crashed under
	eviction       cause         // set while the kubelet stops the pod for it
	exitedAt       time.Time     // set from the containers' last exit to the last status
	lag            time.Duration // between those two
	lostAt         time.Time     // when its node went silent
	events         []string      // names of the events about it

	due   time.Time
	place int // in the agenda, or -1
}

// Run plays the scheduler, the kubelets and any Options.Controllers until ctx ends,
// and then returns nil. It fails if it is already running or Options.Kubelet
// returns an invalid script.
func (c *Cluster) Run(ctx context.Context) error {
	k, wake := &c.kubelet, make(signal, 1)
	if !k.attach(nil, wake) {
		return errors.New("podtest: Run is already running")
	}
	defer k.attach(wake, nil)
	for ctx.Err() == nil {
		fresh, next, err := k.stepDue()
		switch {
		case err != nil:
			return err
		case fresh != nil:
			if err := k.adopt(fresh); err != nil {
				return err
			}
		case next.IsZero() || next.After(time.Now()):
			wake.wait(ctx, next)
		}
	}
	return nil
}

// Play replaces the script of an existing pod, and counts After from now. What is
// due at once has happened when Play returns, even without Run. A pod that has
// finished stays finished.
func (c *Cluster) Play(namespace, name string, script Script) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	pod, err := c.pods.get(namespace, name)
	if err != nil {
		return err
	}
	return c.kubelet.begin(c.kubelet.tasks[pod.UID], script)
}

// attach swaps the signal that wakes Run, if it is old.
func (k *kubelet) attach(old, wake signal) bool {
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	if k.wake != old {
		return false
	}
	k.wake = wake
	return true
}

// stepDue steps the first task if it is due, and says when to call again. If that
// task has no script yet, it returns its pod instead.
func (k *kubelet) stepDue() (fresh *corev1.Pod, next time.Time, err error) {
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	if m := k.cluster.controllers; m != nil {
		next = m.stepDue()
	}
	if len(k.agenda) == 0 {
		return nil, next, nil
	}
	t := k.agenda[0]
	switch next = timestamp.Earliest(next, t.due); {
	case t.due.After(time.Now()):
		return nil, next, nil
	case !t.scripted:
		return t.pod, next, nil
	}
	return nil, next, k.step(t)
}

// adopt chooses a new pod's script, outside the lock.
func (k *kubelet) adopt(pod *corev1.Pod) error {
	script := defaultScript
	if k.choose != nil {
		script = k.choose(pod.DeepCopy())
	}
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	if t := k.tasks[pod.UID]; t != nil && !t.scripted {
		return k.begin(t, script)
	}
	return nil
}

func (k *kubelet) begin(t *task, script Script) error {
	if err := script.validate(t.pod); err != nil {
		return err
	}
	t.script, t.scripted, t.started, t.fateAt, t.pullStates = script, true, false, time.Time{}, 0
	if !k.down[t.pod.Spec.NodeName] {
		k.regain(t)
	}
	return k.step(t)
}

// notice keeps the tasks in line with the stored pods.
func (k *kubelet) notice(old, pod *corev1.Pod) {
	switch {
	case old == nil:
		k.arrivals++
		t := &task{pod: pod, order: k.arrivals, place: -1}
		put(&k.tasks, pod.UID, t)
		k.plan(t, time.Now())
	case pod == nil:
		t := k.tasks[old.UID]
		k.leftovers.add(old, !t.lostAt.IsZero() || k.down[old.Spec.NodeName])
		t.pod = nil
		k.plan(t, time.Time{})
		drop(&k.tasks, old.UID)
		for _, name := range t.events {
			if event, ok := k.cluster.events.lookup(old.Namespace, name); ok {
				k.cluster.events.remove(byKubelet, event)
			}
		}
	default:
		t := k.tasks[pod.UID]
		t.pod = pod
		// The generation covers the spec and the start of a deletion.
		if t.scripted && (pod.Generation != old.Generation || pod.Spec.NodeName != old.Spec.NodeName || pod.DeletionTimestamp != nil) {
			k.plan(t, time.Now())
		}
	}
}

// plan sets when t is stepped next. The zero time is never.
func (k *kubelet) plan(t *task, due time.Time) {
	if t.place >= 0 {
		heap.Remove(&k.agenda, t.place)
	}
	if t.due = due; !due.IsZero() {
		heap.Push(&k.agenda, t)
		k.wake.notify()
	}
}

// agenda is a heap of tasks: the earliest first, and then the oldest pod.
type agenda []*task

func (a agenda) Len() int { return len(a) }

func (a agenda) Less(i, j int) bool {
	if order := a[i].due.Compare(a[j].due); order != 0 {
		return order < 0
	}
	return a[i].order < a[j].order
}

func (a agenda) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].place, a[j].place = i, j
}

func (a *agenda) Push(x any) {
	t := x.(*task)
	t.place = len(*a)
	*a = append(*a, t)
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	t := (*a)[last]
	t.place, (*a)[last] = -1, nil
	if *a = (*a)[:last]; last == 0 {
		*a = nil
	}
	return t
}
