package execute

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/members"
	"github.com/podsteward/podsteward/internal/plan"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// This file brings the table and the notes up to date for the next plan.

// askInterval spaces the sweeps over more than a batch of members that the spec holds back.
const askInterval = time.Second

// podUpdates is what the cache has learned since the job's last step.
type podUpdates struct {
	inbox
	// entries is the whole job for a new table, and after a launch the pods that it created.
	entries []podcache.Entry
}

// stage is a stretch of a job's life in which the same pods are wanted.
type stage struct {
	incarnation, submission string
	run                     int32
	state                   lifecycle.State // Running counts as Pending
}

func stageOf(status *lifecycle.Status) stage {
	s := stage{status.Incarnation, status.Submission, status.Run, status.State}
	if s.state.Active() {
		s.state = lifecycle.Pending
	}
	return s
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
		case s.input.Call == plan.Observe:
			table.Evict(change.pod.Name)
		default:
			table.Removed(change.pod)
		}
	}
}

// follow gives the table the status and the spec.
func (s *step) follow() {
	policy := s.request.Policy
	policy.FromSpec, policy.Judges = s.input.Call == plan.Sync, s.input.Judges()
	policy.ReadsEvents, policy.Budget = s.config.Plan.HasEvents, s.input.Spec.Budget
	if s.config.Plan.ObserveOnly {
		policy.OnIssue = nil
	}
	s.state.table.Follow(s.input.Status, policy)
	if now := stageOf(&s.input.Status); now != s.state.stage {
		s.state.stage, s.state.notes = now, plan.Notes{}
	}
}

// askAgain has Spec.Pod asked again for the members that it holds back. A sweep over more than a
// batch can take several steps, and those must not call for the next sweep.
func (s *step) askAgain(podsChanged bool) {
	table, notes := s.state.table, &s.state.notes
	if podsChanged || !s.state.unfinished {
		notes.AskAt = notes.AskedAt.Add(askInterval)
	}
	due := !notes.AskAt.IsZero() && !s.now().Before(notes.AskAt) && table.Count(members.ToCreate) == 0
	if held := table.Count(members.HeldBack); due || held <= s.input.Step.Batch {
		if notes.AskAt = (time.Time{}); held > 0 {
			notes.AskedAt = s.now()
			table.AskAgain()
		}
	}
}

func (s *step) nextPlan() plan.Plan {
	in, table, notes := &s.input, s.state.table, &s.state.notes
	in.Clock = s.clock.moment()
	if l := s.state.launch; l != nil && !in.Now.Before(in.Status.LaunchDeadline.Time) {
		in.Launch = l.progress() // it may have returned in time, during a slow call
	}
	s.follow()
	if rules := in.Rules(); rules != s.state.rules {
		s.state.rules = rules
		table.TouchAll()
	}
	table.Review(in.Clock, s.state.rules.Mark)

	since(&notes.WaitingSince, in.Now, !in.Status.State.Active() || table.Count(members.Remaining) > 0)
	since(&notes.UnrecordedSince, in.Now, table.Count(plan.Unrecorded) > 0)
	if table.Count(members.Recoverable) == 0 {
		notes.Recovery = plan.RecoveryAttempt{}
	}
	// Reads go stale, so what they were for is never left to the next step.
	in.Step.OutOfTime = s.budget.spent() && (!s.justRead || table.Count(plan.Unread|members.ToVerify) > 0)
	s.chooseIDs()

	p := plan.Next(in)
	notes.Cleared = notes.Cleared || p.Cleared
	return p
}

// since keeps in start the time from which a condition has held.
func since(start *time.Time, now time.Time, holds bool) {
	if !holds {
		*start = time.Time{}
	} else if start.IsZero() {
		*start = now
	}
}

func (s *step) chooseIDs() {
	in := &s.input
	if state := in.Status.State; state != "" && state != lifecycle.Restarting || in.Call != plan.Sync && in.Call != plan.Finalize {
		return
	}
	in.Step.NewID = s.config.NewID()
	if choose := s.request.SubmissionID; choose != nil && in.Spec.Err == nil {
		in.Step.ChosenID = choose(int(in.Status.Attempt) + 1)
	}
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
