package lifecycle

import (
	"crypto/rand"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// NewID returns a random ID for a submission: 80 bits, as a valid label value.
func NewID() string {
	return strings.ToLower(rand.Text()[:16])
}

func checkID(id string) error {
	if id == "" || len(validation.IsValidLabelValue(id)) > 0 {
		return fmt.Errorf("ID %.70q is empty or not a valid label value", id)
	}
	return nil
}
