package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/parallel"
)

// Hooks is podsteward.Hooks.
type Hooks struct {
	Events     func(context.Context, *corev1.Pod) ([]corev1.Event, error)
	Recover    func(context.Context, Incident) (tried bool, err error)
	Evidence   func(context.Context, Incident) error
	Issue      func(context.Context, Incident)
	Transition func(ctx context.Context, job grouping.Job, from, to lifecycle.Status)
	Outcome    func(context.Context, grouping.Job, lifecycle.Status) error
	Timeout    time.Duration
}

// Incident is podsteward.Incident.
type Incident struct {
	Submission grouping.Submission
	PodName    string
	Pod        *corev1.Pod
	Events     []corev1.Event
	Issue      issues.Issue
	Judged     time.Time
}

func (s *step) incident(row *members.Row) Incident {
	submission := s.state.table.Submission
	if s.input.Call == members.Observe {
		submission.ID = row.Submission
	}
	return Incident{Submission: submission, PodName: row.Name, Pod: row.Pod, Events: row.Events(), Issue: row.Issue, Judged: s.now()}
}

// incidents copies what hooks get, since one that times out outlives the step.
func (s *step) incidents(rows []*members.Row) []Incident {
	incidents := make([]Incident, len(rows))
	for i, row := range rows {
		incidents[i] = s.incident(row)
	}
	return incidents
}

func (s *step) callHooks(ctx context.Context, p *core.Move) {
	switch {
	case len(p.FetchEvents) > 0:
		s.fetchEvents(ctx, p.FetchEvents)
	case len(p.Announce) > 0:
		s.announce(ctx, p.Announce)
	case p.Refusal != nil:
		s.announceRefusal(ctx, *p.Refusal)
	default:
		s.offerRecovery(ctx, p.Recover)
		s.saveEvidence(ctx, p.SaveEvidence)
		// The pods may have recovered meanwhile.
		s.state.notes.List.Fresh = false
		s.state.table.ExpireReads()
	}
}

// callEach calls a hook for each of n items, and returns their errors and the first of those.
// Out of turn, every call has failed.
func (s *step) callEach(ctx context.Context, kind hookKind, n int, call func(context.Context, int) error) (errs []error, first error) {
	called, first := s.hooks.inTurn(kind, &s.state.hung, func() (first error) {
		errs = forEach(ctx, s, make([]struct{}, n), parallel.Options{}, call)
		for _, err := range errs {
			failed := err != nil && !errors.Is(err, errSkipped)
			if failed && (first == nil || errors.Is(err, errHookTimeout)) {
				first = err
			}
		}
		return first
	})
	for !called && len(errs) < n {
		errs = append(errs, first)
	}
	return errs, first
}

// eventsOf returns the pod's events. Without the right to list them, it has none.
func (e *Executor) eventsOf(ctx context.Context, pod *corev1.Pod) (events []corev1.Event, err error) {
	denied, err := e.rights.use(ctx, listEvents, pod.Namespace, func() (err error) {
		events, err = callHook(ctx, e.hooks, func(ctx context.Context) ([]corev1.Event, error) { return e.config.Hooks.Events(ctx, pod) })
		return err
	})
	if denied {
		return nil, nil
	}
	return events, err
}

// fetchEvents does not fail the step: most events only explain, and the plan knows which exits wait for theirs.
func (s *step) fetchEvents(ctx context.Context, rows []*members.Row) {
	incidents, notes := s.incidents(rows), &s.state.notes
	errs, failed := s.callEach(ctx, eventsHook, len(rows), func(ctx context.Context, i int) (err error) {
		incidents[i].Events, err = s.eventsOf(ctx, incidents[i].Pod)
		return err
	})
	forExits := rows[0].AwaitsExitEvents()
	for i, err := range errs {
		if errors.Is(err, errSkipped) {
			continue
		}
		s.state.table.EditHooks(rows[i], func(log *members.HookLog) {
			if log.EventsAt = s.now(); err == nil {
				log.Events, log.ExitEventsRead = incidents[i].Events, !log.ExitSeenAt.IsZero()
			}
		})
	}
	if failed != nil {
		klog.FromContext(ctx).V(1).Info("Could not fetch a pod's events", "job", s.job, "err", failed)
		notes.EventsFailure = members.Failure{Message: failed.Error(), Since: cmp.Or(notes.EventsFailure.Since, s.now()), At: s.now()}
	} else {
		notes.EventsFailure = members.Failure{}
	}
	if failed != nil || len(rows) >= decide.EventsBatch && !forExits {
		notes.EventsAfter = s.now().Add(decide.EventsPause(&s.input.Status, s.now()))
	}
}

// announce tells the metrics and the issue hook of new issues. A hook that hangs misses the rest.
func (s *step) announce(ctx context.Context, rows []*members.Row) {
	errs := s.tellIssues(ctx, s.incidents(rows))
	if s.state.hung[issueHook] != nil {
		rows, errs = s.state.table.All(members.ToAnnounce), nil
	}
	for i, row := range rows {
		if errs != nil && errors.Is(errs[i], errSkipped) {
			continue
		}
		s.state.table.EditHooks(row, func(log *members.HookLog) {
			if log.Announced.Kind != row.Issue.Kind {
				s.countIssue(row.Issue.Kind)
			}
			log.Announced = row.Issue
		})
	}
}

func (s *step) announceRefusal(ctx context.Context, issue issues.Issue) {
	refusal := &s.state.notes.Refusal
	s.tellIssues(ctx, []Incident{{Submission: s.state.table.Submission, PodName: refusal.Pod, Issue: issue, Judged: s.now()}})
	if refusal.Announced == "" {
		s.countIssue(issue.Kind)
	}
	refusal.Announced = issue.Action
}

func (s *step) countIssue(kind issues.Kind) {
	if count := s.config.Metrics.Issue; count != nil {
		count(kind)
	}
}

func (s *step) tellIssues(ctx context.Context, incidents []Incident) []error {
	hook := s.config.Hooks.Issue
	if hook == nil {
		return nil
	}
	errs, failed := s.callEach(ctx, issueHook, len(incidents), func(ctx context.Context, i int) error {
		return s.hooks.run(ctx, func(ctx context.Context) error { hook(ctx, incidents[i]); return nil })
	})
	if failed != nil {
		klog.FromContext(ctx).Error(failed, "A hook failed", "hook", "Issue", "job", s.job)
	}
	return errs
}

// offerRecovery counts a hook that fails as one that tried.
func (s *step) offerRecovery(ctx context.Context, rows []*members.Row) {
	if len(rows) == 0 {
		return
	}
	attempt := &s.state.notes.Recovery
	if number := s.input.Status.Recoveries + 1; attempt.Number != number {
		*attempt = members.RecoveryAttempt{Number: number}
	}
	incidents, tried := s.incidents(rows), make([]bool, len(rows))
	errs, failed := s.callEach(ctx, recoverHook, len(rows), func(ctx context.Context, i int) (err error) {
		tried[i], err = callHook(ctx, s.hooks, func(ctx context.Context) (bool, error) { return s.config.Hooks.Recover(ctx, incidents[i]) })
		return err
	})
	if failed != nil {
		klog.FromContext(ctx).Error(failed, "Could not recover a pod", "job", s.job)
	}
	attempt.TimedOut = errors.Is(failed, errHookTimeout)
	for i, err := range errs {
		if !errors.Is(err, errSkipped) {
			attempt.Tried = attempt.Tried || tried[i] || err != nil
			s.state.table.EditHooks(rows[i], func(log *members.HookLog) { log.Offered = attempt.Number })
		}
	}
}

// saveEvidence first fetches the events of pods that have had none fetched, unless that has just failed.
func (s *step) saveEvidence(ctx context.Context, rows []*members.Row) {
	if len(rows) == 0 {
		return
	}
	incidents, fetched := s.incidents(rows), make([]bool, len(rows))
	withEvents := s.config.Plan.HasEvents && s.state.hung[eventsHook] == nil
	eventsHung := make([]error, len(rows))
	called, err := s.hooks.inTurn(evidenceHook, &s.state.hung, func() error {
		return s.forEachRow(ctx, rows, members.SavingEvidence, func(ctx context.Context, i int) error {
			incident := incidents[i]
			if withEvents && rows[i].Hooks.EventsAt.IsZero() {
				incident.Events, eventsHung[i] = s.eventsOf(ctx, incident.Pod)
				incidents[i], fetched[i] = incident, true
			}
			if err := s.hooks.run(ctx, func(ctx context.Context) error { return s.config.Hooks.Evidence(ctx, incident) }); err != nil {
				return fmt.Errorf("save the evidence of pod %s: %w", incident.PodName, err)
			}
			return nil
		}, func(i int) {
			s.state.table.EditHooks(rows[i], func(log *members.HookLog) { log.Saved, log.SavedUID = incidents[i].Issue, incidents[i].Pod.UID })
		})
	})
	if !called {
		s.fail(members.SavingEvidence, err, false)
	}
	for i := range rows {
		if errors.Is(eventsHung[i], errHookTimeout) {
			s.state.hung[eventsHook] = eventsHung[i]
		}
		if fetched[i] {
			s.state.table.EditHooks(rows[i], func(log *members.HookLog) { log.Events, log.EventsAt = incidents[i].Events, s.now() })
		}
	}
}

type decidingPodKey struct{}

// DecidingPod is podsteward.DecidingPod.
func DecidingPod(ctx context.Context) *corev1.Pod {
	pod, _ := ctx.Value(decidingPodKey{}).(*corev1.Pod)
	return pod
}

func (s *step) deliverOutcome(ctx context.Context) {
	job, status := s.job, s.input.Status
	if status.Attempt < status.FirstAttempt {
		status.Submission = "" // it is the last run's, whose outcome the hook has had
	}
	ctx = context.WithValue(ctx, decidingPodKey{}, s.state.table.DecidingPod())
	_, err := s.hooks.inTurn(outcomeHook, &s.state.hung, func() error {
		return s.hooks.run(ctx, func(ctx context.Context) error { return s.config.Hooks.Outcome(ctx, job, status) })
	})
	//safeguard:always delivery until it succeeds
	s.state.notes.Delivered = err == nil
	if err != nil {
		s.fail(members.Delivering, fmt.Errorf("deliver the outcome: %w", err), false)
	}
}

func (e *Executor) announceTransition(ctx context.Context, job grouping.Job, hung *hungHooks, from, to lifecycle.Status) {
	klog.FromContext(ctx).V(2).Info("Job changed state", "job", job, "from", from.State, "to", to.State, "attempt", to.Attempt, "reason", to.Reason)
	if count := e.config.Metrics.Transition; count != nil {
		count(from.State, to.State)
	}
	restarted := from.State == lifecycle.Restarting && from.Attempt != to.Attempt
	toreDown := restarted || from.State != "" && to.State.Terminal()
	if observe := e.config.Metrics.Teardown; observe != nil && toreDown {
		observe(from.State, e.config.Clock.Since(from.Since.Time))
	}
	if hook := e.config.Hooks.Transition; hook != nil {
		_, err := e.hooks.inTurn(transitionHook, hung, func() error {
			return e.hooks.run(ctx, func(ctx context.Context) error { hook(ctx, job, from, to); return nil })
		})
		if err != nil {
			klog.FromContext(ctx).Error(err, "A hook failed", "hook", "Transition", "job", job)
		}
	}
}
