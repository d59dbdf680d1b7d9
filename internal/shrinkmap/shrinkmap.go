// Package shrinkmap is a map that gives memory back as it empties, which a
// built-in map never does.
package shrinkmap

import (
	"iter"
	"maps"
)

// minShrink is the size below which a rebuild would free too little to matter.
const minShrink = 64

// Map is not safe for concurrent use. The zero value is empty.
type Map[K comparable, V any] struct {
	items map[K]V
	peak  int
}

// Get returns the key's value, or the zero value.
func (m *Map[K, V]) Get(key K) V { return m.items[key] }

// Len returns the number of keys.
func (m *Map[K, V]) Len() int { return len(m.items) }

// All yields the keys and values in no order. The map must not change meanwhile.
func (m *Map[K, V]) All() iter.Seq2[K, V] { return maps.All(m.items) }

// Set gives the key a value.
func (m *Map[K, V]) Set(key K, value V) {
	if m.items == nil {
		m.items = map[K]V{}
	}
	m.items[key] = value
	m.peak = max(m.peak, len(m.items))
}

// Delete takes amortized constant time: seven deletions pay for each copy.
func (m *Map[K, V]) Delete(key K) {
	delete(m.items, key)
	if m.peak >= minShrink && len(m.items) <= m.peak/8 {
		smaller := make(map[K]V, len(m.items))
		maps.Copy(smaller, m.items)
		m.items, m.peak = smaller, len(smaller)
	}
}
