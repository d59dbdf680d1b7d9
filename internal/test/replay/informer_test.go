package replay

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/podcache"
)

// informer tells one handler of pods, in the caller's goroutine.
type informer struct {
	handler cache.ResourceEventHandler
	// shown holds the pods as the handler last saw them, by name.
	shown map[string]*corev1.Pod
	// behind says that a change was hidden, so that the next comes with a relist.
	behind bool
}

func (i *informer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	i.handler, i.shown = handler, map[string]*corev1.Pod{}
	return i, nil
}

func (i *informer) HasSynced() bool { return true }

// watched delivers a change as a watch does.
func (i *informer) watched(pod *corev1.Pod, gone bool) {
	trimmed, _ := podcache.Trim(pod) // It never fails on a pod.
	old := i.shown[pod.Name]
	i.shown[pod.Name] = trimmed.(*corev1.Pod)
	switch {
	case gone:
		delete(i.shown, pod.Name)
		i.handler.OnDelete(trimmed)
	case old == nil:
		i.handler.OnAdd(trimmed, false)
	default:
		i.handler.OnUpdate(old, trimmed)
	}
}

// catchUp relists, if the informer is behind. Of a pod that went meanwhile, the
// handler gets only the state that it had already seen.
func (i *informer) catchUp(present map[string]*corev1.Pod) {
	if !i.behind {
		return
	}
	i.behind = false
	for _, name := range slices.Sorted(maps.Keys(present)) {
		i.watched(present[name], false)
	}
	for _, name := range slices.Sorted(maps.Keys(i.shown)) {
		if last := i.shown[name]; present[name] == nil {
			delete(i.shown, name)
			i.handler.OnDelete(cache.DeletedFinalStateUnknown{Key: last.Namespace + "/" + name, Obj: last})
		}
	}
}
