package deletion

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
)

// forgetAfter is how long an unfinished teardown is remembered after its last pass.
const forgetAfter = time.Hour

// seen has the last known state of all that a teardown has come across. A nil value is gone.
type seen struct {
	began   time.Time
	pods    map[identity]*corev1.Pod
	objects map[objectID]metav1.Object
}

func newSeen(now time.Time) seen {
	return seen{began: now, pods: map[identity]*corev1.Pod{}, objects: map[objectID]metav1.Object{}}
}

// memory carries what was seen of a job or submission from one call to the next. Without it, a pod
// that lost its labels between two steps would be mistaken for gone.
type memory struct {
	mu        sync.Mutex
	teardowns map[memoryKey]remembered
	swept     time.Time
}

type memoryKey struct {
	sub            grouping.Submission
	owners, others int // an objectID means nothing to a target with other kinds
}

type remembered struct {
	seen
	stored time.Time
}

func (t Target) memoryKey() memoryKey {
	return memoryKey{t.sub, len(t.owners), len(t.others)}
}

// recall returns a copy of what earlier calls saw of target.
func (m *memory) recall(target Target, now time.Time) seen {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.Sub(m.swept) >= forgetAfter/4 {
		m.swept = now
		maps.DeleteFunc(m.teardowns, func(_ memoryKey, r remembered) bool { return now.Sub(r.stored) >= forgetAfter })
	}
	r, ok := m.teardowns[target.memoryKey()]
	if !ok {
		return newSeen(now)
	}
	return seen{began: r.began, pods: maps.Clone(r.pods), objects: maps.Clone(r.objects)}
}

// store merges what t has seen with what concurrent calls have, and forgets a teardown that is done.
func (m *memory) store(t *progress, done bool) {
	if t.target.kind == podSet {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	key := t.target.memoryKey()
	r, ok := m.teardowns[key]
	if !ok {
		r.seen = newSeen(t.began)
	}
	r.stored = t.opts.Clock.Now()
	maps.Copy(r.pods, t.pods)
	maps.Copy(r.objects, t.objects)
	maps.DeleteFunc(r.pods, func(id identity, _ *corev1.Pod) bool { return t.spared.Has(id) })
	maps.DeleteFunc(r.objects, func(id objectID, _ metav1.Object) bool { return t.spared.Has(id.identity) })
	for _, pod := range r.pods {
		done = done && !t.remains(pod)
	}

	if done || len(r.pods)+len(r.objects) == 0 {
		if delete(m.teardowns, key); len(m.teardowns) == 0 {
			m.teardowns = nil // a map keeps the space of its largest size
		}
		return
	}
	if m.teardowns == nil {
		m.teardowns = map[memoryKey]remembered{}
	}
	m.teardowns[key] = r
}
