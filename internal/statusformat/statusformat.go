// Package statusformat holds what lifecycle, jobstatus and the Steward must agree on about a stored status.
package statusformat

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podsteward/podsteward/internal/printable"
)

// Version is the only one that is written.
const Version = 3

// These limits keep the record small.
const (
	// MaxSentence caps a message, in bytes.
	MaxSentence = 1024
	// MaxFlatFailed caps Status.Failed in a job with no groups, in bytes.
	MaxFlatFailed = 8 << 10
)

// Unlabeled is the recorded ID of an adopted submission whose pods carry none.
const Unlabeled = "unlabeled"

// CheckID refuses a submission or incarnation ID that cannot go into a label.
func CheckID(id string) error {
	if id == "" || len(validation.IsValidLabelValue(id)) > 0 {
		return fmt.Errorf("ID %.70q is empty or not a valid label value", id)
	}
	return nil
}

// Word returns a reason or a pod's name as the status holds it.
func Word(text string) string { return fitted(text, validation.DNS1123SubdomainMaxLength) }

// Sentence is Word for a message.
func Sentence(text string) string { return fitted(text, MaxSentence) }

// fitted returns text as one line of at most limit bytes, and twice that in JSON. It keeps the end, where a cause often is.
func fitted(text string, limit int) string {
	for room := limit; ; room /= 2 {
		line := printable.Abridge(text, room)
		if encoded, _ := json.Marshal(line); len(encoded) <= 2*limit {
			return line
		}
	}
}

// Token returns text, which a rule or a report may have chosen, without what could pass for a separator.
func Token(text string, limit int) string {
	return strings.Map(func(r rune) rune {
		if r < '-' || r > 'z' || strings.ContainsRune(`/;<=>@\`, r) {
			return '_'
		}
		return r
	}, text[:min(len(text), limit)])
}
