package execute

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/issues"
)

// Observation is what Observe found.
type Observation struct {
	Causes []Incident
	// Foreign counts the pods that no Steward created.
	Foreign      int
	RequeueAfter time.Duration
}

// Observe takes a step with no record and no spec, which can only call hooks, and then
// judges each submission that the job's pods name.
func (e *Executor) Observe(ctx context.Context, job grouping.Job, classifier *issues.Classifier) (found Observation, err error) {
	request := Request{Call: members.Observe, Matching: members.Policy{Classifier: classifier}}
	err = e.withStep(ctx, job, &request, func(s *step, updates podUpdates) error {
		s.follow()
		s.applyUpdates(updates)
		if err := s.performPlans(ctx); err != nil {
			return err
		}
		submissions := map[string][]*members.Row{}
		for _, row := range s.state.table.All(members.Present) {
			if submissions[row.Submission] = append(submissions[row.Submission], row); !row.Own {
				found.Foreign++
			}
		}
		for _, id := range slices.Sorted(maps.Keys(submissions)) {
			if cause, ok := s.rootCause(classifier, submissions[id]); ok {
				found.Causes = append(found.Causes, cause)
			}
		}
		found.RequeueAfter = s.untilWake()
		return nil
	})
	return found, err
}

func (s *step) rootCause(classifier *issues.Classifier, rows []*members.Row) (Incident, bool) {
	slices.SortFunc(rows, func(a, b *members.Row) int { return cmp.Compare(a.Name, b.Name) })
	judged := make([]issues.Member, len(rows))
	for i, row := range rows {
		judged[i] = issues.Member{Pod: row.Pod, Events: row.Events(), Follower: podstate.IsFollower(row.Pod)}
	}
	now := s.clock.moment()
	verdict := classifier.Judge(judged, now.Server())
	s.wake = timestamp.Earliest(s.wake, now.Local(verdict.Issue.Deadline))
	if verdict.Cause < 0 || !members.IsProblem(verdict.Issue) {
		return Incident{}, false
	}
	cause := s.incident(rows[verdict.Cause])
	cause.Issue = verdict.Issue
	return cause, true
}
