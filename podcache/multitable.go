package podcache

import (
	"slices"

	"github.com/podsteward/podsteward/internal/shrinkmap"
)

// multiTable holds a few values per key, and nearly always one.
type multiTable[K, V comparable] struct{ shrinkmap.Map[K, []V] }

func (t *multiTable[K, V]) add(key K, value V) { t.Set(key, append(t.Get(key), value)) }

// remove takes out a value that the key holds.
func (t *multiTable[K, V]) remove(key K, value V) {
	if values := t.Get(key); len(values) > 1 {
		t.Set(key, without(values, value))
	} else {
		t.Delete(key)
	}
}

// without removes value from values, in place.
func without[V comparable](values []V, value V) []V {
	return slices.DeleteFunc(values, func(v V) bool { return v == value })
}
