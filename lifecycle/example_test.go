package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// A workload finishes while it is being aborted. Its report is refused.
func ExampleGuard() {
	ctx := context.Background()
	job := grouping.Job{Namespace: "default", Project: "vision", Name: "train"}
	guard, err := lifecycle.NewGuard(&lifecycle.MemoryStore{}, lifecycle.GuardOptions{})
	if err != nil {
		log.Fatal(err)
	}
	record, err := guard.Apply(ctx, job, lifecycle.Open{Members: 4})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := guard.Apply(ctx, job, lifecycle.Abort{Run: record.Status.CurrentRun()}); err != nil {
		log.Fatal(err)
	}

	_, err = guard.Apply(ctx, job, lifecycle.Report{Submission: record.Status.Submission, State: lifecycle.Succeeded})
	var refusal *lifecycle.RefusedError
	if errors.As(err, &refusal) {
		fmt.Println("too late, the job is", refusal.Current.State)
	}
	// Output: too late, the job is Aborting
}

// A controller keeps its own phases and storage, and adopts only the check.
func ExampleTable() {
	type position = lifecycle.Position[string]
	table, err := lifecycle.NewTable(map[string][]string{
		"pending":  {"running"},
		"running":  {"completed", "aborting", "retrying"},
		"aborting": {"aborted"},
	}, map[string][]string{
		"retrying": {"pending"},
	})
	if err != nil {
		log.Fatal(err)
	}

	stored := position{Attempt: 1, Phase: "running"}
	for _, reported := range []position{{1, "retrying"}, {2, "running"}, {1, "completed"}, {2, "aborting"}, {2, "completed"}} {
		if err := table.Check(stored, reported); err != nil {
			fmt.Println(err)
			continue
		}
		stored = reported // in a controller, an update with the resource version that was read
	}
	fmt.Println(stored)
	// Output:
	// from running in attempt 2 to completed in attempt 1: stale
	// from aborting in attempt 2 to completed in attempt 2: not a step forward
	// {2 aborting}
}
