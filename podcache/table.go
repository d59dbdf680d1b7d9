package podcache

import (
	"maps"
	"slices"
)

// minShrink is the size below which a table is not worth rebuilding.
const minShrink = 256

// table is a map that gives memory back, which a built-in map never does. The
// zero value is empty.
type table[K comparable, V any] struct {
	items map[K]V
	peak  int
}

func (t *table[K, V]) get(key K) V { return t.items[key] }

func (t *table[K, V]) set(key K, value V) {
	if t.items == nil {
		t.items = map[K]V{}
	}
	t.items[key] = value
	t.peak = max(t.peak, len(t.items))
}

// delete takes amortized constant time: each item that a rebuild copies follows
// seven deletions.
func (t *table[K, V]) delete(key K) {
	delete(t.items, key)
	if t.peak >= minShrink && len(t.items) <= t.peak/8 {
		smaller := make(map[K]V, len(t.items))
		maps.Copy(smaller, t.items)
		t.items, t.peak = smaller, len(smaller)
	}
}

// multiTable holds a few values per key, and nearly always one.
type multiTable[K, V comparable] struct{ table[K, []V] }

func (t *multiTable[K, V]) add(key K, value V) { t.set(key, append(t.get(key), value)) }

// remove takes out a value that the key holds.
func (t *multiTable[K, V]) remove(key K, value V) {
	if values := t.get(key); len(values) > 1 {
		t.set(key, without(values, value))
	} else {
		t.delete(key)
	}
}

// without removes value from values, in place.
func without[V comparable](values []V, value V) []V {
	return slices.DeleteFunc(values, func(v V) bool { return v == value })
}
