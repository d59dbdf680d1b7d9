package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/podsteward/podsteward/lifecycle"
)

// history is every change to a namespace's pods and ConfigMaps. Both are kept
// in one etcd, so here their resource versions put them in one order.
type history struct {
	t         *testing.T
	client    kubernetes.Interface
	namespace string

	mu      sync.Mutex
	changes []change
}

type change struct {
	kind     watch.EventType
	object   metav1.Object
	revision int
}

func recordHistory(t *testing.T, client kubernetes.Interface, namespace string) *history {
	h := &history{t: t, client: client, namespace: namespace}
	ctx, stop := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	t.Cleanup(func() { stop(); wg.Wait() })

	start, err := client.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	require.NoError(t, err)
	for _, open := range []cache.WatchFuncWithContext{
		client.CoreV1().Pods(namespace).Watch, client.CoreV1().ConfigMaps(namespace).Watch,
	} {
		// A busy server closes a watch that falls behind. This one resumes with no gap.
		watcher, err := watchtools.NewRetryWatcherWithContext(ctx, start.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: open})
		require.NoError(t, err)
		wg.Go(func() {
			for event := range watcher.ResultChan() {
				if object, ok := event.Object.(metav1.Object); ok {
					h.add(event.Type, object)
				}
			}
			assert.Error(t, ctx.Err(), "the history's watch ended early")
		})
	}
	t.Cleanup(func() {
		if !t.Failed() {
			assert.Empty(t, brokenPromises(h.upToNow()))
		}
	})
	return h
}

func (h *history) add(kind watch.EventType, object metav1.Object) {
	revision, err := strconv.Atoi(object.GetResourceVersion())
	if err != nil {
		h.t.Errorf("cannot order the history: %v", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changes = append(h.changes, change{kind, object, revision})
}

func (h *history) snapshot() []change {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.changes)
}

// upToNow returns the changes in order, once the watches have caught up with the server.
func (h *history) upToNow() (changes []change) {
	waitUntil(h.t, "the history has caught up", func() bool {
		pods, err := h.client.CoreV1().Pods(h.namespace).List(context.Background(), metav1.ListOptions{})
		require.NoError(h.t, err)
		records, err := h.client.CoreV1().ConfigMaps(h.namespace).List(context.Background(), metav1.ListOptions{})
		require.NoError(h.t, err)
		live, seen := map[types.UID]string{}, map[types.UID]string{}
		for _, pod := range pods.Items {
			live[pod.UID] = pod.ResourceVersion
		}
		for _, record := range records.Items {
			live[record.UID] = record.ResourceVersion
		}
		changes = h.snapshot()
		for _, c := range changes {
			seen[c.object.GetUID()] = c.object.GetResourceVersion()
			if c.kind == watch.Deleted {
				delete(seen, c.object.GetUID())
			}
		}
		return maps.Equal(live, seen)
	})
	slices.SortFunc(changes, func(a, b change) int { return a.revision - b.revision })
	return changes
}

// podsCreated counts the pods that have ever existed.
func (h *history) podsCreated() (n int) {
	for _, c := range h.upToNow() {
		if _, ok := c.object.(*corev1.Pod); ok && c.kind == watch.Added {
			n++
		}
	}
	return n
}

// entered returns the first status that was written in a state.
func (h *history) entered(state lifecycle.State) lifecycle.Status {
	h.t.Helper()
	for _, c := range h.upToNow() {
		if status := statusOf(c.object); status.State == state {
			return status
		}
	}
	h.t.Fatalf("the job never was %s", state)
	return lifecycle.Status{}
}

// attemptOf returns the attempt that a pod belongs to, or 0 if that has not been seen yet.
func (h *history) attemptOf(pod *corev1.Pod) int32 {
	for _, c := range h.snapshot() {
		if status := statusOf(c.object); status.Submission == pod.Labels[submissionLabel] {
			return status.Attempt
		}
	}
	return 0
}

// statusOf returns the status in a job's ConfigMap, and the zero status for anything else.
func statusOf(object metav1.Object) (status lifecycle.Status) {
	if record, ok := object.(*corev1.ConfigMap); !ok || json.Unmarshal([]byte(record.Data[statusKey]), &status) != nil {
		return lifecycle.Status{}
	}
	return status
}

// jobHistory replays the changes of one job.
type jobHistory struct {
	status lifecycle.Status
	// alive maps pods to their submissions; filled has the latest pod of each submission/member.
	alive  map[types.UID]string
	filled map[string]types.UID
}

func brokenPromises(changes []change) (broken []string) {
	jobs := map[string]*jobHistory{}
	for _, c := range changes {
		labels := c.object.GetLabels()
		if labels[jobLabel] == "" {
			continue
		}
		key := labels[projectLabel] + "/" + labels[jobLabel]
		if jobs[key] == nil {
			jobs[key] = &jobHistory{alive: map[types.UID]string{}, filled: map[string]types.UID{}}
		}
		var problem string
		if pod, ok := c.object.(*corev1.Pod); ok {
			problem = jobs[key].podChanged(c.kind, pod)
		} else if status := statusOf(c.object); status.State != "" {
			problem = jobs[key].statusChanged(status)
		}
		if problem != "" {
			broken = append(broken, fmt.Sprintf("revision %d, %s %s: %s", c.revision, c.kind, c.object.GetName(), problem))
		}
	}
	return broken
}

func (j *jobHistory) podChanged(kind watch.EventType, pod *corev1.Pod) (problem string) {
	if kind == watch.Deleted {
		delete(j.alive, pod.UID)
	}
	if kind != watch.Added {
		return ""
	}
	submission := pod.Labels[submissionLabel]
	slot := submission + "/" + pod.Labels[memberLabel]
	previous, again := j.filled[slot]
	j.filled[slot], j.alive[pod.UID] = pod.UID, submission
	if again && j.status.Replacements == "" {
		return "the member has had a pod before"
	}
	if _, alive := j.alive[previous]; alive {
		return "the member has two pods at once"
	}
	for _, other := range j.alive {
		if other != submission {
			return "pods of two submissions are alive together"
		}
	}
	if submission != j.status.Submission && submission != foreignSubmission {
		return "the pod's submission is not the recorded one"
	}
	return ""
}

func (j *jobHistory) statusChanged(status lifecycle.Status) (problem string) {
	before := j.status
	j.status = status
	sameRun := before.CurrentRun() == status.CurrentRun()
	outcome, decided := outcomes[before.State]
	switch {
	case sameRun && decided && outcomes[status.State] != outcome:
		return fmt.Sprintf("the run went from %s to %s", before.State, status.State)
	case status.State == lifecycle.Aborted && len(j.alive) > 0:
		return fmt.Sprintf("Aborted was written while %d pods existed", len(j.alive))
	}
	return ""
}

// outcomes maps each decided state to the outcome that it must lead to.
var outcomes = map[lifecycle.State]lifecycle.State{
	lifecycle.Succeeding: lifecycle.Succeeded, lifecycle.Succeeded: lifecycle.Succeeded,
	lifecycle.Failing: lifecycle.Failed, lifecycle.Failed: lifecycle.Failed,
	lifecycle.Aborting: lifecycle.Aborted, lifecycle.Aborted: lifecycle.Aborted,
}

func TestTheHistoryCheckNoticesEachBrokenPromise(t *testing.T) {
	pod := func(uid types.UID, submission string) change {
		return change{kind: watch.Added, object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			UID: uid, Labels: map[string]string{jobLabel: "j", submissionLabel: submission, memberLabel: "0"},
		}}}
	}
	record := func(state lifecycle.State, submission string) change {
		return change{kind: watch.Modified, object: &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{jobLabel: "j"}},
			Data:       map[string]string{statusKey: fmt.Sprintf(`{"state":%q,"submission":%q}`, state, submission)},
		}}
	}
	replacement := change{kind: watch.Modified, object: &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{jobLabel: "j"}},
		Data:       map[string]string{statusKey: `{"state":"Running","submission":"a","replacements":"1/0/1=0"}`},
	}}
	started := []change{record(lifecycle.Pending, "a"), pod("1", "a")}
	require.Empty(t, brokenPromises(started))
	for problem, changes := range map[string][]change{
		"has had a pod before":     slices.Concat(started, []change{pod("2", "a")}),
		"two pods at once":         slices.Concat(started, []change{replacement, pod("2", "a")}),
		"two submissions":          slices.Concat(started, []change{record(lifecycle.Pending, "b"), pod("2", "b")}),
		"not the recorded one":     {pod("1", "a")},
		"while 1 pods existed":     slices.Concat(started, []change{record(lifecycle.Aborted, "a")}),
		"from Aborting to Succeed": {record(lifecycle.Aborting, "a"), record(lifecycle.Succeeded, "a")},
	} {
		assert.Contains(t, fmt.Sprint(brokenPromises(changes)), problem)
	}
}
