package issues_test

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// Every test pod is created an hour before t0, so that a timer which runs from
// the wrong moment shows.
var (
	t0      = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	created = t0.Add(-time.Hour)
)

const (
	sec    = time.Second
	minute = time.Minute
	image  = "example.com/app:1"
)

func at(d time.Duration) metav1.Time { return metav1.NewTime(t0.Add(d)) }

type change func(*corev1.Pod)

// pending returns a new pod with one container, named main.
func pending(changes ...change) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "p", UID: "uid", Generation: 1, CreationTimestamp: metav1.NewTime(created)},
		Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: image}}},
		Status:     corev1.PodStatus{Phase: corev1.PodPending},
	}
	all(changes...)(pod)
	return pod
}

// bound returns a pod that got its node at t0.
func bound(changes ...change) *corev1.Pod {
	return pending(func(p *corev1.Pod) { p.Spec.NodeName = "n1" }, cond(corev1.PodScheduled, "True", "", "", 0), all(changes...))
}

// running returns a pod whose main container started at t0.
func running(changes ...change) *corev1.Pod {
	return bound(phase(corev1.PodRunning), container("main", run(0)), all(changes...))
}

// exited returns a pod whose main container ended at t0+d.
func exited(code int32, d time.Duration, changes ...change) *corev1.Pod {
	end, reason := corev1.PodFailed, "Error"
	if code == 0 {
		end, reason = corev1.PodSucceeded, "Completed"
	}
	return bound(phase(end), container("main", exit(code, reason, "", d)), all(changes...))
}

func waiting(reason, message string, changes ...change) *corev1.Pod {
	return bound(container("main", wait(reason, message)), all(changes...))
}

func all(changes ...change) change {
	return func(p *corev1.Pod) {
		for _, c := range changes {
			c(p)
		}
	}
}

func phase(phase corev1.PodPhase) change { return func(p *corev1.Pod) { p.Status.Phase = phase } }

func policy(policy corev1.RestartPolicy) change {
	return func(p *corev1.Pod) { p.Spec.RestartPolicy = policy }
}

func createdAtT0(p *corev1.Pod) { p.CreationTimestamp = at(0) }

func podReason(reason, message string) change {
	return func(p *corev1.Pod) {
		p.Status.Phase, p.Status.Reason, p.Status.Message = corev1.PodFailed, reason, message
	}
}

func cond(kind corev1.PodConditionType, status corev1.ConditionStatus, reason, message string, d time.Duration) change {
	return func(p *corev1.Pod) {
		p.Status.Conditions = append(p.Status.Conditions,
			corev1.PodCondition{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: at(d)})
	}
}

func unschedulable(d time.Duration) change {
	return cond(corev1.PodScheduled, "False", "Unschedulable", "0/3 nodes are available", d)
}

func refused(message string) change {
	return cond(corev1.PodScheduled, "False", "Unschedulable", message, 0)
}

func gates(names ...string) change {
	return func(p *corev1.Pod) {
		wasGated(1)(p)
		for _, name := range names {
			p.Spec.SchedulingGates = append(p.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: name})
		}
	}
}

// wasGated is the condition that a gated pod gets at its creation.
func wasGated(generation int64) change {
	return all(cond(corev1.PodScheduled, "False", "SchedulingGated", "", -time.Hour), func(p *corev1.Pod) { p.Generation = generation })
}

// lifted is the Steward's note that it lifted its gate at t0+d.
func lifted(d time.Duration) change {
	return annotation(podstate.GateLiftedAnnotation, t0.Add(d).Format(time.RFC3339))
}

func annotation(key, value string) change {
	return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) }
}

// seen returns the last state of a pod as a watcher has it after them all.
func seen(states ...*corev1.Pod) (pod *corev1.Pod) {
	for _, state := range states {
		pod = podstate.WithHistory(pod, state)
	}
	return pod
}

// statusWritten is the server's record of a write to the status at t0+d.
func statusWritten(d time.Duration) change {
	return func(p *corev1.Pod) {
		p.ManagedFields = []metav1.ManagedFieldsEntry{{Time: ptr.To(at(d + minute))}, {Subresource: "status", Time: ptr.To(at(d))}}
	}
}

func marked(reason string, d time.Duration) change {
	return cond(corev1.DisruptionTarget, "True", reason, "", d)
}

func nodeSilent(d time.Duration) change {
	return all(cond(corev1.ContainersReady, "True", "", "", 0), cond(corev1.PodReady, "False", "", "", d))
}

// deleted is a delete call at t0+d.
func deleted(d time.Duration, grace int64) change {
	return func(p *corev1.Pod) {
		p.DeletionTimestamp, p.DeletionGracePeriodSeconds = ptr.To(at(d+time.Duration(grace)*sec)), &grace
	}
}

func activeDeadline(seconds int64) change {
	return func(p *corev1.Pod) { p.Spec.ActiveDeadlineSeconds, p.Status.StartTime = &seconds, ptr.To(at(0)) }
}

func run(d time.Duration) corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at(d)}}
}

func wait(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func exit(code int32, reason, message string, d time.Duration) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, Message: message, FinishedAt: at(d)}}
}

// lost is what the kubelet makes up for a container that its runtime no longer has.
var lost = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "ContainerStatusUnknown"}}

// container sets the state of main, or adds another container.
func container(name string, state corev1.ContainerState) change {
	return func(p *corev1.Pod) {
		status := corev1.ContainerStatus{Name: name, State: state}
		switch {
		case name != "main":
			p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: name})
		case len(p.Status.ContainerStatuses) > 0:
			p.Status.ContainerStatuses[0] = status
			return
		}
		p.Status.ContainerStatuses = append(p.Status.ContainerStatuses, status)
	}
}

// restarted applies to the container that was added last.
func restarted(count int32, last corev1.ContainerState) change {
	return func(p *corev1.Pod) {
		s := &p.Status.ContainerStatuses[len(p.Status.ContainerStatuses)-1]
		s.RestartCount, s.LastTerminationState = count, last
	}
}

func initContainer(name string, state corev1.ContainerState) change {
	return func(p *corev1.Pod) {
		p.Spec.InitContainers = append(p.Spec.InitContainers, corev1.Container{Name: name})
		p.Status.InitContainerStatuses = append(p.Status.InitContainerStatuses, corev1.ContainerStatus{Name: name, State: state})
	}
}

func sidecar(state corev1.ContainerState, started bool, restarts int32) change {
	return func(p *corev1.Pod) {
		p.Spec.InitContainers = append(p.Spec.InitContainers,
			corev1.Container{Name: "sidecar", RestartPolicy: ptr.To(corev1.ContainerRestartPolicyAlways)})
		p.Status.InitContainerStatuses = append(p.Status.InitContainerStatuses,
			corev1.ContainerStatus{Name: "sidecar", State: state, Started: &started, RestartCount: restarts})
	}
}

func event(reason, message string, d time.Duration) corev1.Event {
	return corev1.Event{
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "ns", Name: "p", UID: "uid"},
		Reason:         reason, Message: message, FirstTimestamp: at(d), LastTimestamp: at(d),
	}
}

func events(list ...corev1.Event) []corev1.Event { return list }
