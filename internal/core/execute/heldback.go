package execute

import (
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
)

// askInterval spaces the sweeps over more than a batch of members that the spec holds back.
const askInterval = time.Second

// planAskingAgain notes when Spec.Pod is next to be asked for the members that it holds back.
// A step that only continues the last one is no reason to.
func (s *step) planAskingAgain(podsChanged bool) {
	switch held, notes := s.state.table.Count(members.HeldBack), &s.state.notes; {
	case held == 0, s.state.unfinished && !podsChanged:
	case held <= s.input.Step.Batch:
		notes.AskAt = s.now()
	default:
		notes.AskAt = notes.AskedAt.Add(askInterval)
	}
}
