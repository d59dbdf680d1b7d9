package podlist

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// maxEvents is far above what one pod collects, since repeats are merged.
const maxEvents = 500

// Events returns the events of one pod.
func Events(ctx context.Context, client typedcorev1.EventsGetter, pod *corev1.Pod) ([]corev1.Event, error) {
	selector := fields.Set{"involvedObject.kind": "Pod", "involvedObject.name": pod.Name, "involvedObject.uid": string(pod.UID)}
	list, err := client.Events(pod.Namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String(), Limit: maxEvents})
	if err != nil {
		return nil, fmt.Errorf("list events of pod %s: %w", pod.Name, err)
	}
	return list.Items, nil
}
