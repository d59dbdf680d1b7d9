package main

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// object has the fields of a pod, both forms of event and a job's record,
// so that an item is decoded once, before its kind is known.
type object struct {
	corev1.Event // with the kind and metadata of any object

	Spec   podSpec          `json:"spec"`
	Status corev1.PodStatus `json:"status"`

	// What events.k8s.io/v1 has renamed.
	Regarding                corev1.ObjectReference `json:"regarding"`
	Note                     string                 `json:"note"`
	Controller               string                 `json:"reportingController"`
	DeprecatedSource         corev1.EventSource     `json:"deprecatedSource"`
	DeprecatedFirstTimestamp metav1.Time            `json:"deprecatedFirstTimestamp"`
	DeprecatedLastTimestamp  metav1.Time            `json:"deprecatedLastTimestamp"`

	Data struct {
		Status string `json:"status"`
	} `json:"data"`

	// SnakeCaseVersion gives away a pod that would be read as one with no containers' states.
	SnakeCaseVersion json.RawMessage `json:"api_version"`

	hasItems bool  // they are taken in already
	misfit   error // of the first field that could not be decoded
}

// field returns where to decode a key that is needed early or holds the bulk of a pod, and otherwise nil.
func (o *object) field(key string) any {
	switch key {
	case "apiVersion":
		return &o.APIVersion
	case "kind":
		return &o.Kind
	case "metadata":
		return &o.ObjectMeta
	case "spec":
		return &o.Spec
	case "status":
		return &o.Status
	}
	return nil
}

// podSpec and container pass over the bulk of a pod, which no judgement reads.
type podSpec struct {
	corev1.PodSpec
	InitContainers []container `json:"initContainers"`
	Containers     []container `json:"containers"`
	Volumes        unread      `json:"volumes"`
}

type container struct {
	corev1.Container
	Env          unread `json:"env"`
	Resources    unread `json:"resources"`
	VolumeMounts unread `json:"volumeMounts"`
}

type unread struct{}

func (*unread) UnmarshalJSON([]byte) error { return nil }

func (o *object) pod() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: o.ObjectMeta, Spec: o.Spec.PodSpec, Status: o.Status}
	for _, c := range o.Spec.InitContainers {
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c.Container)
	}
	for _, c := range o.Spec.Containers {
		pod.Spec.Containers = append(pod.Spec.Containers, c.Container)
	}
	return pod
}

// subject is what an event is about. It is zero for any other object.
func (o *object) subject() corev1.ObjectReference { return cmp.Or(o.InvolvedObject, o.Regarding) }

func (o *object) event() corev1.Event {
	event := o.Event
	event.InvolvedObject = o.subject()
	event.Message = cmp.Or(event.Message, o.Note)
	event.ReportingController = cmp.Or(event.ReportingController, o.Controller)
	event.Source = cmp.Or(event.Source, o.DeprecatedSource)
	event.FirstTimestamp = cmp.Or(event.FirstTimestamp, o.DeprecatedFirstTimestamp)
	event.LastTimestamp = cmp.Or(event.LastTimestamp, o.DeprecatedLastTimestamp)
	return event
}
