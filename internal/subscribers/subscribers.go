// Package subscribers keeps the callbacks that want to hear of a change.
package subscribers

import (
	"slices"
	"sync"
	"sync/atomic"
)

// List is safe for concurrent use, and its zero value is empty.
type List[T any] struct {
	mu  sync.Mutex
	all atomic.Pointer[[]*func(T)] // copied on write
}

// Add subscribes changed, unless it is nil, until cancel is called.
func (l *List[T]) Add(changed func(T)) (cancel func()) {
	if changed == nil {
		return func() {}
	}
	l.edit(func(all []*func(T)) []*func(T) { return append(all, &changed) })
	return func() {
		l.edit(func(all []*func(T)) []*func(T) {
			return slices.DeleteFunc(all, func(other *func(T)) bool { return other == &changed })
		})
	}
}

// Notify calls each subscriber. It holds no lock meanwhile.
func (l *List[T]) Notify(value T) {
	for _, changed := range l.load() {
		(*changed)(value)
	}
}

func (l *List[T]) edit(edit func([]*func(T)) []*func(T)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edited := edit(slices.Clone(l.load()))
	l.all.Store(&edited)
}

func (l *List[T]) load() []*func(T) {
	if all := l.all.Load(); all != nil {
		return *all
	}
	return nil
}
