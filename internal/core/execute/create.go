package execute

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/parallel"
	"github.com/podsteward/podsteward/podcache"
)

// ErrNotYet is podsteward.ErrNotYet.
var ErrNotYet = errors.New("the member's pod is not wanted yet")

// createPods builds the members' pods and creates them. Requests go out 1, 2, 4 and more at
// a time, and none starts once a pod was not created, so that a full quota costs a few calls.
func (s *step) createPods(ctx context.Context, rows []*members.Row) {
	if len(rows) == 0 {
		return
	}
	began := s.now()
	rows, pods := s.buildPods(ctx, rows)
	if len(pods) == 0 || !s.checkPatchPermission(ctx) || !s.prepare(ctx, members.Creating) || !s.reconfirmStatus(ctx, members.Creating) {
		return
	}
	// Time spent in Spec.Pod and Prepare does not count against the step's limit, or slow ones would leave time for one pod.
	takeBack := s.budget.lend(s.now().Sub(began))
	creations := make([]podcache.Creation, len(pods))
	errs := forEach(ctx, s, pods, parallel.Options{SlowStart: true, StopOnError: true}, func(ctx context.Context, i int) error {
		created, err := s.cache.Create(ctx, pods[i:i+1])
		if created == nil {
			return err
		}
		if creations[i] = created[0]; created[0].Outcome == podcache.NotAttempted {
			return errSkipped
		}
		return err
	})
	takeBack()

	var refusal, failure error
	var refused string
	progressed := false
	for i, err := range errs {
		switch kind := apierr.Of(err); {
		case s.noteCreation(rows[i], creations[i]):
			progressed = true
		case err == nil, errors.Is(err, errSkipped):
		case errors.Is(err, podcache.ErrNameTaken), !kind.IsTransient() && !apierrors.IsUnauthorized(err), apierr.IsHopeless(err):
			if refusal == nil || kind == apierr.Invalid {
				refusal, refused = err, rows[i].Name
			}
		default:
			failure = err
		}
	}
	switch {
	case refusal != nil:
		s.refuse(refused, refusal, apierr.Of(refusal) == apierr.Invalid)
	case failure != nil:
		s.fail(members.Creating, failure, progressed)
	case progressed:
		s.state.notes.Refusal = members.Refusal{}
	}
}

// noteCreation tells the table how a create went, and reports whether the member has its pod.
func (s *step) noteCreation(row *members.Row, creation podcache.Creation) bool {
	table := s.state.table
	switch {
	case creation.Outcome == podcache.Created:
		if table.Assume(creation.Pod, s.now()); !row.Known.Created {
			// It is an earlier pod of the name. The cache gives the same answer until the informer has seen it go.
			s.input.Step.Stopped |= members.Creating
			s.wake = timestamp.Earliest(s.wake, s.now().Add(members.Recheck))
		}
	case creation.Outcome == podcache.Unknown:
		table.Unanswered(row.Name, s.now())
		s.state.unanswered = append(s.state.unanswered, row.Name)
	case errors.Is(creation.Err, podcache.ErrNameTaken):
		table.NameTaken(row)
		table.Read(creation.Pod, s.now()) // it may be the member's own, without its labels
	}
	return row.Known.Created
}

// refuse notes a refusal that may last, and so runs against the create deadline.
func (s *step) refuse(pod string, err error, invalid bool) {
	refusal := &s.state.notes.Refusal
	*refusal = members.Refusal{
		Message: err.Error(), Pod: pod, At: s.now(), Revision: s.input.Spec.Revision, Invalid: invalid, Quota: apierr.IsQuota(err),
		HopelessSince: refusal.HopelessSince, Announced: refusal.Announced,
	}
	since(&refusal.HopelessSince, s.now(), apierr.IsHopeless(err))
	s.input.Step.Stopped |= members.Creating | members.Launching
	if !invalid && apierr.Of(err) == apierr.NoPermission {
		s.fail(members.Creating, err, false) // the controller's problem too
	}
}

// failCallback handles an error from one of the spec's functions.
func (s *step) failCallback(work members.Work, pod string, err error) {
	//safeguard:never ErrInvalid from Prepare fails the job
	if errors.Is(err, lifecycle.ErrInvalid) {
		s.refuse(pod, err, true)
	} else {
		s.fail(work, err, false)
	}
}

func (s *step) prepare(ctx context.Context, work members.Work) bool {
	if s.request.Prepare == nil {
		return true
	}
	prepare, submission := s.request.Prepare, s.state.table.Submission
	_, err := s.hooks.inTurn(prepareHook, &s.state.hung, func() error {
		return s.hooks.run(ctx, func(ctx context.Context) error { return prepare(ctx, submission) })
	})
	if err != nil {
		s.failCallback(work, "", fmt.Errorf("prepare the submission: %w", err))
	}
	return err == nil
}

// buildPods returns the rows that the spec has a pod for, and those pods. After an error it returns none.
func (s *step) buildPods(ctx context.Context, rows []*members.Row) (built []*members.Row, pods []*corev1.Pod) {
	row := rows[0]
	_, err := s.hooks.inTurn(podHook, &s.state.hung, func() error {
		for i := 0; i < len(rows) && (i == 0 || !s.budget.late()); i++ {
			row = rows[i]
			switch pod, err := s.buildPod(ctx, row); {
			case errors.Is(err, ErrNotYet):
				s.state.table.HoldBack(row)
			case err != nil:
				return fmt.Errorf("build the pod of %s: %w", row.Describe(), err)
			default:
				built, pods = append(built, row), append(pods, pod)
			}
		}
		return nil
	})
	if err != nil {
		s.failCallback(members.Creating, row.Name, err)
		return nil, nil
	}
	return built, pods
}
