package ledger

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/lifecycle"
)

// Check returns an error if to must not replace from, which is a valid status of any version, or zero.
func Check(from, to lifecycle.Status) error {
	if err := to.Validate(); err != nil {
		return err
	}
	if from = from.Upgraded(); to.Version != statusformat.Version {
		return fmt.Errorf("it has version %d", to.Version)
	}
	anotherJobs := from.Owner != "" && from.Owner != to.Owner
	if from.State == "" || from.IsPlaceholder() || anotherJobs {
		return nil
	}
	return cmp.Or(checkJob(&from, &to), checkRun(&from, &to), checkSubmission(&from, &to))
}

func checkJob(from, to *lifecycle.Status) error {
	switch {
	case to.Incarnation != from.Incarnation:
		return errors.New("the incarnation changes")
	case to.Run < from.Run, to.Attempt < from.Attempt, to.Revision < from.Revision:
		return errors.New("the run, the attempt or the revision falls")
	case to.Attempt != from.Attempt && from.State != lifecycle.Restarting:
		return fmt.Errorf("a submission opens from %s", from.State)
	}
	return nil
}

func checkRun(from, to *lifecycle.Status) error {
	switch outcome := from.State.Outcome(); {
	case to.Run != from.Run:
	case outcome != "" && to.State != from.State && to.State != outcome:
		return fmt.Errorf("%s becomes %s", from.State, to.State)
	case isRefunded(from.Retries, to.Retries), isRefunded(from.Totals.Retries, to.Totals.Retries):
		return errors.New("spent retries are given back")
	}
	return nil
}

func isRefunded(from, to lifecycle.Retries) bool {
	return to.User < from.User || to.Infrastructure < from.Infrastructure
}

func checkSubmission(from, to *lifecycle.Status) error {
	undecided := to.State.Active() || to.State == lifecycle.Suspended
	starts := from.State == lifecycle.Pending && to.State == lifecycle.Running
	switch {
	case to.Attempt != from.Attempt, from.State == lifecycle.Suspended:
		return nil
	case to.Submission != from.Submission, to.Members != from.Members, to.PodOrigin != from.PodOrigin:
		return errors.New("the submission changes its ID, size or origin")
	case undecided && to.State != from.State && !starts:
		return fmt.Errorf("%s goes back to %s", from.State, to.State)
	case !from.LaunchDeadline.IsZero() && to.LaunchToken != from.LaunchToken, from.LaunchDone && !to.LaunchDone:
		return errors.New("the submission is launched again")
	}
	return checkSlots(from, to)
}

func checkSlots(from, to *lifecycle.Status) error {
	historiesChange := from.Replacements != to.Replacements
	before, after := slotsOf(from, historiesChange), slotsOf(to, historiesChange)
	for _, member := range after.changedFrom(&before) {
		switch a, b := before.at(member), after.at(member); {
		case b.Epoch < a.Epoch, b.Epoch > int(to.LastEpoch), isRefunded(a.Spent, b.Spent):
			return fmt.Errorf("member %d goes from %+v to %+v, and the last epoch is %d", member, a, b, to.LastEpoch)
		case b.Epoch > a.Epoch && (a.Phase >= Finished || b.Phase != Waiting):
			return fmt.Errorf("member %d is recycled from phase %d to phase %d", member, a.Phase, b.Phase)
		case b.Epoch == a.Epoch && b.Phase < a.Phase:
			return fmt.Errorf("member %d goes back from phase %d to phase %d", member, a.Phase, b.Phase)
		}
	}
	return nil
}
