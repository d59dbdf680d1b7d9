package v1alpha1

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// UnmarshalJSON notes a template that does not decode in TemplateError, and does
// not fail. The schema admits such templates, for example with a port above 2³¹,
// and one of them would fail the list of every GangJob and so stall an informer.
func (s *GangJobSpec) UnmarshalJSON(data []byte) error {
	type plain GangJobSpec // without this method
	spec := struct {
		*plain
		Template json.RawMessage `json:"template"`
	}{plain: (*plain)(s)}
	if err := json.Unmarshal(data, &spec); err != nil || spec.Template == nil {
		return err
	}
	s.Template, s.TemplateError = corev1.PodTemplateSpec{}, ""
	if err := json.Unmarshal(spec.Template, &s.Template); err != nil {
		s.Template, s.TemplateError = corev1.PodTemplateSpec{}, err.Error()
	}
	return nil
}
