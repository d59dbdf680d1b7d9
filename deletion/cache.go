package deletion

import (
	"errors"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

// podCache is what a Deleter uses of a Marker that is a *podcache.Cache, or embeds one.
type podCache interface {
	Scheme() grouping.Scheme
	Job(grouping.Job) []podcache.Entry
	Creating(grouping.Job) []*corev1.Pod
	MarkGone(*corev1.Pod)
}

// noCache stands in for any other Marker.
type noCache struct{ scheme grouping.Scheme }

func (c noCache) Scheme() grouping.Scheme           { return c.scheme }
func (noCache) Job(grouping.Job) []podcache.Entry   { return nil }
func (noCache) Creating(grouping.Job) []*corev1.Pod { return nil }
func (noCache) MarkGone(*corev1.Pod)                {}

func cacheOf(opts Options) (podCache, error) {
	cache, ok := opts.Marker.(podCache)
	switch {
	case !ok:
		return noCache{opts.Scheme}, nil
	case opts.Scheme != (grouping.Scheme{}) && !reflect.DeepEqual(opts.Scheme.Layout(), cache.Scheme().Layout()):
		return nil, errors.New("deletion: Scheme differs from that of the cache in Marker; leave it out to take the cache's")
	}
	return cache, nil
}

// cached returns the target's pods that the cache knows to have been created.
func (t *progress) cached() (pods []*corev1.Pod) {
	for _, e := range t.cache.Job(t.target.sub.Job) {
		if !e.Unanswered && t.keyed(e.Pod) {
			pods = append(pods, e.Pod)
		}
	}
	return pods
}

// pendingCreates returns the target's pods for which a request of the cache may still take effect.
func (t *progress) pendingCreates() []*corev1.Pod {
	if t.target.kind != podSet {
		return slices.DeleteFunc(t.cache.Creating(t.target.sub.Job), func(pod *corev1.Pod) bool { return !t.keyed(pod) })
	}
	var pods []*corev1.Pod
	asked := map[grouping.Job]bool{}
	for _, pod := range t.target.pods {
		if sub, ok := t.opts.Scheme.Read(pod); ok && pod.UID == "" && !asked[sub.Job] {
			asked[sub.Job], pods = true, append(pods, t.cache.Creating(sub.Job)...)
		}
	}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { _, named := t.pods[byName(pod)]; return !named })
}

// readCache comes before a list, which then shows the pod of every create that is not pending.
func (t *progress) readCache() {
	last := t.creating
	t.creating = t.pendingCreates()
	if t.target.kind == podSet {
		for _, pod := range slices.Concat(last, t.creating) {
			if _, named := t.pods[byName(pod)]; named {
				t.pods[byName(pod)] = pod
			}
		}
	}
	for _, pod := range t.cached() {
		if t.pods[identify(pod)] == nil {
			t.observe(pod)
		}
	}
}

// cacheIsAhead reports whether the cache has a pod or a create that the latest pass did not cover.
func (t *progress) cacheIsAhead() bool {
	return slices.ContainsFunc(t.pendingCreates(), func(pod *corev1.Pod) bool { return !t.spared.Has(identify(pod)) }) ||
		slices.ContainsFunc(t.cached(), func(pod *corev1.Pod) bool { return t.pods[identify(pod)] == nil && !t.spared.Has(identify(pod)) })
}

// setGone takes in the API server's word that the pod does not exist.
func (t *progress) setGone(id identity) {
	mayBeOnItsWay := id.uid == "" && slices.ContainsFunc(t.creating, func(pod *corev1.Pod) bool { return identify(pod) == id })
	if pod := t.pods[id]; pod != nil && !mayBeOnItsWay {
		t.cache.MarkGone(pod)
	}
	t.pods[id] = nil
}

// awaitCache reports whether the cache shows that there is only waiting to do, and if so takes in its pods.
func (t *progress) awaitCache() bool {
	pods, now := t.cached(), t.opts.Clock.Now()
	needsPass := func(pod *corev1.Pod) bool { return t.pods[identify(pod)] == nil || t.blocker(pod, now).Due }
	if !slices.ContainsFunc(pods, t.remains) || slices.ContainsFunc(pods, needsPass) {
		return false
	}
	t.hidden = map[identity]bool{}
	for id, pod := range t.pods {
		t.hidden[id] = pod != nil && t.keyed(pod)
	}
	for _, pod := range pods {
		t.pods[identify(pod)], t.hidden[identify(pod)] = pod, false
	}
	return true
}
