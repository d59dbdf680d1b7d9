package podsteward

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
)

// Observation is what Observe found.
type Observation struct {
	// Causes has the root cause of each of the job's submissions that has a
	// problem. Its Issue.Action is what Sync would do.
	Causes []Incident
	// RequeueAfter is when to observe again even if nothing changes. Zero means never.
	RequeueAfter time.Duration
}

// Observe replaces Sync for a job that other code runs, so that the verdicts can
// be tried beside that code. It judges the pods in the cache and calls
// Hooks.Events, Hooks.Issue and Metrics.Issue. It neither reads nor writes the
// store, and changes nothing in the cluster.
//
// With no record to go by, it cannot tell that a pod has vanished, and it takes
// the other code's deletions for issues.
func (s *Steward) Observe(ctx context.Context, job grouping.Job) (Observation, error) {
	st := &step{Steward: s, job: job}
	if err := st.begin(ctx); err != nil {
		return Observation{}, err
	}
	defer func() { s.memories.release(st.memory, len(st.memory.suspects) > 0) }()

	submissions, present := map[string][]issues.Member{}, map[string]bool{}
	for _, entry := range s.cache.Job(job) {
		id := entry.Submission.ID
		submissions[id] = append(submissions[id], issues.Member{Name: entry.Pod.Name, Pod: entry.Pod})
		present[entry.Pod.Name] = true
	}
	maps.DeleteFunc(st.memory.suspects, func(pod string, _ *suspect) bool { return !present[pod] })

	var observation Observation
	for _, id := range slices.Sorted(maps.Keys(submissions)) {
		submission, members := grouping.Submission{Job: job, ID: id}, submissions[id]
		slices.SortFunc(members, func(a, b issues.Member) int { return cmp.Compare(a.Name, b.Name) })
		if verdict := st.judge(ctx, members, submission); isProblem(verdict.Issue) && verdict.Cause >= 0 {
			observation.Causes = append(observation.Causes, st.incident(submission, members[verdict.Cause], verdict.Issue))
		}
	}
	observation.RequeueAfter = st.untilWake()
	return observation, nil
}
