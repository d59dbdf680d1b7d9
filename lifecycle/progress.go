package lifecycle

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// The events here add detail to a submission and never change its state.

func (e Progress) apply(s Status, now time.Time, _ string) (Status, error) {
	if err := s.expectActive(e.Submission); err != nil {
		return s, err
	}
	created, err := s.Created.with(slices.Concat(e.Created, e.Finished), s.Members)
	if err != nil {
		return s, err
	}
	if created != s.Created {
		s.Created, s.CreateRefusedSince = created, metav1.Time{}
	}
	if e.CreateRefused && s.CreateRefusedSince.IsZero() {
		s.CreateRefusedSince = timestamp.RoundDown(now)
	}
	s.Finished, err = s.Finished.with(e.Finished, s.Members)
	return s, err
}

func (e Block) apply(s Status, _ time.Time, _ string) (Status, error) {
	if err := s.expect(e.Submission); err != nil {
		return s, err
	}
	if s.State != e.State {
		return s, refuse(s, ErrStale, fmt.Sprintf("the job is %s, not %.40s", s.State, e.State))
	}
	s.Blocked = printable.Line(e.Message, maxSentence)
	return s, nil
}

func (e Recovery) apply(s Status, _ time.Time, _ string) (Status, error) {
	if e.Attempts < 0 {
		return s, fmt.Errorf("%w: %d recovery attempts", ErrInvalid, e.Attempts)
	}
	if err := s.expectActive(e.Submission); err != nil {
		return s, err
	}
	s.Recoveries, s.NotBefore = e.Attempts, timestamp.RoundUp(e.NotBefore)
	return s, nil
}

func (s Status) expectActive(submission string) error {
	if err := s.expect(submission); err != nil {
		return err
	}
	if !s.State.Active() {
		return refuse(s, ErrBackward, fmt.Sprintf("the job is %s, not Pending or Running", s.State))
	}
	return nil
}
