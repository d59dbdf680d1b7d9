// Package nilcheck finds the nil pointer that hides in a non-nil interface, so
// that it can be refused with an error before it panics.
package nilcheck

import "reflect"

// IsNil reports whether v is nil or a nil pointer.
func IsNil(v any) bool {
	value := reflect.ValueOf(v)
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}
