package storetest

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/lifecycle"
)

// CheckVersion2 checks that store takes a record from version 1 to version 2 with
// every field set, and clears those fields again. A store with a column for each
// field, or on a CRD, can pass Check and fail this. It needs to pass only if its jobs
// use something that writes version 2, such as Spec.Launch or Hooks.Outcome.
//
// It writes a record for job, which must have none yet, and leaves it behind.
func CheckVersion2(ctx context.Context, store lifecycle.Store, job grouping.Job) error {
	if store == nil {
		return errors.New("storetest: CheckVersion2 needs a store")
	}
	statuses, err := historyOfVersion2()
	if err != nil {
		return err
	}
	c := checker{store, job}
	if err := c.holds(ctx, lifecycle.Status{}); err != nil {
		return fmt.Errorf("storetest: a new job has no record: %w", err)
	}
	if err := c.replay(ctx, statuses); err != nil {
		return fmt.Errorf("storetest: a status of version 2 is kept whole: %w", err)
	}
	return nil
}

// historyOfVersion2 returns a new job's status, one of near the largest size with
// every field set, and one with only the fields that must be. No one job sets all at
// once, so the second is not made by transitions.
func historyOfVersion2() ([]lifecycle.Status, error) {
	first, err := history()
	if err != nil {
		return nil, err
	}
	opened, scattered := first[0], first[1].Finished
	at := func(seconds int64) metav1.Time { return metav1.Unix(opened.Since.Unix()+seconds, 0) }
	replaced := replacements.Members{}
	for member := range 400 {
		replaced[member] = replacements.Entry{Generation: 3, User: 1, Infrastructure: 2, NotBefore: at(int64(member)).Unix()}
	}
	full := lifecycle.Status{
		Version: 2, Incarnation: opened.Incarnation, Run: 2, Attempt: 3, Submission: "third",
		State: lifecycle.Failing, Since: at(1), Reason: "Disrupted", Message: "The pod was preempted.", Pod: "pod", Blocked: "The pod will not stop.",
		Revision: 4, Members: opened.Members, Created: scattered, Finished: scattered,
		Retries: lifecycle.Retries{User: 1, Infrastructure: 2}, Recoveries: 1, NotBefore: at(2), CreateRefusedSince: at(3),
		PodOrigin: origin.Launched, LaunchDeadline: at(4), LaunchDone: true, DeadlineStart: at(5), OutcomeUndelivered: true, Retryable: true,
		RetryRequested: true,
		Replacements:   replaced.String(), GateLifted: "0-9,12",
	}
	bare := lifecycle.Status{Version: 2, Incarnation: opened.Incarnation, Run: 3, Attempt: 4, Submission: "fourth", State: lifecycle.Aborted, Since: at(6)}
	return []lifecycle.Status{opened, full, bare}, nil
}
