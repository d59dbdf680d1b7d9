package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/controller"
)

func init() {
	register(row{id: "15", title: "One pod's success and the `Sync` after it, among 1,000 members and among 100,000", measure: oneEvent})
}

// Members succeed at the pace of row 12, so status writes are part of the cost.
const events, eventInterval = 900, trickleTime / trickleSize

type eventCost struct{ cpu, bytes float64 }

func oneEvent(ctx context.Context, s *session) ([]finding, error) {
	const rounds, few, many = 5, 1_000, 100_000
	inOrder := func(int) []int { return slices.Sorted(slices.Values(shuffled(events))) }
	gang := func(members int) podsteward.Spec { return controller.SpecOf(members, boundPod()) }
	array := func(members int) podsteward.Spec {
		return podsteward.Spec{Groups: []podsteward.Group{{Name: "a", Size: members, Slice: 1, Template: corev1.PodTemplateSpec{Spec: boundPod().Spec}}}}
	}
	var findings []finding
	for _, kind := range []struct {
		name  string
		spec  func(members int) podsteward.Spec
		order func(members int) []int
	}{{"a gang in order", gang, inOrder}, {"a gang at random", gang, shuffled}, {"an array at random", array, shuffled}} {
		among := func(members int) func() (eventCost, error) {
			return func() (eventCost, error) {
				return costOfEvents(ctx, members, kind.spec(members), kind.order(members)[:events])
			}
		}
		results, err := takeTurns(ctx, s.capped(rounds), among(few), among(many))
		if err != nil {
			return nil, err
		}
		var m [2]eventCost
		for i, costs := range results {
			m[i] = eventCost{medianOf(costs, func(c eventCost) float64 { return c.cpu }), medianOf(costs, func(c eventCost) float64 { return c.bytes })}
		}
		findings = append(findings, note("%s: %v, then %v", kind.name, m[0], m[1]), atMost(m[1].cpu/m[0].cpu, 2, "the CPU"), atMost(m[1].bytes/m[0].bytes, 2, "the bytes"))
	}
	return findings, nil
}

func (c eventCost) String() string {
	return fmt.Sprintf("%.0f µs and %.1f kB", c.cpu/1e3, c.bytes/1e3)
}

// costOfEvents returns the mean for one event.
func costOfEvents(ctx context.Context, members int, spec podsteward.Spec, order []int) (eventCost, error) {
	job := controller.Jobs("default", "large", 1)[0]
	server, clock := &instantServer{created: make(chan *corev1.Pod, members)}, testingclock.NewFakeClock(time.Now())
	steward, err := podsteward.New(server, &lifecycle.MemoryStore{}, podsteward.Options{Clock: clock})
	if err != nil {
		return eventCost{}, err
	}
	if err := steward.Attach(&server.informer, func(grouping.Job) {}); err != nil {
		return eventCost{}, err
	}
	server.now = clock.Now
	pods := make([]*corev1.Pod, members)
	var result podsteward.Result
	for steps := 0; !controller.Started(result.Status); steps++ {
		if result, err = steward.Sync(ctx, job, spec); err != nil {
			return eventCost{}, err
		}
		if steps > members {
			return eventCost{}, fmt.Errorf("the job does not start: %+v", result.Status)
		}
		for len(server.created) > 0 {
			pod := withState(<-server.created, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
			server.informer.events.OnAdd(pod, false)
			index, err := strconv.Atoi(grouping.Scheme{}.Member(pod))
			if err != nil {
				return eventCost{}, err
			}
			pods[index] = pod
		}
		clock.Step(eventInterval)
	}
	if _, err := steward.Sync(ctx, job, spec); err != nil {
		return eventCost{}, err
	}
	ended := make([]*corev1.Pod, events)
	for turn, i := range order {
		ended[turn] = withState(pods[i], corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
	}

	var before, after runtime.MemStats
	debug.FreeOSMemory() // or the runtime does that in the background, on the measured CPU
	runtime.ReadMemStats(&before)
	began := cpuTime()
	for turn, i := range order {
		clock.Step(eventInterval)
		server.informer.events.OnUpdate(pods[i], ended[turn])
		if result, err = steward.Sync(ctx, job, spec); err != nil {
			return eventCost{}, err
		}
	}
	cpu := cpuTime() - began
	runtime.ReadMemStats(&after)
	if finished := result.Status.Finished.Len(); result.Status.State != lifecycle.Running || finished < events*9/10 {
		return eventCost{}, fmt.Errorf("the job is %s with %d members finished, after %d successes", result.Status.State, finished, events)
	}
	return eventCost{float64(cpu) / events, float64(after.TotalAlloc-before.TotalAlloc) / events}, nil
}

func withState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) *corev1.Pod {
	changed := *pod
	changed.Status = corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: state}}}
	return &changed
}

// instantServer accepts each pod at next to no cost, so that only the Steward is measured.
// A job that starts and runs needs nothing else of it but an empty list, before its first pod.
type instantServer struct {
	typedcorev1.PodInterface
	informer handFed
	now      func() time.Time
	created  chan *corev1.Pod
}

func (s *instantServer) Pods(string) typedcorev1.PodInterface { return s }

func (s *instantServer) Create(_ context.Context, pod *corev1.Pod, _ metav1.CreateOptions) (*corev1.Pod, error) {
	pod.UID, pod.CreationTimestamp = types.UID(pod.Name), metav1.NewTime(s.now())
	s.created <- pod
	return pod, nil
}

func (s *instantServer) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{}, nil
}
