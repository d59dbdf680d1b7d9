package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/podsteward/podsteward/internal/replacements"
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
	case to.Submission != from.Submission, to.PodOrigin != from.PodOrigin:
		return errors.New("the submission changes its ID or origin")
	case undecided && to.State != from.State && !starts:
		return fmt.Errorf("%s goes back to %s", from.State, to.State)
	case !from.LaunchDeadline.IsZero() && to.LaunchToken != from.LaunchToken, from.LaunchDone && !to.LaunchDone:
		return errors.New("the submission is launched again")
	}
	return checkSlots(*from, *to)
}

func checkSlots(from, to lifecycle.Status) error {
	if from.Groups == to.Groups && from.Replacements == to.Replacements {
		// No slot is recycled, so a set that has not changed need not be decoded.
		for i, set := range setsOf(&to) {
			if was := setsOf(&from)[i]; *was == *set {
				*was, *set = "", ""
			}
		}
	}
	before, after := slotsOf(&from), slotsOf(&to)
	if !before.groups.ResizesTo(after.groups) {
		return errors.New("the submission changes its size or its groups")
	}
	if !before.groups.HasShapeOf(after.groups) {
		before = before.resized(after.groups)
	}
	for i, g := range after.groups {
		if was := before.groups[i]; was.Started && !g.Started || was.Succeeded && !g.Succeeded {
			return fmt.Errorf("group %s goes back", g.Name)
		}
	}
	changed := after.histories.Differences(before.histories)
	for i, set := range after.reached {
		changed = slices.AppendSeq(changed, set.Differences(before.reached[i]))
	}
	for _, member := range changed {
		if err := checkSlot(before, after, member, int(to.LastEpoch)); err != nil {
			return fmt.Errorf("member %d %w", member, err)
		}
	}
	return nil
}

func checkSlot(before, after *slots, member, lastEpoch int) error {
	a, b := before.history(member), after.history(member)
	was, is := before.phasesOf(member), after.phasesOf(member)
	if b == (replacements.Entry{}) && after.hasEnded(member) {
		b = a // it is forgotten
	}
	refunded := b.User < a.User || b.Infrastructure < a.Infrastructure
	finishedAlone := before.groups.Of(member).Slice == 0 && before.reached[finished].Has(member)
	switch {
	case b.Epoch < a.Epoch, b.Epoch > lastEpoch, refunded:
		return fmt.Errorf("goes from %+v to %+v, and the last epoch is %d", a, b, lastEpoch)
	case b.Epoch == a.Epoch && was&^is != 0:
		return errors.New("goes back to an earlier phase")
	case b.Epoch == a.Epoch:
	case is != 0, finishedAlone, before.hasEnded(member):
		return errors.New("is recycled after its end, or keeps a phase")
	}
	return nil
}

// phasesOf returns a bit for each phase that the member has reached.
func (s *slots) phasesOf(member int) (bits uint) {
	for i, set := range s.reached {
		if set.Has(member) {
			bits |= 1 << i
		}
	}
	return bits
}
