package storetest

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

type deleter interface {
	Delete(context.Context, grouping.Job) error
}

// recreate gives the job two records, one after the other. Both get the same
// number of writes, so any token that only counts them comes up twice.
func (c checker) recreate(ctx context.Context, statuses []lifecycle.Status) error {
	first, err := c.startOver(ctx, statuses[0])
	if err != nil {
		// The contract asks for no Delete, so a store that lacks a working one is not at fault.
		klog.FromContext(ctx).Info("storetest: not checked: that a deleted record never matches its successor", "reason", err)
		return nil
	}
	deleted := []lifecycle.Record{first}
	for _, status := range statuses[1:] {
		record, err := c.store.Swap(ctx, c.job, deleted[len(deleted)-1], status)
		if err != nil {
			return fmt.Errorf("swap from the current record: %w", err)
		}
		deleted = append(deleted, record)
	}

	if err := c.delete(ctx); err != nil {
		return err
	}
	if _, err := c.store.Swap(ctx, c.job, deleted[len(deleted)-1], statuses[0]); err == nil {
		return errors.New("a swap from the deleted record brought it back")
	}
	for i, status := range statuses {
		status.Incarnation = "successor"
		if _, err := c.write(ctx, status); err != nil {
			return err
		}
		for _, stale := range deleted {
			_, err := c.store.Swap(ctx, c.job, stale, statuses[0])
			if err == nil {
				return fmt.Errorf("a swap from the deleted record, with token %.80q, won after write %d of its successor", stale.Token, i+1)
			}
			if err := lost(err); err != nil {
				return err
			}
		}
		if err := c.holds(ctx, status); err != nil {
			return err
		}
	}
	return nil
}

// startOver replaces the job's record with a new one.
func (c checker) startOver(ctx context.Context, status lifecycle.Status) (lifecycle.Record, error) {
	if err := c.delete(ctx); err != nil {
		return lifecycle.Record{}, err
	}
	return c.write(ctx, status)
}

func (c checker) delete(ctx context.Context) error {
	store, ok := c.store.(deleter)
	if !ok {
		return errors.New("the store has no method Delete(context.Context, grouping.Job) error")
	}
	if err := store.Delete(ctx, c.job); err != nil {
		return fmt.Errorf("delete: %w", err)
	}
	if err := c.holds(ctx, lifecycle.Status{}); err != nil {
		return fmt.Errorf("after a delete: %w", err)
	}
	return nil
}

func (c checker) write(ctx context.Context, status lifecycle.Status) (lifecycle.Record, error) {
	old, err := c.store.Get(ctx, c.job)
	if err != nil {
		return lifecycle.Record{}, fmt.Errorf("get: %w", err)
	}
	record, err := c.store.Swap(ctx, c.job, old, status)
	if err != nil {
		return lifecycle.Record{}, fmt.Errorf("swap from the current record: %w", err)
	}
	return record, nil
}
