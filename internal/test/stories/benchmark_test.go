package stories

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

// handInformer is an informer whose events the caller makes.
type handInformer struct {
	cache.ResourceEventHandlerRegistration
	cache.ResourceEventHandler
}

func (i *handInformer) HasSynced() bool { return true }

func (i *handInformer) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	i.ResourceEventHandler = h
	return i, nil
}

// eventStream is a job whose members all have the same state, and each go through the same change.
type eventStream struct {
	spec          func(*podsteward.Spec)
	before, after func(*corev1.Pod)
	aborted       bool
}

func isRunning(pod *corev1.Pod) {
	pod.Spec.NodeName = "node"
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
		{Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
	}}
}

func hasSucceeded(pod *corev1.Pod) {
	pod.Status.Phase, pod.Status.ContainerStatuses[0].State = corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
}

func isUnschedulable(message string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message, LastTransitionTime: pod.CreationTimestamp,
		}}}
	}
}

func isStopping(pod *corev1.Pod) {
	isRunning(pod)
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = ptr.To(metav1.NewTime(time.Now().Add(time.Hour))), ptr.To[int64](3600)
}

// BenchmarkOneEvent measures a pod's event and the Sync after it, which should not depend on the job's size.
func BenchmarkOneEvent(b *testing.B) {
	streams := map[string]eventStream{
		"success":  {before: isRunning, after: hasSucceeded},
		"deciders": {before: isRunning, after: hasSucceeded, spec: func(s *podsteward.Spec) { s.Deciders = []int{s.Members - 1} }},
		"containers": {before: isRunning, after: hasSucceeded, spec: func(s *podsteward.Spec) {
			s.Containers = func(podsteward.Member) []string { return []string{"main"} }
		}},
		"unschedulable": {before: isUnschedulable("0/3 nodes are available"), after: isUnschedulable("0/4 nodes are available")},
		"abort":         {before: isStopping, after: hasSucceeded, aborted: true},
	}
	for _, name := range slices.Sorted(maps.Keys(streams)) {
		for _, size := range []int{1_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.ReportAllocs()
				var next func()
				for left := 0; b.Loop(); left-- {
					if left == 0 { // the last member must keep the job from ending
						b.StopTimer()
						next, left = streams[name].start(b, size), size-1
						b.StartTimer()
					}
					next()
				}
			})
		}
	}
}

// start returns a function that changes the next member's pod and syncs the job.
func (e eventStream) start(b *testing.B, size int) (next func()) {
	b.Helper()
	ctx, spec, store, informer := b.Context(), specOf(size), &lifecycle.MemoryStore{}, &handInformer{}
	if e.spec != nil {
		e.spec(&spec)
	}
	guard, err := lifecycle.NewGuard(store, lifecycle.GuardOptions{})
	require.NoError(b, err)
	record, err := guard.Apply(ctx, job, lifecycle.Open{Members: size})
	require.NoError(b, err)
	submission, pods, created := grouping.Submission{Job: job, ID: record.Status.Submission}, make([]*corev1.Pod, size), make([]int, size)
	steward, err := podsteward.New(listOf{pods: pods}, store, podsteward.Options{})
	require.NoError(b, err)
	require.NoError(b, steward.Attach(informer, func(grouping.Job) {}))
	for i := range pods {
		pod := template.DeepCopy()
		pod.Name, pod.UID, pod.CreationTimestamp = podsteward.Member{Submission: submission, Index: i}.PodName(), types.UID(strconv.Itoa(i)), metav1.Now()
		pod.Annotations, pod.Spec.RestartPolicy = map[string]string{members.CreatedForAnnotation: submission.ID}, corev1.RestartPolicyNever
		require.NoError(b, grouping.Scheme{}.Stamp(pod, submission, strconv.Itoa(i)))
		e.before(pod)
		informer.OnAdd(pod, false)
		pods[i], created[i] = pod, i
	}
	_, err = guard.Apply(ctx, job, lifecycle.Progress{Submission: submission.ID, Created: created})
	require.NoError(b, err)
	if e.aborted {
		_, err = steward.Abort(ctx, job, lifecycle.RunRef{}, "Stop.")
		require.NoError(b, err)
	}
	step := func() time.Duration {
		result, err := steward.Sync(ctx, job, spec)
		require.NoError(b, err)
		require.False(b, result.Status.State.Terminal())
		return result.RequeueAfter
	}
	for more := true; more; {
		more = step() == time.Millisecond
	}
	runtime.GC()
	return func() {
		changed := pods[0].DeepCopy()
		if e.after(changed); e.aborted {
			changed.DeletionGracePeriodSeconds = ptr.To[int64](0)
			informer.OnDelete(changed)
		} else {
			informer.OnUpdate(pods[0], changed)
		}
		pods = pods[1:]
		step()
	}
}

// listOf is an API server that can only list these pods.
type listOf struct {
	typedcorev1.PodInterface
	pods []*corev1.Pod
}

func (l listOf) Pods(string) typedcorev1.PodInterface { return l }

func (l listOf) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	list := &corev1.PodList{Items: make([]corev1.Pod, len(l.pods))}
	for i, pod := range l.pods {
		list.Items[i] = *pod
	}
	return list, nil
}
