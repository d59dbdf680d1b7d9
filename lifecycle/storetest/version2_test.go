package storetest_test

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/storetest"
	"github.com/podsteward/podsteward/podtest"
)

// editing is a store that changes or refuses each status on its way in, and does not say that it changed it.
type editing struct {
	lifecycle.MemoryStore
	edit func(old lifecycle.Status, next *lifecycle.Status) error
}

func (e *editing) Swap(ctx context.Context, job grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	stored := next
	if err := e.edit(old.Status, &stored); err != nil {
		return lifecycle.Record{}, err
	}
	_, err := e.MemoryStore.Swap(ctx, job, old, stored)
	return lifecycle.Record{Status: next}, err
}

func TestTheLibrarysStoresKeepVersion2(t *testing.T) {
	cluster, err := podtest.New(podtest.Options{})
	require.NoError(t, err)
	configMaps, err := lifecycle.NewConfigMapStore(cluster.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	assert.NoError(t, storetest.CheckVersion2(t.Context(), configMaps, job))
	assert.NoError(t, storetest.CheckVersion2(t.Context(), &lifecycle.MemoryStore{}, job))
}

func TestAStoreThatStopsAtVersion2FailsBothChecks(t *testing.T) {
	store := &editing{edit: func(_ lifecycle.Status, next *lifecycle.Status) error {
		if next.Version > 2 {
			return errors.New("unknown version")
		}
		return nil
	}}
	require.ErrorContains(t, storetest.CheckVersion2(t.Context(), store, job), "unknown version")
	require.NoError(t, store.Delete(t.Context(), job))
	assert.ErrorContains(t, storetest.Check(t.Context(), store, job, other), "unknown version")
}

func TestCheckCatchesTheLossOfAnyField(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[lifecycle.Status]()) {
		store := &editing{edit: func(_ lifecycle.Status, next *lifecycle.Status) error {
			if next.Groups != "" {
				reflect.ValueOf(next).Elem().FieldByIndex(field.Index).SetZero()
			}
			return nil
		}}
		assert.ErrorContains(t, storetest.Check(t.Context(), store, job, other), "every status is kept whole", field.Name)
	}
}

func TestCheckCatchesAFieldThatIsNeverCleared(t *testing.T) {
	store := &editing{edit: func(old lifecycle.Status, next *lifecycle.Status) error {
		next.OutcomeUndelivered = next.OutcomeUndelivered || old.OutcomeUndelivered
		return nil
	}}
	assert.ErrorContains(t, storetest.Check(t.Context(), store, job, other), "every status is kept whole")
}
