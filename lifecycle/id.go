package lifecycle

import (
	"crypto/rand"
	"strings"
)

// NewID returns a random ID for a submission: 80 bits, as a valid label value.
func NewID() string {
	return strings.ToLower(rand.Text()[:16])
}
