package grouping

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/internal/subscribers"
)

// An Index holds objects by project, job and submission. It is safe for
// concurrent use, and is a [cache.ResourceEventHandler] for the caller's
// informer. The zero value is an empty index with the default scheme.
//
// A change takes constant time, and a query looks only at the job or project
// that it names. Results are ordered by project, job, submission ID and object
// name. The slices are the caller's; the objects are shared and read-only.
type Index[T metav1.Object] struct {
	schemes     []Scheme
	subscribers subscribers.List[Job]

	mu sync.RWMutex
	// An update replaces an entry and changes only the position of any other,
	// so queries can sort and read entries after they have let go of the lock.
	entries  map[objectKey]*entry[T]
	projects map[Project]map[string]group[T]
}

var _ cache.ResourceEventHandler = (*Index[metav1.Object])(nil)

// NewIndex returns an empty index that reads each object with the first of the
// schemes that can, or with the default scheme if none is given. Pass [Presets]
// to group as [Detect] does; jobs of different systems then share a group if
// their namespace, project and name are equal.
func NewIndex[T metav1.Object](schemes ...Scheme) *Index[T] {
	return &Index[T]{schemes: slices.Clone(schemes)}
}

// Set adds obj in place of any object of the same kind, namespace and name. It
// reports whether obj belongs to a job; if not, it is kept in [Index.Unkeyed].
// A nil obj is ignored. Objects that do not tell their kind, such as bare
// metadata, are told apart by UID.
func (x *Index[T]) Set(obj T) bool {
	if nilcheck.IsNil(obj) {
		return false
	}
	sub, keyed := x.read(obj)
	if old := x.set(&entry[T]{key: keyOf(obj), sub: sub, obj: obj}); old != nil && old.sub.Job != sub.Job {
		x.notify(old.sub.Job)
	}
	x.notify(sub.Job)
	return keyed
}

func (x *Index[T]) set(e *entry[T]) (old *entry[T]) {
	sub := e.sub
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.entries == nil {
		x.entries, x.projects = map[objectKey]*entry[T]{}, map[Project]map[string]group[T]{}
	}
	old = x.entries[e.key]
	x.entries[e.key] = e
	if old != nil && old.sub.Job == sub.Job {
		e.at = old.at
		x.group(sub.Job)[e.at] = e
		return old
	}
	if old != nil {
		x.setGroup(old.sub.Job, x.group(old.sub.Job).without(old))
	}
	x.setGroup(sub.Job, x.group(sub.Job).with(e))
	return old
}

// Subscribe calls changed after an object of a job was set or deleted, and for both jobs when one
// moves. changed may query the index, can run concurrently, and must not block.
func (x *Index[T]) Subscribe(changed func(Job)) (cancel func()) { return x.subscribers.Add(changed) }

func (x *Index[T]) notify(job Job) {
	if job != (Job{}) {
		x.subscribers.Notify(job)
	}
}

// Delete removes the object of obj's kind, namespace and name, whatever obj's
// labels now say. It keeps a newer object of that name with another UID.
func (x *Index[T]) Delete(obj T) {
	if !nilcheck.IsNil(obj) {
		x.notify(x.delete(obj))
	}
}

// delete returns the job that has lost an object, if any.
func (x *Index[T]) delete(obj T) Job {
	key, uid := keyOf(obj), obj.GetUID()
	x.mu.Lock()
	defer x.mu.Unlock()
	e := x.entries[key]
	if e == nil {
		return Job{}
	}
	if held := e.obj.GetUID(); held != "" && uid != "" && held != uid {
		return Job{}
	}
	delete(x.entries, key)
	x.setGroup(e.sub.Job, x.group(e.sub.Job).without(e))
	return e.sub.Job
}

// OnAdd calls [Index.Set]. Like the other handlers it ignores what is not a T.
func (x *Index[T]) OnAdd(obj any, _ bool) {
	if t, ok := obj.(T); ok {
		x.Set(t)
	}
}

// OnUpdate calls [Index.Set] with the new object.
func (x *Index[T]) OnUpdate(old, obj any) {
	x.OnAdd(obj, false)
	// A relist shows a name that was used again as an update.
	before, _ := old.(T)
	if after, _ := obj.(T); !nilcheck.IsNil(before) && !nilcheck.IsNil(after) && keyOf(before) != keyOf(after) {
		x.Delete(before)
	}
}

// OnDelete calls [Index.Delete] with the object, or with a tombstone's.
func (x *Index[T]) OnDelete(obj any) {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	if t, ok := obj.(T); ok {
		x.Delete(t)
	}
}

// Len returns the number of objects, unkeyed ones included.
func (x *Index[T]) Len() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return len(x.entries)
}

// Project returns the objects of all the project's jobs.
func (x *Index[T]) Project(project Project) []T {
	var found group[T]
	x.mu.RLock()
	for name, g := range x.projects[project] {
		if name != "" {
			found = append(found, g...)
		}
	}
	x.mu.RUnlock()
	return found.sorted().objects()
}

// Job returns the job's objects, of every submission and of none.
func (x *Index[T]) Job(job Job) []T {
	return x.query(job, func(string) bool { return job.Name != "" })
}

// Submission returns the objects that carry exactly sub's ID. For an empty ID
// those are the objects of the job as a whole.
func (x *Index[T]) Submission(sub Submission) []T {
	return x.query(sub.Job, func(id string) bool { return sub.Job.Name != "" && id == sub.ID })
}

// OtherSubmissions returns the objects of the job's submissions other than sub.
// Objects of the job as a whole belong to no submission and are not included.
func (x *Index[T]) OtherSubmissions(sub Submission) []T {
	return x.query(sub.Job, func(id string) bool { return id != "" && id != sub.ID })
}

// Unkeyed returns the objects that no scheme of the index could read, ordered
// by namespace and name.
func (x *Index[T]) Unkeyed() []T {
	// They are filed under the zero Job, which no scheme ever reads.
	return x.query(Job{}, func(string) bool { return true })
}

func (x *Index[T]) query(job Job, wants func(id string) bool) []T {
	x.mu.RLock()
	found := slices.Clone(x.group(job))
	x.mu.RUnlock()
	found = slices.DeleteFunc(found, func(e *entry[T]) bool { return !wants(e.sub.ID) })
	return found.sorted().objects()
}

func (x *Index[T]) read(obj T) (Submission, bool) {
	if len(x.schemes) == 0 {
		return Scheme{}.Read(obj)
	}
	_, sub, ok := readFirst(x.schemes, obj)
	return sub, ok
}

func (x *Index[T]) group(job Job) group[T] { return x.projects[job.project()][job.Name] }

// setGroup stores a job's group, and frees whatever an empty one leaves empty.
func (x *Index[T]) setGroup(job Job, g group[T]) {
	jobs := x.projects[job.project()]
	if jobs == nil {
		jobs = map[string]group[T]{}
		x.projects[job.project()] = jobs
	}
	if len(g) > 0 {
		jobs[job.Name] = g
	} else if delete(jobs, job.Name); len(jobs) == 0 {
		delete(x.projects, job.project())
	}
}
