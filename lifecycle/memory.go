package lifecycle

import (
	"context"
	"sync"

	"github.com/podsteward/podsteward/grouping"
)

// MemoryStore is a Store that dies with the process, for tests and for jobs
// that need not outlive it. The zero value is ready to use.
type MemoryStore struct {
	mu       sync.Mutex
	statuses map[grouping.Job]Status
}

// Get implements Store.
func (m *MemoryStore) Get(ctx context.Context, job grouping.Job) (Record, error) {
	if err := ctx.Err(); err != nil {
		return Record{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return Record{Status: m.statuses[job]}, nil
}

// Swap implements Store.
func (m *MemoryStore) Swap(ctx context.Context, job grouping.Job, old Record, next Status) (Record, error) {
	if err := ctx.Err(); err != nil {
		return Record{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.statuses[job] != old.Status {
		return Record{}, ErrConflict
	}
	if m.statuses == nil {
		m.statuses = map[grouping.Job]Status{}
	}
	m.statuses[job] = next
	return Record{Status: next}, nil
}

// Delete forgets the job, whose name can then be used afresh. No record is no error.
func (m *MemoryStore) Delete(ctx context.Context, job grouping.Job) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.statuses, job)
	return nil
}
