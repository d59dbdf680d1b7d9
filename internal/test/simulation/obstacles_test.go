package simulation

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// obstacle is a kind of request that fails for as long as it stands, where a
// mishap befalls one. An empty name means all.
type obstacle struct{ verb, resource, name string }

func (o obstacle) String() string { return strings.TrimSpace(o.verb + " " + o.resource + " " + o.name) }

var (
	createsDenied    = obstacle{verb: "create", resource: "pods"}
	patchesForbidden = obstacle{verb: "patch", resource: "pods"}
	kindUnlisted     = obstacle{verb: "list", resource: "configmaps"}
	ownersProtected  = obstacle{verb: "delete", resource: "jobs"}
	evidenceDown     = obstacle{verb: "create", resource: evidenceHook}
	recoveryDown     = obstacle{verb: "create", resource: recoverHook}
	outcomeDown      = obstacle{verb: "create", resource: outcomeHook}
	eventsDown       = obstacle{verb: "list", resource: "events"}

	// errHang is no answer until the caller gives up, and errDeaf none for long after.
	errHang, errDeaf = errors.New("hangs"), errors.New("hangs, and ignores its context")
	errDown          = errors.New("the service is down")
)

// forbidden is the answer to a controller whose Role lacks the right.
func forbidden(o obstacle) error {
	return apierrors.NewForbidden(corev1.Resource(o.resource), "", fmt.Errorf(`user "controller" cannot %s resource %q`, o.verb, o.resource))
}

func deleteDenied(pod string) obstacle { return obstacle{"delete", "pods", pod} }

func webhookDenial(code int32) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Message: `admission webhook "policy.example.com" denied the request: not now`,
	}}
}

// raiseObstacle draws one of those that the history's controllers can meet.
func (w *world) raiseObstacle(s stream) {
	choices := []obstacle{createsDenied, eventsDown}
	offer := func(when bool, o ...obstacle) {
		if when {
			choices = append(choices, o...)
		}
	}
	offer(w.Features != basicFeatures && w.Features != foreignPods || w.Inject > 0, patchesForbidden)
	offer(w.Resources, kindUnlisted, kindUnlisted)
	offer(w.BatchJobs, ownersProtected, ownersProtected)
	offer(w.Evidence, evidenceDown, evidenceDown)
	offer(w.Recover, recoveryDown)
	offer(w.Outcome, outcomeDown, outcomeDown)
	if s.chance(0.15) { // etcd is down for pods, so no create gets a clear answer
		w.setObstacle(createsDenied, errTimeout)
		w.after(s.between(5*time.Second, 2*time.Minute), func() { w.setObstacle(createsDenied, nil) })
		return
	}
	switch o := pick(s, choices...); o {
	case createsDenied, ownersProtected:
		w.obstruct(s, o, webhookDenial(pick[int32](s, http.StatusBadRequest, http.StatusForbidden, http.StatusInternalServerError)))
	case patchesForbidden:
		w.obstruct(s, o, forbidden(o))
	case eventsDown:
		w.obstruct(s, o, pick(s, errDown, errHang, errDeaf, forbidden(o)))
	case kindUnlisted:
		w.obstruct(s, o, errDown)
	default:
		w.obstruct(s, o, pick(s, errDown, errHang, errDeaf))
	}
}

func (w *world) obstruct(s stream, o obstacle, answer error) {
	w.setObstacle(o, answer)
	w.undo(s, func() { w.setObstacle(o, nil) })
}

// setObstacle clears the obstacle if answer is nil.
func (w *world) setObstacle(o obstacle, answer error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.obstacles[o] = answer; answer == nil {
		delete(w.obstacles, o)
	}
	w.recordLocked(obstacleChanged{o, answer})
}

func (w *world) clearObstacles() {
	byName := func(a, b obstacle) int { return strings.Compare(a.String(), b.String()) }
	for _, o := range read(w, func() []obstacle { return slices.SortedFunc(maps.Keys(w.obstacles), byName) }) {
		w.setObstacle(o, nil)
	}
}

// obstacleTo returns the answer that the request gets in place of the real one.
func (w *world) obstacleTo(r *request) error {
	return read(w, func() error {
		if answer := w.obstacles[obstacle{r.Verb, r.Resource, r.Name}]; answer != nil {
			return answer
		}
		return w.obstacles[obstacle{verb: r.Verb, resource: r.Resource}]
	})
}

// admit is a mutating webhook. All but the proxy and ill health is only for the pods that Stewards create.
func (w *world) admit(pod, old *corev1.Pod) error {
	if old != nil || hasNoContainer(pod) || hasArg(pod, strangerArg) {
		return nil
	}
	if w.dice.roll("mesh", pod.Name).chance(w.Inject) {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: proxy, Image: "example.com/proxy:1"})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if main := &pod.Spec.Containers[0]; main.LivenessProbe != nil && !w.calm && w.dice.roll("health", pod.Name).chance(w.Doom) {
		main.Args = append(main.Args, unhealthyArg)
	}
	if w.calm || w.serving == nil || w.serving.call.method != callSync || w.serving.Name != pod.Name {
		return nil
	}
	s, job := w.dice.roll("webhook", pod.Name), w.serving.call.job
	member, _ := memberOf(pod)
	// A stray that has lost its labels too has nothing left to be found by.
	if s.chance(w.Strip) && wants(w.jobs[job].status(), pod.Labels[submissionLabel], member, generationOf(pod)) {
		w.recordLocked(fault{job, "a webhook replaces labels and annotations", pod.Name})
		pod.Labels, pod.Annotations = map[string]string{"team": "a"}, map[string]string{"injected": "true"}
	}
	if s.chance(w.Queue) {
		w.recordLocked(fault{job, "a webhook adds a gate and a finalizer", pod.Name})
		pod.Spec.SchedulingGates = slices.Insert(pod.Spec.SchedulingGates, 0, corev1.PodSchedulingGate{Name: queueGate})
		pod.Finalizers = slices.Insert(pod.Finalizers, 0, finalizer)
	}
	return nil
}

func hasNoContainer(pod *corev1.Pod) bool { return len(pod.Spec.Containers) == 0 }

// dequeueLocked plays the queue that the webhook belongs to.
func (w *world) dequeueLocked(pod *corev1.Pod) {
	w.afterLocked(w.dice.roll("queue", pod.Name).between(10*time.Millisecond, 20*time.Second), func() {
		w.update(pod, func(pod *corev1.Pod) {
			pod.Spec.SchedulingGates = without(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: queueGate})
			pod.Finalizers = without(pod.Finalizers, finalizer)
			// On a real server the scheduler's next write leaves this, the only trace of when the gate went.
			pod.ManagedFields = []metav1.ManagedFieldsEntry{{Operation: metav1.ManagedFieldsOperationUpdate, Subresource: "status", Time: ptr.To(metav1.Now())}}
		})
	})
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
}
