package lifecycle

import (
	"context"
	"fmt"

	"github.com/podsteward/podsteward/grouping"
)

type (
	// Store keeps one Status per job. Package storetest checks an implementation.
	Store = StoreOf[Status]
	// Record is a Status as it was read from a Store.
	Record = RecordOf[Status]
)

// StoreOf keeps one state per job: a Status, or a controller's own.
type StoreOf[S comparable] interface {
	// Get reads the job's record from the source of truth, never from a cache.
	// A job with no record has the zero state and no error. A NotFound error of the
	// Kubernetes API means that the job's owner is gone: a Steward then releases its pods.
	Get(ctx context.Context, job grouping.Job) (RecordOf[S], error)
	// Swap stores next if the record is still old, as Get or Swap returned it,
	// and returns the new record. Otherwise it stores nothing and returns an
	// error that wraps ErrConflict. Any other error may hide a write that landed.
	// A record that was deleted never matches its successor of the same job, so a
	// Token that counts from 1 again is not enough.
	Swap(ctx context.Context, job grouping.Job, old RecordOf[S], next S) (RecordOf[S], error)
}

// CachedStore is a Store that can also read from a cache. A Steward starts each
// Sync from the cached record, and reads it live only before it acts. The caller
// must then Sync a job whenever the cache shows a change to its record.
type CachedStore interface {
	Store
	// GetCached is Get from a cache, which may be behind. After any error the
	// caller falls back to Get.
	GetCached(ctx context.Context, job grouping.Job) (Record, error)
}

var errNoCache = fmt.Errorf("%w: the function that reads the cache is nil", ErrInvalid)

type cachedStore struct {
	Store
	get func(context.Context, grouping.Job) (Record, error)
}

func (c cachedStore) GetCached(ctx context.Context, job grouping.Job) (Record, error) {
	return c.get(ctx, job)
}

// RecordOf is a state as it was read from a store.
type RecordOf[S comparable] struct {
	Status S
	// Token is whatever the store needs to tell that the record has not changed
	// since, such as a resource version. Only the store reads it.
	Token string
	// IsNew may be set by a store that knows that the job has never had a status, under a key that no earlier job
	// can have had. That spares the list of its pods before its first record.
	IsNew bool
}
