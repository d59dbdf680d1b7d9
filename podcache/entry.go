package podcache

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/grouping"
)

// State says how the cache knows of a pod.
type State uint8

const (
	// Assumed means that a create was sent and the informer has not shown the pod.
	Assumed State = iota
	// Observed means that the informer shows the pod.
	Observed
	// Deleting means that the pod, assumed or observed, has a deletionTimestamp
	// or was marked with [Cache.MarkDeleting].
	Deleting
)

// String returns the name of the constant.
func (s State) String() string {
	switch s {
	case Assumed:
		return "Assumed"
	case Observed:
		return "Observed"
	case Deleting:
		return "Deleting"
	}
	return fmt.Sprintf("State(%d)", uint8(s))
}

// Entry is what the cache knows of one pod at one moment.
type Entry struct {
	// Pod is shared and read-only. A terminating one has annotations under
	// podsteward.dev/seen-, which the server's lacks. They tell package issues in
	// what order its deletion and its containers' exits were seen.
	Pod        *corev1.Pod
	Submission grouping.Submission
	State      State
	// Unanswered means that the pod's create is in flight or of unknown
	// outcome. Pod is then what was sent, and may not exist.
	Unanswered bool
	// Marked means that this process asked for the pod's deletion. It outlasts
	// the mark's TTL.
	Marked bool
	// Expires is when a pod that the informer has not shown is next read from
	// the API server. It is zero once the informer has shown the pod.
	Expires time.Time
}

// entry is an Entry with its place in the cache. The functions in this file
// need the cache's lock.
type entry struct {
	Entry
	name, uid      string      // the pod's; see pack
	job            *jobEntries // nil once the entry has left the cache
	index          int         // in job.entries
	shown          bool        // by the informer
	mark           *mark
	intent         intent // zero unless Unanswered
	earlier, later *entry // in the expiry queue, unless shown
}

// jobEntries is unordered, so that removing an entry moves only one other.
type jobEntries struct {
	entries []*entry
	inline  [smallJob]*entry // backs entries until the job outgrows it
}

// smallJob is the size up to which a job is stored and read without a slice on
// the heap.
const smallJob = 8

func (e *entry) held() bool { return e.job != nil }

func (e *entry) key() types.NamespacedName {
	return types.NamespacedName{Namespace: e.Submission.Job.Namespace, Name: e.name}
}

// pack moves strings into one block of memory. A decoded pod has them scattered,
// and in a large cache each that a lookup compares is a trip to main memory.
func pack(fields ...*string) {
	size := 0
	for _, field := range fields {
		size += len(*field)
	}
	var block strings.Builder
	block.Grow(size)
	for _, field := range fields {
		start := block.Len()
		block.WriteString(*field)
		*field = block.String()[start:]
	}
}

func nameOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

// sameMember reports whether two pods are the same member of one submission.
func (c *Cache) sameMember(a, b *corev1.Pod) bool {
	subA, keyedA := c.opts.Scheme.Read(a)
	subB, keyedB := c.opts.Scheme.Read(b)
	return keyedA && keyedB && subA == subB && c.opts.Scheme.Member(a) == c.opts.Scheme.Member(b)
}

// samePod reports whether two objects of one name are the same pod. The keys
// stand in for a missing UID.
func (c *Cache) samePod(a, b *corev1.Pod) bool {
	if a.UID != "" && b.UID != "" {
		return a.UID == b.UID
	}
	return c.sameMember(a, b)
}

// find returns the entry of pod's name whose pod is the same as pod, or nil.
func (c *Cache) find(pod *corev1.Pod, same func(a, b *corev1.Pod) bool) *entry {
	name := nameOf(pod)
	if e := c.observed.Get(name); e != nil && same(e.Pod, pod) {
		return e
	}
	for _, e := range c.assumed.Get(name) {
		if same(e.Pod, pod) {
			return e
		}
	}
	return nil
}

// add files pod as Observed or Assumed, or returns nil if it has no keys. It
// inherits the mark of previous, an entry that it replaces, which may be nil.
func (c *Cache) add(pod *corev1.Pod, as State, previous *entry) *entry {
	sub, keyed := c.opts.Scheme.Read(pod)
	if !keyed {
		return nil
	}
	name, uid := pod.Name, string(pod.UID)
	pack(&sub.Job.Namespace, &name, &sub.Job.Project, &sub.Job.Name, &sub.ID, &uid)
	job := c.jobs.Get(sub.Job)
	if job == nil {
		job = &jobEntries{}
		job.entries = job.inline[:0]
		c.jobs.Set(sub.Job, job)
	}
	e := &entry{
		Entry: Entry{Pod: pod, Submission: sub, State: as},
		name:  name, uid: uid, job: job, index: len(job.entries), shown: as == Observed,
	}
	if job.entries = append(job.entries, e); cap(job.entries) > smallJob {
		clear(job.inline[:]) // or it would keep removed pods alive
	}
	if e.shown {
		c.observed.Set(e.key(), e)
	} else {
		c.assumed.add(e.key(), e)
		e.Expires = c.opts.Clock.Now().Add(c.opts.AssumeTTL)
		c.expiries.push(e)
	}
	if previous != nil && previous.markedAs(pod.UID) {
		e.mark = previous.mark
	}
	c.counts[as]++
	c.restate(e)
	return e
}

// remove takes a held entry out of the cache.
func (c *Cache) remove(e *entry) {
	entries := e.job.entries
	last := len(entries) - 1
	entries[last].index = e.index
	entries[e.index] = entries[last]
	entries[last] = nil
	e.job.entries = entries[:last]
	e.job = nil
	if last == 0 {
		c.jobs.Delete(e.Submission.Job)
	}
	if e.shown {
		c.observed.Delete(e.key())
	} else {
		c.assumed.remove(e.key(), e)
		c.expiries.remove(e)
	}
	c.counts[e.State]--
}

// restate derives a held entry's state anew, after its pod or mark changed.
func (c *Cache) restate(e *entry) {
	c.counts[e.State]--
	e.Marked = e.mark != nil
	switch {
	case e.Marked || e.Pod.DeletionTimestamp != nil:
		e.State = Deleting
	case !e.shown:
		e.State = Assumed
	default:
		e.State = Observed
	}
	c.counts[e.State]++
}
