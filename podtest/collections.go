package podtest

import "k8s.io/apimachinery/pkg/util/sets"

// These let a cluster that has emptied give its memory back.

// put sets a key, making the map on first use.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// drop deletes a key and frees the map once it is empty, as maps never shrink.
func drop[K comparable, V any](m *map[K]V, key K) {
	delete(*m, key)
	if len(*m) == 0 {
		*m = nil
	}
}

// shift removes a queue's first element without keeping it reachable.
func shift[E any](queue *[]E) {
	clear((*queue)[:1])
	if *queue = (*queue)[1:]; len(*queue) == 0 {
		*queue = nil
	}
}

// insert adds a value to a key's set.
func insert[K, V comparable](m *map[K]sets.Set[V], key K, value V) {
	if (*m)[key] == nil {
		put(m, key, sets.New[V]())
	}
	(*m)[key].Insert(value)
}

// remove takes a value from a key's set, and drops the key with its last value.
func remove[K, V comparable](m *map[K]sets.Set[V], key K, value V) {
	if (*m)[key].Delete(value).Len() == 0 {
		drop(m, key)
	}
}
