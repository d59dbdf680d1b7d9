package podcache

import "slices"

// multiTable holds a few values per key, and nearly always one.
type multiTable[K, V comparable] map[K][]V

func (t multiTable[K, V]) add(key K, value V) { t[key] = append(t[key], value) }

func (t multiTable[K, V]) remove(key K, value V) {
	if t[key] = without(t[key], value); len(t[key]) == 0 {
		delete(t, key)
	}
}

// without removes value from values, in place.
func without[V comparable](values []V, value V) []V {
	return slices.DeleteFunc(values, func(v V) bool { return v == value })
}
