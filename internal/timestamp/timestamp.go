// Package timestamp compares times, and rounds them to the whole seconds that the API server stores.
package timestamp

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Earliest returns the earlier time, where zero means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Latest returns the later time.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// RoundDown returns t as it reads once stored, so that a status equals itself
// after a round trip. Zero stays zero.
func RoundDown(t time.Time) metav1.Time {
	if t.IsZero() {
		return metav1.Time{}
	}
	return metav1.Unix(t.Unix(), 0)
}

// RoundUp is RoundDown for the end of a wait, which must not be cut short.
func RoundUp(t time.Time) metav1.Time {
	if t.Nanosecond() > 0 {
		t = t.Add(time.Second)
	}
	return RoundDown(t)
}
