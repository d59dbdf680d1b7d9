package execute

import (
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
)

// askInterval spaces the sweeps over more than a batch of members that the spec holds back.
const askInterval = time.Second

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
