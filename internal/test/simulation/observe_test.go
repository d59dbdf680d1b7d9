package simulation

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/podtest"
)

// observe writes each committed change to the history, and sets off what reacts
// to it. The methods that it calls run under the world's lock.
func (w *world) observe(change podtest.Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	by := w.serving
	if by != nil && by.call.process != change.Client {
		by = nil
	}
	switch obj := cmp.Or(change.New, change.Old); {
	case change.Resource == "events":
	case change.Resource == "pods":
		e := podChanged{client: change.Client, by: by}
		e.old, _ = change.Old.(*corev1.Pod)
		e.new, _ = change.New.(*corev1.Pod)
		w.observePod(e)
	case !isRecord(obj.GetName()) && change.Resource != runs.Resource:
		w.observeResource(resourceChanged{by, change.Old, change.New})
	case change.New == nil:
		w.observeStatus(statusChanged{job: jobOf(obj), by: by, removed: true})
	case by != nil: // the user's is a blank one
		status, err := statusIn(obj)
		if err != nil {
			w.t.Error(err) // not on the test's goroutine
		}
		e := statusChanged{job: jobOf(obj), by: by, status: status}
		w.observeStatus(e)
	}
}

func (w *world) observePod(e podChanged) {
	pod := cmp.Or(e.new, e.old)
	switch {
	case e.old != nil:
	case e.by != nil:
		w.podJobs[pod.Name] = e.by.call.job
	case labelled(pod):
		w.podJobs[pod.Name] = jobOf(pod)
	}
	e.job = w.podJobs[pod.Name]
	w.recordLocked(e)
	if e.old == nil && hasGate(pod, queueGate) {
		w.dequeueLocked(pod)
	}
	if serve := w.lurking[pod.Name]; serve != nil && e.new == nil {
		w.afterLocked(w.dice.roll("lurk", pod.Name).between(100*time.Microsecond, 3*time.Second), serve)
	}
	if e.new == nil && labelled(pod) && !w.calm {
		if s := w.dice.roll("squat", pod.Name); s.chance(w.Squat) {
			w.afterLocked(s.between(100*time.Microsecond, time.Second), func() { w.squat(s, e.job, pod.Name) })
		}
	}
}

// observeResource has a protected ConfigMap go a while after its delete.
func (w *world) observeResource(e resourceChanged) {
	w.recordLocked(e)
	cm, ok := e.new.(*corev1.ConfigMap)
	if !ok || cm.DeletionTimestamp == nil || len(cm.Finalizers) == 0 {
		return
	}
	w.afterLocked(w.dice.roll("protection", cm.Name).between(time.Second, time.Minute), func() {
		_, err := w.cluster.CoreV1().ConfigMaps(cm.Namespace).Patch(w.ctx, cm.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		w.tolerate(err)
	})
}

func (w *world) observeStatus(e statusChanged) {
	e.stored, e.status = e.status, strided(e.status)
	w.recordLocked(e)
	job := w.jobs[e.job]
	if n := len(job.statuses); n > 0 && job.statuses[n-1].State == e.status.State && job.statuses[n-1].Run == e.status.Run {
		job.statuses[n-1] = e.status
	} else {
		job.statuses = append(job.statuses, e.status)
		close(w.stirred)
		w.stirred = make(chan struct{})
	}
	if w.Store == cachedStore || e.by == nil {
		return // its informer wakes the controllers, or the owner's removal does
	}
	// Controllers watch the records, but are not woken by their own answered
	// writes, which would hide a wake-up that the Steward forgot to ask for.
	for _, p := range w.processes {
		if p != nil && (p.name != e.by.call.process || e.by.unanswered) {
			p.enqueue(e.job)
		}
	}
}
