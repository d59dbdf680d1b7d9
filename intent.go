package podsteward

import (
	"fmt"

	"github.com/podsteward/podsteward/lifecycle"
)

// intent returns the events, for one swap, by which Abort and Rerun change the
// run. There are none once the status reflects them.
func (s Spec) intent(status lifecycle.Status) []lifecycle.Event {
	run, newer := status.CurrentRun(), s.Revision > status.Revision
	revise := lifecycle.Revise{Run: run, Revision: s.Revision}
	switch {
	case s.Abort && status.State.Outcome() == "" && s.Revision >= status.Revision:
		// Revise voids the abort if another replica has acted on a later revision.
		return []lifecycle.Event{lifecycle.Abort{Run: run, Message: "The spec asks for an abort."}, revise}
	case s.Abort && newer:
		return []lifecycle.Event{revise}
	case s.Rerun && newer && status.State.Terminal():
		return []lifecycle.Event{
			lifecycle.Resubmit{Run: run, Message: fmt.Sprintf("The spec changed to revision %d.", s.Revision)},
			lifecycle.Restart{Submission: status.Submission, Revision: s.Revision},
		}
	}
	return nil
}
