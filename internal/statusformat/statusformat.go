// Package statusformat holds what lifecycle and the Steward must agree on about a stored status.
package statusformat

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
)

// A record starts at V1, which every release reads, and takes V2 only when its
// job uses something that needs it.
const (
	V1     = 1
	V2     = 2
	Latest = V2
)

// MaxSentence caps a message, in bytes, which keeps the record small.
const MaxSentence = 1024

// Unlabeled is the recorded ID of an adopted submission whose pods carry none.
const Unlabeled = "unlabeled"

// CheckID refuses a submission or incarnation ID that cannot go into a label.
func CheckID(id string) error {
	if id == "" || len(validation.IsValidLabelValue(id)) > 0 {
		return fmt.Errorf("ID %.70q is empty or not a valid label value", id)
	}
	return nil
}
