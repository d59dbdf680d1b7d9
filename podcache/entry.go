package podcache

import (
	"container/list"
	"fmt"
	"slices"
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
	job    *jobEntries // nil once the entry has left the cache
	index  int         // in job.entries
	shown  bool        // by the informer
	gone   bool        // though shown: only the callbacks still see it
	mark   *mark
	intent intent        // zero unless Unanswered
	expiry *list.Element // in the cache's expiries, unless shown
}

// jobEntries is unordered, so that removing an entry moves only one other.
type jobEntries struct{ entries []*entry }

func (e *entry) held() bool { return e.job != nil }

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
	return c.findNamed(nameOf(pod), func(e *entry) bool { return !e.gone && same(e.Pod, pod) })
}

// findForEvent is find for the informer, which may still speak of a pod that is known to be gone.
func (c *Cache) findForEvent(pod *corev1.Pod) *entry {
	gone := c.isGone(pod)
	return c.findNamed(nameOf(pod), func(e *entry) bool { return c.samePod(e.Pod, pod) && (!gone || !e.Unanswered) })
}

func (c *Cache) findNamed(name types.NamespacedName, match func(*entry) bool) *entry {
	if e := c.observed[name]; e != nil && match(e) {
		return e
	}
	if i := slices.IndexFunc(c.assumed[name], match); i >= 0 {
		return c.assumed[name][i]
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
	job := c.jobs[sub.Job]
	if job == nil {
		job = &jobEntries{}
		c.jobs[sub.Job] = job
	}
	e := &entry{Entry: Entry{Pod: pod, Submission: sub, State: as}, job: job, index: len(job.entries), shown: as == Observed}
	job.entries = append(job.entries, e)
	if e.shown {
		c.observed[nameOf(e.Pod)] = e
	} else {
		c.assumed.add(nameOf(e.Pod), e)
		e.Expires = c.opts.Clock.Now().Add(c.opts.AssumeTTL)
		e.expiry = c.expiries.PushBack(e)
	}
	if previous != nil && previous.markedAs(pod.UID) {
		e.mark = previous.mark
	}
	c.counts[as]++
	c.restate(e)
	if e.shown && c.isGone(pod) {
		c.hide(e)
	}
	return e
}

// hide keeps a shown entry from readers until the informer removes it.
func (c *Cache) hide(e *entry) {
	e.gone = true
	c.hidden++
	c.restate(e)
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
		delete(c.jobs, e.Submission.Job)
	}
	if e.shown {
		delete(c.observed, nameOf(e.Pod))
	} else {
		c.assumed.remove(nameOf(e.Pod), e)
		c.expiries.Remove(e.expiry)
	}
	if c.counts[e.State]--; e.gone {
		c.hidden--
	}
}

// restate derives a held entry's state anew, after its pod or mark changed.
func (c *Cache) restate(e *entry) {
	c.counts[e.State]--
	e.Marked = e.mark != nil
	switch {
	case e.Marked || e.gone || e.Pod.DeletionTimestamp != nil:
		e.State = Deleting
	case !e.shown:
		e.State = Assumed
	default:
		e.State = Observed
	}
	c.counts[e.State]++
}
