package jobstatus

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// SetConditions mirrors s in standard conditions, for kubectl wait, and leaves
// other types alone. The types are Suspended, Running, Succeeded, Failed and
// Aborted, each true in the state of that name, and Finished, true in the last
// three. generation becomes their observedGeneration.
func (s Status) SetConditions(conditions *[]metav1.Condition, generation int64) {
	if s.State == "" {
		return
	}
	set := func(conditionType string, holds bool) {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: string(s.State),
			ObservedGeneration: generation, LastTransitionTime: s.Since,
		}
		if holds {
			condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, s.Reason, s.Message
			// A reason that the API server refuses would block every status write.
			if len(metav1validation.ValidateCondition(condition, field.NewPath("condition"))) > 0 {
				condition.Reason = string(s.State)
			}
		}
		meta.SetStatusCondition(conditions, condition)
	}
	for _, state := range []State{Suspended, Running, Succeeded, Failed, Aborted} {
		set(string(state), s.State == state)
	}
	set("Finished", s.State.Terminal())
}
