package tracking_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

type change struct {
	kind watch.EventType
	pod  *corev1.Pod
}

// history is every change to a namespace's pods, in the server's order.
type history struct {
	mu      sync.Mutex
	changes []change
}

func watchPods(t *testing.T, pods typedcorev1.PodInterface) *history {
	list, err := pods.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	watcher, err := watchtools.NewRetryWatcherWithContext(t.Context(), list.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
	require.NoError(t, err)
	h := &history{}
	go func() {
		for event := range watcher.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				h.mu.Lock()
				h.changes = append(h.changes, change{event.Type, pod})
				h.mu.Unlock()
			}
		}
	}()
	return h
}

func (h *history) soFar() []change {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.changes)
}

func (h *history) String() string {
	var text strings.Builder
	for _, c := range h.soFar() {
		fmt.Fprintln(&text, c.kind, describe(c.pod))
	}
	return text.String()
}

func describe(pod *corev1.Pod) string {
	return fmt.Sprintf("%s: %s, deleted %t, finalizers %q, gates %q", pod.Name, pod.Status.Phase, pod.DeletionTimestamp != nil, pod.Finalizers, gatesOf(pod))
}

// changes returns the history up to now. A last pod, which no scheduler takes, marks that point.
func (s *site) changes() []change {
	s.t.Helper()
	mark := template()
	mark.GenerateName, mark.Spec.SchedulerName = "mark-", "none"
	mark, err := s.podClient.Create(s.t.Context(), mark, metav1.CreateOptions{})
	require.NoError(s.t, err)
	require.NoError(s.t, s.podClient.Delete(s.t.Context(), mark.Name, metav1.DeleteOptions{}))
	require.Eventually(s.t, func() bool {
		return slices.ContainsFunc(s.history.soFar(), func(c change) bool { return c.pod.UID == mark.UID })
	}, patience, tick)
	return slices.DeleteFunc(s.history.soFar(), func(c change) bool { return c.pod.Labels[jobLabel] == "" })
}

// checkStarts checks the history of gangs of that size, and returns how many pods were
// created. Each pod starts with our finalizer and gate, no member has two pods at once,
// and no gate is lifted before each member of the submission has had a pod.
func (s *site) checkStarts(members int) (created int) {
	s.t.Helper()
	type member struct{ job, index string }
	present, started := map[member]string{}, map[string]map[string]bool{}
	for _, c := range s.changes() {
		m, submission := member{c.pod.Labels[jobLabel], c.pod.Labels[memberLabel]}, c.pod.Labels["podsteward.dev/submission"]
		gated := slices.Contains(gatesOf(c.pod), gate)
		switch c.kind {
		case watch.Added:
			created++
			assert.True(s.t, gated && slices.Contains(c.pod.Finalizers, finalizer), "created as %s", describe(c.pod))
			assert.Empty(s.t, present[m], "%s is its member's second pod", c.pod.Name)
			present[m] = c.pod.Name
			if started[submission] == nil {
				started[submission] = map[string]bool{}
			}
			started[submission][m.index] = true
		case watch.Deleted:
			delete(present, m)
		}
		if !gated {
			assert.Len(s.t, started[submission], members, "%s was let through the gate too soon", c.pod.Name)
		}
	}
	return created
}
