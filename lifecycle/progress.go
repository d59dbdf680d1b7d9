package lifecycle

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// The events here add detail to a submission and never change its state.

func (e Progress) apply(s Status, now time.Time, _ string) (Status, error) {
	if err := expectActive(s, e.Submission); err != nil {
		return s, err
	}
	created, err := with(s.Created, slices.Concat(e.Created, e.Finished), s.Members)
	if err != nil {
		return s, err
	}
	if created != s.Created {
		s.Created, s.CreateRefusedSince = created, metav1.Time{}
	}
	if e.CreateRefused && s.CreateRefusedSince.IsZero() {
		s.CreateRefusedSince = timestamp.RoundDown(now)
	}
	s.Finished, err = with(s.Finished, e.Finished, s.Members)
	return s, err
}

func (e Block) apply(s Status, _ time.Time, _ string) (Status, error) {
	if err := expect(s, e.Submission); err != nil {
		return s, err
	}
	if s.State != e.State {
		return s, refuse(s, ErrStale, fmt.Sprintf("the job is %s, not %.40s", s.State, e.State))
	}
	s.Blocked = statusformat.Sentence(e.Message)
	return s, nil
}

func expectActive(s Status, submission string) error {
	if err := expect(s, submission); err != nil {
		return err
	}
	if !s.State.Active() {
		return refuse(s, ErrBackward, fmt.Sprintf("the job is %s, not Pending or Running", s.State))
	}
	return nil
}

// with returns the set plus members, which must be below size.
func with(stored MemberSet, members []int, size int32) (MemberSet, error) {
	if len(members) == 0 || memberset.Covers(stored, members) {
		return stored, nil
	}
	set := memberset.Read(stored)
	for _, member := range members {
		if member < 0 || member >= int(size) {
			return stored, fmt.Errorf("%w: member %d is not one of the submission's %d", ErrInvalid, member, size)
		}
		set.Add(member)
	}
	return MemberSet(set.String()), nil
}
