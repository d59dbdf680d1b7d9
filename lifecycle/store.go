package lifecycle

import (
	"context"

	"github.com/podsteward/podsteward/grouping"
)

// Store keeps one Status per job. Package storetest checks an implementation.
type Store interface {
	// Get reads the job's record from the source of truth, never from a cache.
	// A job with no record has the zero Status and no error.
	Get(ctx context.Context, job grouping.Job) (Record, error)
	// Swap stores next if the record is still old, as Get or Swap returned it,
	// and returns the new record. Otherwise it stores nothing and returns an
	// error that wraps ErrConflict. Any other error may hide a write that landed.
	Swap(ctx context.Context, job grouping.Job, old Record, next Status) (Record, error)
}

// Record is a Status as it was read from a Store.
type Record struct {
	Status Status
	// Token is whatever the Store needs to tell that the record has not changed
	// since, such as a resource version. Only the Store reads it.
	Token string
}
