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

// CheckVersion2 checks that store gives back a record of version 2 whole, and takes it
// to the present version. Run it if the store has jobs that an earlier release wrote.
//
// It writes a record for job, which must have none yet, and leaves it behind.
func CheckVersion2(ctx context.Context, store lifecycle.Store, job grouping.Job) error {
	if store == nil {
		return errors.New("storetest: CheckVersion2 needs a store")
	}
	statuses, err := history()
	if err != nil {
		return err
	}
	c, old := checker{store, job}, fullVersion2(statuses[1])
	if err := c.holds(ctx, lifecycle.Status{}); err != nil {
		return fmt.Errorf("storetest: a new job has no record: %w", err)
	}
	if err := c.replay(ctx, []lifecycle.Status{old, old.Upgraded()}); err != nil {
		return fmt.Errorf("storetest: a status of version 2 is kept whole: %w", err)
	}
	return nil
}

// fullVersion2 returns a status of near the largest size, with every field of version 2 set.
func fullVersion2(large lifecycle.Status) lifecycle.Status {
	at := func(seconds int64) metav1.Time { return metav1.Unix(large.Since.Unix()+seconds, 0) }
	replaced := map[int]replacements.Entry{}
	for member := range 400 {
		replaced[member] = replacements.Entry{Epoch: 3, User: 1, Infrastructure: 2, NotBefore: at(int64(member)).Unix()}
	}
	return lifecycle.Status{
		Version: 2, Incarnation: large.Incarnation, Run: 2, Attempt: 3, Submission: "third",
		State: lifecycle.Failing, Since: at(1), Reason: "Disrupted", Message: "The pod was preempted.", Pod: "pod", Blocked: "The pod will not stop.",
		Revision: 4, Members: large.Members, Created: large.Finished, Finished: large.Finished,
		Retries: lifecycle.Retries{User: 1, Infrastructure: 2}, Recoveries: 1, NotBefore: at(2), CreateRefusedSince: at(3),
		PodOrigin: origin.Launched, LaunchDeadline: at(4), LaunchDone: true, DeadlineStart: at(5), OutcomeUndelivered: true, Retryable: true,
		RetryRequested: true, Replacements: replacements.Runs{}.With(replaced).String(), GateLifted: "0-9,12",
	}
}
