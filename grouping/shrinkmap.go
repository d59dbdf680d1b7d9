package grouping

import "maps"

// minShrink is the size below which a rebuild would free too little to matter.
const minShrink = 64

// A shrinkMap is a map that gives memory back as it empties, which a Go map
// does not. The zero value is ready to use.
type shrinkMap[K comparable, V any] struct {
	items map[K]V
	peak  int
}

func (m *shrinkMap[K, V]) set(key K, value V) {
	if m.items == nil {
		m.items = map[K]V{}
	}
	m.items[key] = value
	m.peak = max(m.peak, len(m.items))
}

// delete takes amortized constant time: three deletions pay for each copy.
func (m *shrinkMap[K, V]) delete(key K) {
	delete(m.items, key)
	if m.peak >= minShrink && len(m.items) <= m.peak/4 {
		smaller := make(map[K]V, len(m.items))
		maps.Copy(smaller, m.items)
		m.items, m.peak = smaller, len(smaller)
	}
}
