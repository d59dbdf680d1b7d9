// Package storetest checks an implementation of lifecycle.Store.
//
// A pass is evidence, not proof: it cannot show that the store survives a crash,
// and it catches a cached read or a racy swap only if one happens during the check.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

const (
	racers = 16
	rounds = 5
)

// Check exercises store and returns the first way in which it breaks the
// contract. It writes records for job and other, two jobs that must have none
// yet, and leaves them behind. Jobs that differ only in their project make the
// strictest check.
//
// If store has the method
//
//	Delete(context.Context, grouping.Job) error
//
// Check also deletes the record of other and makes it again, to see that a writer
// who read the deleted record cannot change its successor. Without that method, or
// if no new record can be written after it, that goes unchecked, and a store whose
// token counts from 1 again passes. Check then says so to the logger of ctx, by
// default on standard error. If your records live in rows or objects that other code
// creates, give the test's store a Delete that removes one and creates it again.
func Check(ctx context.Context, store lifecycle.Store, job, other grouping.Job) error {
	if store == nil || job == other {
		return errors.New("storetest: Check needs a store and two different jobs")
	}
	statuses, err := history()
	if err != nil {
		return err
	}
	c := checker{store, job}
	steps := []struct {
		what string
		run  func() error
	}{
		{"a new job has no record", func() error { return c.holds(ctx, lifecycle.Status{}) }},
		{"one of many racing swaps wins", func() error { return c.race(ctx, statuses[0]) }},
		{"every status is kept whole, and a stale swap loses", func() error { return c.replay(ctx, statuses) }},
		{"jobs do not share a record", func() error {
			second := checker{store, other}
			return errors.Join(second.holds(ctx, lifecycle.Status{}), second.replay(ctx, statuses[:1]), c.holds(ctx, statuses[len(statuses)-1]))
		}},
		{"a deleted record never matches its successor", func() error { return checker{store, other}.recreate(ctx, statuses) }},
	}
	for _, step := range steps {
		if err := step.run(); err != nil {
			return fmt.Errorf("storetest: %s: %w", step.what, err)
		}
	}
	return nil
}

type checker struct {
	store lifecycle.Store
	job   grouping.Job
}

func (c checker) holds(ctx context.Context, want lifecycle.Status) error {
	got, err := c.store.Get(ctx, c.job)
	if err != nil {
		return fmt.Errorf("get: %w", err)
	}
	if !equality.Semantic.DeepEqual(got.Status, want) {
		return fmt.Errorf("job %s has status %+.80v, want %+.80v", c.job, got.Status, want)
	}
	return nil
}

// race has writers swap from the same record at once, first from none.
func (c checker) race(ctx context.Context, base lifecycle.Status) error {
	for round := range rounds {
		old, err := c.store.Get(ctx, c.job)
		if err != nil {
			return fmt.Errorf("get: %w", err)
		}
		statuses, errs := make([]lifecycle.Status, racers), make([]error, racers)
		var wg sync.WaitGroup
		for i := range racers {
			statuses[i] = base
			statuses[i].Blocked = fmt.Sprintf("round %d, writer %d", round, i)
			wg.Go(func() { _, errs[i] = c.store.Swap(ctx, c.job, old, statuses[i]) })
		}
		wg.Wait()
		winner := slices.Index(errs, nil)
		if winner < 0 {
			return fmt.Errorf("no swap won: %w", errs[0])
		}
		for i, err := range errs {
			if i != winner {
				if err := lost(err); err != nil {
					return err
				}
			}
		}
		if err := c.holds(ctx, statuses[winner]); err != nil {
			return err
		}
	}
	return nil
}

// replay stores each status in turn, from the record that the last swap returned.
func (c checker) replay(ctx context.Context, statuses []lifecycle.Status) error {
	old, err := c.store.Get(ctx, c.job)
	if err != nil {
		return fmt.Errorf("get: %w", err)
	}
	for _, status := range statuses {
		record, err := c.store.Swap(ctx, c.job, old, status)
		if err != nil {
			return fmt.Errorf("swap from the current record: %w", err)
		}
		if !equality.Semantic.DeepEqual(record.Status, status) {
			return errors.New("swap did not return the status that it stored")
		}
		stale := status
		stale.Blocked = "stale"
		_, err = c.store.Swap(ctx, c.job, old, stale)
		if err := errors.Join(lost(err), c.holds(ctx, status)); err != nil {
			return err
		}
		old = record
	}
	return nil
}

func lost(err error) error {
	switch {
	case err == nil:
		return errors.New("two swaps from the same record both won")
	case !errors.Is(err, lifecycle.ErrConflict):
		return fmt.Errorf("a lost swap must wrap lifecycle.ErrConflict: %w", err)
	}
	return nil
}

// history returns a job's statuses, which set and later clear every field and
// include the largest record.
func history() ([]lifecycle.Status, error) {
	const id = "first"
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var scattered []int
	for i := 0; i < lifecycle.MaxMembers; i += 2 {
		scattered = append(scattered, i)
	}
	text := strings.Repeat(`"a/b~c" \ <é> `, 100)
	status, err := lifecycle.Transition(lifecycle.Status{}, lifecycle.Open{Members: lifecycle.MaxMembers, Revision: 1}, now, id)
	statuses := []lifecycle.Status{status}
	for _, event := range []lifecycle.Event{
		lifecycle.Progress{Submission: id, Finished: scattered, CreateRefused: true},
		lifecycle.Restart{
			Submission: id, Charge: lifecycle.Retries{User: 1, Infrastructure: 1}, NotBefore: now,
			Cause: lifecycle.Cause{Reason: "Disrupted", Message: text, Pod: "pod", Member: 1},
		},
		lifecycle.Block{Submission: id, State: lifecycle.Restarting, Message: text},
		lifecycle.Resubmit{},
		lifecycle.Open{From: lifecycle.Restarting, Submission: id, Members: 1, Revision: 1},
	} {
		if err != nil {
			break
		}
		status, err = lifecycle.Transition(status, event, now, "second")
		statuses = append(statuses, status)
	}
	return slices.Insert(statuses, 2, fullStatus(statuses[1])), err
}

// fullStatus returns s with every field set. No one job sets all at once, so it is not made by transitions.
func fullStatus(s lifecycle.Status) lifecycle.Status {
	s = fullVersion2(s).Upgraded()
	s.Owner, s.PreviousOwner, s.RestartKey, s.LaunchToken, s.Reported = "owner", "previous", "key", "token", true
	s.Groups, s.Failed, s.AdoptedAt, s.SuspendedAt = fmt.Sprintf("worker=%d/1+", s.Members), "0,2", s.Since, s.NotBefore
	s.Unsettled, s.Unstarted, s.KeepsResults = true, true, true
	s.RecentFailures = s.RecentFailures.With(jobstatus.Failure{Time: s.Since.Time, Kind: s.Reason, Pod: s.Pod, Node: "node", ExitCode: 137})
	return s
}
