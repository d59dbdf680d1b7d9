package realcluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

// DefaultNode is a node name for tests that need no Node object.
const DefaultNode = "node"

// Kubelet makes the writes that a scheduler and a kubelet make. Each method
// accepts a stale copy of the pod, and never touches another pod of that name.
// Init containers are not modelled.
type Kubelet struct {
	pods typedcorev1.PodsGetter
	// exact makes a write fail if the pod has changed since the copy was read.
	exact bool
}

// Kubelet returns a kubelet for every node of the cluster.
func (c *Cluster) Kubelet() Kubelet { return Kubelet{pods: c.Client.CoreV1()} }

// Bind assigns the pod to a node, which need not exist.
func (k Kubelet) Bind(ctx context.Context, pod *corev1.Pod, node string) error {
	return k.pods.Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
}

// Wait reports that every container waits, for a reason such as "ErrImagePull".
func (k Kubelet) Wait(ctx context.Context, pod *corev1.Pod, reason, message string) error {
	return k.report(ctx, pod, corev1.PodPending, corev1.ContainerState{
		Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message},
	})
}

// Run reports that every container runs and is ready.
func (k Kubelet) Run(ctx context.Context, pod *corev1.Pod) error {
	return k.report(ctx, pod, corev1.PodRunning, corev1.ContainerState{
		Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()},
	})
}

// Exit reports that every container exited with code, which ends the pod.
func (k Kubelet) Exit(ctx context.Context, pod *corev1.Pod, code int32) error {
	phase, reason := corev1.PodFailed, "Error"
	if code == 0 {
		phase, reason = corev1.PodSucceeded, "Completed"
	}
	return k.report(ctx, pod, phase, corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{
			ExitCode: code, Reason: reason, StartedAt: pod.CreationTimestamp, FinishedAt: metav1.Now(),
		},
	})
}

// FinishDeletion removes the pod, unless a finalizer holds it, as a kubelet does
// once a terminating pod's containers have stopped. A pod that is gone is no error.
func (k Kubelet) FinishDeletion(ctx context.Context, pod *corev1.Pod) error {
	err := k.pods.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// UpdateStatus applies change to the pod's live status. It returns NotFound if the pod is gone.
func (k Kubelet) UpdateStatus(ctx context.Context, pod *corev1.Pod, change func(*corev1.PodStatus)) error {
	pods := k.pods.Pods(pod.Namespace)
	current := pod.DeepCopy()
	again := func(err error) bool { return apierrors.IsConflict(err) && !k.exact }
	return retry.OnError(retry.DefaultRetry, again, func() (err error) {
		if current == nil {
			if current, err = pods.Get(ctx, pod.Name, metav1.GetOptions{}); err != nil {
				return err
			}
			if current.UID != pod.UID {
				return apierrors.NewNotFound(corev1.Resource("pods"), pod.Name)
			}
		}
		change(&current.Status)
		_, err = pods.UpdateStatus(ctx, current, metav1.UpdateOptions{})
		current = nil
		return err
	})
}

func (k Kubelet) report(ctx context.Context, pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) error {
	running := state.Running != nil
	return k.UpdateStatus(ctx, pod, func(status *corev1.PodStatus) {
		status.Phase = phase
		if status.StartTime == nil {
			status.StartTime = new(metav1.Now())
		}
		status.ContainerStatuses = nil
		for _, container := range pod.Spec.Containers {
			status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
				Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running,
			})
		}
		setCondition(status, corev1.PodInitialized, true)
		setCondition(status, corev1.ContainersReady, running)
		setCondition(status, corev1.PodReady, running)
	})
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
	} else if status.Conditions[i].Status != condition.Status {
		status.Conditions[i] = condition
	}
}
