package podtest_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/podtest"
)

// imitation stands for what a recorded job's containers and node did in its first attempt.
type imitation struct {
	// scripts has one for every member, or several where the members differ or a
	// real kubelet goes either way. Each pod must match one of them.
	scripts []podtest.Script
	// outage is the least time for which the node is down, from just after the start.
	outage time.Duration
}

func plays(scripts ...podtest.Script) imitation { return imitation{scripts: scripts} }

func (i imitation) downFor(outage time.Duration) imitation { return imitation{i.scripts, outage} }

const runTime = 10 * time.Second

var (
	succeeds     = podtest.Script{After: runTime}
	exits0OnTerm = podtest.Script{Fate: podtest.Runs, StopAfter: time.Second}
	ignoresTerm  = podtest.Script{Fate: podtest.Runs, StopAfter: time.Hour}
	failsPulls   = podtest.Script{Fate: podtest.Waits, StopAfter: time.Second}
)

// exits allows for a container that ends before it is shown running.
func exits(script podtest.Script, others ...podtest.Script) imitation {
	brief := script
	brief.After = 0
	return plays(append(others, script, brief)...)
}

func evicted(reason string) imitation {
	return plays(
		podtest.Script{Fate: podtest.Evicted, Reason: reason, After: runTime, StopAfter: time.Second},
		podtest.Script{Fate: podtest.Evicted, Reason: reason, After: runTime, LosesExit: true})
}

var imitations = map[string]imitation{
	"abort":               plays(exits0OnTerm),
	"api-eviction":        plays(exits0OnTerm),
	"crash-loop":          plays(podtest.Script{Fate: podtest.CrashLoops, After: runTime, StopAfter: time.Second, StopCode: 1}),
	"deleted-then-exited": plays(exits0OnTerm),
	"deletion":            plays(exits0OnTerm),
	"exited-then-deleted": exits(succeeds),
	"failure":             exits(podtest.Script{After: runTime, ExitCode: 3}, ignoresTerm),
	"frozen-node":         plays(exits0OnTerm).downFor(time.Minute),
	"frozen-node-forced":  plays(exits0OnTerm).downFor(time.Minute),
	"grace-period-0":      plays(ignoresTerm).downFor(2 * runTime),
	"init-failure":        exits(podtest.Script{After: runTime, Container: "setup", ExitCode: 2}),
	"kubelet-preemption":  evicted("Preempting"),
	"kubelet-restart":     exits(succeeds).downFor(2 * runTime),
	"liveness-probe":      plays(podtest.Script{Fate: podtest.FailsProbe, After: runTime}),
	"memory-eviction":     evicted(""),
	"missing-image":       plays(failsPulls),
	"out-of-memory":       exits(podtest.Script{After: runTime, ExitCode: 137, Reason: "OOMKilled"}),
	"post-start-hook":     plays(podtest.Script{Fate: podtest.FailsHook, After: runTime}),
	"pull-rate-limit":     plays(failsPulls),
	"reboot":              plays(podtest.Script{Fate: podtest.Rebooted, After: runTime}),
	"sidecar":             exits(podtest.Script{After: runTime, StopCode: 137}),
	"storage-eviction":    plays(podtest.Script{Fate: podtest.Killed, After: runTime}, podtest.Script{Fate: podtest.Killed, After: runTime, ExitCode: 137}),
	"success":             exits(succeeds),
}

// state is what is compared of a pod. Restart counts and times are not, and nor is
// PodReadyToStartContainers, which a real kubelet changes at no fixed point.
type state struct {
	text string
	// passing says that no container has exited, so a real kubelet may skip the state.
	passing bool
}

type timeline struct {
	states   []state
	warnings []string
}

func (l *timeline) addPod(pod *corev1.Pod, gone bool) {
	if pod.Spec.NodeName == "" {
		return // The scheduler is not compared.
	}
	parts := []string{shape(pod)}
	for _, conditionType := range []corev1.PodConditionType{corev1.PodInitialized, corev1.ContainersReady} {
		for _, c := range pod.Status.Conditions {
			if c.Type != conditionType {
				continue
			}
			parts = append(parts, fmt.Sprintf("%s=%s", c.Type, c.Status))
			if pod.Status.Phase != corev1.PodFailed { // where the reason varies
				parts = append(parts, c.Reason)
			}
		}
	}
	parts = append(parts, fmt.Sprintf("observed=%d/%d", pod.Status.ObservedGeneration, pod.Generation))
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		parts = append(parts, fmt.Sprint("grace=", *grace))
	}
	if gone {
		parts = append(parts, "gone")
	}
	exited := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil })
	l.states = slices.Compact(append(l.states, state{words(parts...), !exited && !gone && pod.Status.Phase != corev1.PodFailed}))
}

func (l *timeline) addEvent(event *corev1.Event) {
	warning := words(event.Reason, event.InvolvedObject.FieldPath)
	if event.Type == corev1.EventTypeWarning && event.Reason != "FailedScheduling" && !slices.Contains(l.warnings, warning) {
		l.warnings = append(l.warnings, warning)
	}
}

// includes reports whether l has the other's states in their order, and ends in the same.
func (l *timeline) includes(other *timeline) bool {
	rest := other.states
	for _, s := range l.states {
		if len(rest) > 0 && rest[0] == s {
			rest = rest[1:]
		}
	}
	return len(rest) == 0 && (len(other.states) == 0 || l.states[len(l.states)-1] == other.states[len(other.states)-1])
}

// imitates reports whether l also adds only states that a kubelet may skip, and no warning.
func (l *timeline) imitates(original *timeline) bool {
	return l.includes(original) &&
		!slices.ContainsFunc(l.states, func(s state) bool { return !s.passing && !slices.Contains(original.states, s) }) &&
		!slices.ContainsFunc(l.warnings, func(w string) bool { return !slices.Contains(original.warnings, w) })
}

func (l *timeline) String() string {
	var text strings.Builder
	for _, s := range l.states {
		fmt.Fprintln(&text, "  ", s.text)
	}
	return fmt.Sprintf("%s   warnings: %q\n", &text, l.warnings)
}

func timelineOf(states, events []recorded.Step) *timeline {
	var l timeline
	for _, step := range states {
		l.addPod(step.Pod, step.Gone)
	}
	for _, step := range events {
		l.addEvent(step.Event)
	}
	return &l
}

// imitate runs a recorded pod under a script, and does to it what clients did to the real one.
func imitate(t *testing.T, original *recorded.Pod, script podtest.Script, outage time.Duration) *timeline {
	var got timeline
	var mu sync.Mutex // for reads of got while the pod still changes
	script.Lag = 4 * time.Second
	f := newFixture(t, podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { return script }, Observe: func(c podtest.Change) {
		mu.Lock()
		defer mu.Unlock()
		if event, ok := c.New.(*corev1.Event); ok {
			got.addEvent(event)
		} else if pod, ok := c.New.(*corev1.Pod); ok {
			got.addPod(pod, false)
		} else if pod, ok := c.Old.(*corev1.Pod); ok {
			got.addPod(pod, true)
		}
	}})
	f.run()
	first := original.States[0].Pod
	f.create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p", Finalizers: first.Finalizers}, Spec: first.Spec})
	pass(time.Second)
	require.NoError(t, f.SetNodeDown("node-1", outage > 0))
	pass(outage)

	// A delete comes in the state in which it came to the real pod.
	deleted := slices.IndexFunc(original.States, func(s recorded.Step) bool { return s.Pod.DeletionTimestamp != nil })
	byEviction := deleted > 0 && strings.Contains(shape(original.States[deleted].Pod), "EvictionByEvictionAPI")
	if byEviction {
		require.NoError(t, f.pods.EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "p"}}))
	} else if deleted > 0 {
		before := timelineOf(original.States[:deleted], nil)
		reached := func() bool {
			mu.Lock()
			defer mu.Unlock()
			return got.includes(before)
		}
		for limit := time.Now().Add(time.Hour); !reached() && time.Now().Before(limit); {
			pass(time.Second)
		}
		for i, step := range original.States[deleted:] {
			if i == 0 || step.BySteward && !step.Gone {
				require.NoError(t, f.pods.Delete(t.Context(), "p", metav1.DeleteOptions{GracePeriodSeconds: step.Pod.DeletionGracePeriodSeconds}))
			}
		}
	}
	require.NoError(t, f.SetNodeDown("node-1", false))
	pass(time.Minute)
	if len(first.Finalizers) > 0 && original.States[len(original.States)-1].Gone {
		_, err := f.pods.Patch(t.Context(), "p", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		require.NoError(t, err)
	}
	return &got
}

func TestPodsGoThroughTheStatesRecordedOnARealNode(t *testing.T) {
	histories, err := recorded.All()
	require.NoError(t, err)
	var names []string
	for _, history := range histories {
		names = append(names, history.Name)
		for _, pod := range history.Pods() {
			t.Run(fmt.Sprintf("%s/attempt %d/member %s", history.Name, pod.Attempt, pod.Member), func(t *testing.T) {
				how, original := imitations[history.Name], timelineOf(pod.States, pod.Events)
				if pod.Attempt > 1 {
					how = exits(succeeds)
				}
				var tried []*timeline
				for _, script := range how.scripts {
					synctest.Test(t, func(t *testing.T) { tried = append(tried, imitate(t, pod, script, how.outage)) })
				}
				matches := slices.ContainsFunc(tried, func(l *timeline) bool { return l.imitates(original) })
				assert.True(t, matches, "the real pod:\n%spodtest's:\n%s", original, tried)
			})
		}
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(imitations)), names)
}
