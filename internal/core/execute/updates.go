package execute

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/podcache"
)

// This file passes what is known of pods between the cache and the table.

// podUpdates is what the cache has learned since the job's last step.
type podUpdates struct {
	inbox
	// entries is the whole job for a new table, and after a launch the pods that it created.
	entries []podcache.Entry
}

func (s *step) collectUpdates(in inbox) podUpdates {
	n := podUpdates{inbox: in}
	returned := s.pollLaunch()
	switch {
	case s.state.table == nil:
		s.state.table, n.entries = members.New(s.config.Scheme, s.job), s.cache.Job(s.job)
	case returned:
		n.entries = slices.DeleteFunc(s.cache.Job(s.job), isShown)
	}
	s.input.Table = s.state.table
	return n
}

func (s *step) applyUpdates(n podUpdates) {
	table := s.state.table
	slices.SortFunc(n.entries, func(a, b podcache.Entry) int { return members.CompareAge(a.Pod, b.Pod) })
	for _, entry := range n.entries {
		switch sent := entry.Expires.Add(-s.config.Plan.AssumeTTL); {
		case entry.Unanswered:
			table.Unanswered(entry.Pod.Name, sent)
		case isShown(entry):
			table.Shown(entry.Pod)
		default:
			table.Assume(entry.Pod, sent)
		}
	}
	for _, change := range n.changes {
		switch {
		case !change.removed:
			table.Shown(change.pod)
		case s.input.Call == members.Observe:
			table.Evict(change.pod.Name)
		default:
			table.Removed(change.pod)
		}
	}
	// Events that queued up during the last step may be of a pod that had gone before its create was sent.
	for _, name := range s.state.unanswered {
		if slices.ContainsFunc(n.changes, func(c podChange) bool { return c.removed && c.pod.Name == name }) {
			table.Unanswered(name, s.now())
		}
	}
	s.state.unanswered = nil
}

// settle tells the cache and the metrics what reads have shown of pods that the informer had not.
func (s *step) settle() {
	settled := s.state.table.TakeSettled()
	for _, name := range settled.Gone {
		s.cache.Forget(types.NamespacedName{Namespace: s.job.Namespace, Name: name})
	}
	if count := s.config.Metrics.Expiry; count != nil {
		for i := range settled.Found + settled.Missing {
			count(i < settled.Found)
		}
	}
}
