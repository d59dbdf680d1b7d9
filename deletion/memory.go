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
	// submissions has the ID of each pod and object that has carried the job's keys.
	submissions map[identity]string
	// listed is when a pass last got as far as the pods' deletes, and backlog has those that it left unsent.
	listed  time.Time
	backlog []identity
}

func newSeen(now time.Time) seen {
	return seen{began: now, pods: map[identity]*corev1.Pod{}, objects: map[objectID]metav1.Object{}, submissions: map[identity]string{}}
}

// memory carries what was seen of a job from one call to the next, whatever their targets. Without
// it, a pod that lost its labels between two steps would be mistaken for gone.
type memory struct {
	mu    sync.Mutex
	jobs  map[grouping.Job]map[memoryKey]remembered
	swept time.Time
}

type memoryKey struct {
	submission     string
	owners, others int // an objectID means nothing to a target with other kinds
}

type remembered struct {
	seen
	stored time.Time
}

func (t Target) memoryKey() memoryKey {
	return memoryKey{t.sub.ID, len(t.owners), len(t.others)}
}

// recall returns a copy of what earlier calls saw of target. strays are the objects that other targets saw of it.
func (m *memory) recall(target Target, now time.Time) (s seen, strays map[identity]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep(now)
	s, strays = newSeen(now), map[identity]bool{}
	targets := m.jobs[target.sub.Job]
	if own, ok := targets[target.memoryKey()]; ok {
		s = own.seen
		s.pods, s.objects, s.submissions = maps.Clone(s.pods), maps.Clone(s.objects), maps.Clone(s.submissions)
	}
	for key, other := range targets {
		if key == target.memoryKey() {
			continue
		}
		covers := func(id identity) bool {
			submission, keyed := other.submissions[id]
			return keyed && (target.kind == wholeJob || submission == target.sub.ID)
		}
		for id, pod := range other.pods {
			if _, known := s.pods[id]; pod != nil && !known && covers(id) {
				s.pods[id], s.submissions[id] = pod, other.submissions[id]
			}
		}
		for id, obj := range other.objects {
			if obj != nil && id.uid != "" && covers(id.identity) {
				strays[id.identity] = true
			}
		}
	}
	return s, strays
}

func (m *memory) sweep(now time.Time) {
	if now.Sub(m.swept) < forgetAfter/4 {
		return
	}
	m.swept = now
	maps.DeleteFunc(m.jobs, func(_ grouping.Job, targets map[memoryKey]remembered) bool {
		maps.DeleteFunc(targets, func(_ memoryKey, r remembered) bool { return now.Sub(r.stored) >= forgetAfter })
		return len(targets) == 0
	})
}

// store merges what t has seen with what concurrent calls have, and forgets a teardown that is done.
func (m *memory) store(t *progress, done bool) {
	if t.target.kind == podSet {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	job, key := t.target.sub.Job, t.target.memoryKey()
	r, ok := m.jobs[job][key]
	if !ok {
		r.seen = newSeen(t.began)
	}
	r.stored, r.listed, r.backlog = t.opts.Clock.Now(), t.listed, t.backlog
	maps.Copy(r.pods, t.pods)
	maps.Copy(r.objects, t.objects)
	maps.Copy(r.submissions, t.submissions)
	maps.DeleteFunc(r.pods, func(id identity, _ *corev1.Pod) bool { return t.spared.Has(id) })
	maps.DeleteFunc(r.objects, func(id objectID, _ metav1.Object) bool { return t.spared.Has(id.identity) })
	for _, pod := range r.pods {
		done = done && !t.remains(pod)
	}
	for _, other := range m.jobs[job] {
		for id := range other.pods {
			if pod, known := t.pods[id]; known && pod == nil {
				other.pods[id] = nil
			}
		}
	}

	if done || len(r.pods)+len(r.objects)+len(t.creating) == 0 {
		if delete(m.jobs[job], key); len(m.jobs[job]) == 0 {
			delete(m.jobs, job)
		}
		return
	}
	if m.jobs[job] == nil {
		m.jobs[job] = map[memoryKey]remembered{}
	}
	m.jobs[job][key] = r
}
