package podsteward

import (
	"context"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/grouping"
)

// Observation is what Observe found.
type Observation struct {
	// Causes has the root cause of each of the job's submissions that has a
	// problem. Its Issue.Action is the classifier's, which Sync weighs against the
	// spec's deciders, OnIssue and budgets.
	Causes []Incident
	// Warning is set if the job has pods that no Steward created. Unless Spec.Adopt
	// or Spec.External is set, a first Sync returns ErrPodsExist.
	Warning string
	// RequeueAfter is when to observe again even if nothing changes. Zero means never.
	RequeueAfter time.Duration
}

// Observe replaces Sync for a job that other code runs, so that the verdicts can
// be tried beside that code. It judges the pods in the cache, all as deciders but
// Spark executors, and calls Hooks.Events, Hooks.Issue and Metrics.Issue. It neither
// reads nor writes the store, and changes nothing in the cluster.
//
// With no record to go by, it cannot tell that a pod has vanished, and it takes
// the other code's deletions for issues. When you go on to Sync, set Spec.Adopt.
func (s *Steward) Observe(ctx context.Context, job grouping.Job) (Observation, error) {
	if err := s.opts.Scheme.Validate(job); err != nil {
		return Observation{}, invalid(job, err)
	}
	found, err := s.executor.Observe(ctx, job, s.opts.Classifier)
	observation := Observation{RequeueAfter: found.RequeueAfter}
	for _, cause := range found.Causes {
		observation.Causes = append(observation.Causes, incidentOf(cause))
	}
	if found.Foreign > 0 {
		observation.Warning = fmt.Sprintf("Other code created %d of the job's pods. Without Spec.Adopt, a first Sync would refuse to start the job.", found.Foreign)
	}
	return observation, err
}
