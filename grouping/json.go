package grouping

import (
	"encoding/json"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/nilcheck"
)

// MarshalJSON names the objects, and does not hold them.
func (t Tree[T]) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Projects []ProjectNode[T] `json:"projects"`
		Unkeyed  []summary        `json:"unkeyed"`
	}{t.Projects, summarize(t.Unkeyed)})
}

// MarshalJSON names the objects, and does not hold them.
func (s SubmissionNode[T]) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		ID      string    `json:"id"`
		Objects []summary `json:"objects"`
	}{s.ID, summarize(s.Objects)})
}

// summary is what is safe to show of any object.
type summary struct {
	Kind      string            `json:"kind,omitempty"`
	Namespace string            `json:"namespace,omitempty"`
	Name      string            `json:"name"`
	UID       types.UID         `json:"uid,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	Phase     string            `json:"phase,omitempty"`
}

func summarize[T metav1.Object](objects []T) []summary {
	summaries := make([]summary, 0, len(objects))
	for _, obj := range objects {
		if !nilcheck.IsNil(obj) {
			summaries = append(summaries, summary{kindOf(obj).Kind, obj.GetNamespace(), obj.GetName(), obj.GetUID(), obj.GetLabels(), phaseOf(obj)})
		}
	}
	return summaries
}

// phaseOf returns status.phase, which pods, volume claims and many custom resources have.
func phaseOf(obj metav1.Object) string {
	if u, ok := obj.(runtime.Unstructured); ok {
		phase, _, _ := unstructured.NestedString(u.UnstructuredContent(), "status", "phase")
		return phase
	}
	value := reflect.ValueOf(obj)
	for _, field := range []string{"Status", "Phase"} {
		if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
			return ""
		}
		value = value.FieldByName(field)
	}
	if value.Kind() != reflect.String {
		return ""
	}
	return value.String()
}
