package storetest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/storetest"
)

var (
	job   = grouping.Job{Namespace: "default", Project: "a", Name: "train"}
	other = grouping.Job{Namespace: "default", Project: "b", Name: "train"}
)

func ExampleCheck() {
	fmt.Println(storetest.Check(context.Background(), &lifecycle.MemoryStore{}, job, other))
	// Output: <nil>
}

// flawed is a store with the one flaw that it names.
type flawed struct {
	lifecycle.MemoryStore
	flaw string
}

func (f *flawed) key(job grouping.Job) grouping.Job {
	if f.flaw == "ignores the project" {
		job.Project = ""
	}
	return job
}

func (f *flawed) Get(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	record, err := f.MemoryStore.Get(ctx, f.key(job))
	if f.flaw == "drops a field" {
		record.Status.Recoveries = 0
	}
	return record, err
}

func (f *flawed) Swap(ctx context.Context, job grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	record, err := f.MemoryStore.Swap(ctx, f.key(job), old, next)
	switch {
	case err != nil && f.flaw == "overwrites":
		current, _ := f.Get(ctx, job)
		return f.Swap(ctx, job, current, next)
	case err != nil && f.flaw == "hides conflicts":
		return record, errors.New("409")
	}
	return record, err
}

func TestCheckCatchesEachFlaw(t *testing.T) {
	for flaw, want := range map[string]string{
		"overwrites":          "both won",
		"hides conflicts":     "must wrap lifecycle.ErrConflict",
		"drops a field":       "every status is kept whole",
		"ignores the project": "jobs do not share a record",
	} {
		assert.ErrorContains(t, storetest.Check(t.Context(), &flawed{flaw: flaw}, job, other), want, flaw)
	}
}
