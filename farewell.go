package podsteward

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/podstate"
	"github.com/podsteward/podsteward/podcache"
)

// farewell is how a pod of an active submission went. Steps see only the latest
// state, and a pod can pass through all of its deletion between two of them.
type farewell struct {
	// interrupted is the first state in which it was deleting but unfinished. The
	// kubelet's final delete overwrites the deletion's time, after which an exit 0
	// on SIGTERM would pass for a success.
	interrupted *corev1.Pod
	// last is its state when it left the cache.
	last *corev1.Pod
}

// tappedInformer shows each pod to the Steward before the cache's handler gets it.
type tappedInformer struct {
	podcache.Informer
	steward *Steward
}

func (t tappedInformer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return t.Informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    handler.OnAdd,
		DeleteFunc: handler.OnDelete,
		UpdateFunc: func(old, obj any) {
			if pod, ok := obj.(*corev1.Pod); ok && pod.DeletionTimestamp != nil && !podstate.Finished(pod) {
				submission, _ := t.steward.opts.Scheme.Read(pod)
				t.steward.memories.bid(submission, pod.Name, func(f *farewell) {
					if f.interrupted == nil {
						f.interrupted = pod
					}
				})
			}
			handler.OnUpdate(old, obj)
		},
	})
}

func (ms *memories) keepLastState(last podcache.Entry) {
	ms.bid(last.Submission, last.Pod.Name, func(f *farewell) { f.last = last.Pod })
}

// bid updates a pod's farewell, if its submission is active.
func (ms *memories) bid(submission grouping.Submission, pod string, update func(*farewell)) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m := ms.byJob.Get(submission.Job)
	if m == nil || !m.phase.state.Active() || m.phase.submission != submission.ID {
		return
	}
	if m.farewells == nil {
		m.farewells = map[string]farewell{}
	}
	f := m.farewells[pod]
	update(&f)
	m.farewells[pod] = f
}

func (ms *memories) farewell(m *memory, pod string) farewell {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	return m.farewells[pod]
}

// restore returns pod with the time at which its deletion began, if that was seen.
func (ms *memories) restore(m *memory, pod *corev1.Pod) *corev1.Pod {
	if pod == nil || pod.DeletionTimestamp == nil {
		return pod
	}
	first := ms.farewell(m, pod.Name).interrupted
	if first == nil || first.UID != pod.UID {
		return pod
	}
	restored := *pod
	restored.DeletionTimestamp, restored.DeletionGracePeriodSeconds = first.DeletionTimestamp, first.DeletionGracePeriodSeconds
	return &restored
}
