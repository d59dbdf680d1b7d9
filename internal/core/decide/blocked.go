package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
)

// How long a lower revision may last, and a job may run before a group that others wait for is ready, until the status says so.
const staleSpecWait, unreadyWait = time.Minute, 5 * time.Minute

// block records what the job waits for, "" for nothing.
func (d *decider) block(message string) bool { return d.recordPaced(d.blocked(message)) }

// blocked puts a failure in this step before message.
func (d *decider) blocked(message string) ledger.Block {
	// A failure that lasts names now one pod and now another, and each write wakes the job for another try.
	if d.Step.Failure != "" && d.Status.Blocked != "" && d.Now.Before(d.Notes.FailureWrittenAt.Add(members.Recheck)) {
		return ledger.Block{Message: d.Status.Blocked}
	}
	if block := (ledger.Block{Message: cmp.Or(d.Step.Failure, message)}); !d.yieldsOn(block) {
		return block
	}
	return ledger.Block{Message: d.Status.Blocked}
}

// yieldsOn reports whether another replica has replaced these very words, and it is too soon to insist. Two
// that know different things would otherwise answer each other's write at once, for as long as the job waits.
func (d *decider) yieldsOn(block ledger.Block) bool {
	ours := &d.Notes.Blocked
	if ours.At.IsZero() || ours.Message == d.Status.Blocked || d.apply(d.Status, block).Blocked != ours.Message {
		return false
	}
	return !d.Reached(ours.At.Add(members.RecheckAfter(2 * ours.At.Sub(ours.Since))))
}

// blockOnSpec records why the spec is not followed, if it is not. A lower revision says nothing
// at first, since it most likely comes from a cache that is about to catch up.
func (d *decider) blockOnSpec() bool {
	if problem := d.specProblem(); problem != "" || !d.HasStaleSpec() {
		return d.block(problem)
	}
	return d.Reached(d.Notes.StaleSince.Add(staleSpecWait)) && d.block(fmt.Sprintf(
		"Spec.Revision is below the recorded %d, so the spec is not followed. Raise it to at least that, or call Steward.Abort.", d.Status.Revision))
}

// specProblem words a spec that cannot be followed, or returns "".
func (d *decider) specProblem() string {
	//safeguard:never a bad spec in the status
	if err := cmp.Or(d.decision.Err, d.SpecErr()); err != nil {
		return "The spec cannot be followed: " + err.Error()
	}
	return ""
}

// waitingFor says what holds an active job up, or returns "".
func (d *decider) waitingFor() string {
	issue := d.Table.RootCause().Issue
	switch {
	case d.decision.Err != nil:
		return d.specProblem()
	case d.Status.Recoveries > 0 && d.Now.Before(d.Status.NotBefore.Time) && d.hasProblem():
		return d.recoveryMessage()
	case d.Refused():
		return d.Notes.Refusal.Message
	case members.IsProblem(issue):
		return issue.Message
	case d.Count(members.ToFetchExitEvents) > 0 && d.Notes.EventsFailure.Message != "":
		return "Waiting for the events that tell an exit 0 from a kill: " + d.Notes.EventsFailure.Message
	case d.Count(members.Replaceable) > 0 && ledger.IsFull(&d.Status):
		return "A retry waits for room in the status, which holds as many histories of slices as it can."
	case d.Count(members.Stuck) > 0:
		return d.Table.First(members.Stuck, 1)[0].Issue.Message
	case d.Count(members.Replacing) > 0:
		return d.replacementWait()
	case d.Status.Groups != "" && d.Table.Remaining().Stuck():
		return "Waiting for pods that their groups no longer need: " + d.Table.Remaining().Describe(d.Options.Teardown, 0, nil)
	case d.Count(members.Ignored) > 0:
		return "Ignoring an issue: " + d.Table.First(members.Ignored, 1)[0].Issue.Message
	case d.Count(members.HeldBack) > 0:
		return fmt.Sprintf("Waiting for Spec.Pod, which holds back %d of %d members.", d.Count(members.HeldBack), d.Status.Members)
	}
	return cmp.Or(d.missingPods(), d.Left, d.unreadyGroup())
}

// missingPods words a wait for pods that something else creates, once that is out of the ordinary.
func (d *decider) missingPods() string {
	missing := d.Count(members.Missing)
	waits := missing > 0 || d.Status.Members == 0 && d.Count(members.Present) == 0
	if d.Status.PodOrigin == origin.Created || !waits || !d.Reached(d.Status.Since.Add(members.Recheck)) {
		return ""
	}
	if missing == 0 {
		return "Waiting for a pod, or for a report of the outcome."
	}
	return fmt.Sprintf("Waiting for the pods of %d of %d members to appear.", missing, d.Status.Members)
}

// unreadyGroup words a wait for AfterReady that lasts. A pod that runs and is not ready has no issue to show it.
func (d *decider) unreadyGroup() string {
	groups := d.Table.Groups()
	for _, g := range groups {
		i := slices.IndexFunc(g.AfterReady, func(i int) bool { return groups[i].Started && groups[i].Count(members.Unready) > 0 })
		if !g.Started && i >= 0 && d.Reached(d.Status.Since.Add(unreadyWait)) {
			return fmt.Sprintf("Group %s waits for the pods of group %s to be ready.", g.Name, groups[g.AfterReady[i]].Name)
		}
	}
	return ""
}

// replacementWait words the wait of members for their new pods. It names the old pods
// only once they are overdue, so that an ordinary replacement costs no further writes.
func (d *decider) replacementWait() string {
	if remaining := d.Table.Remaining(); remaining.Stuck() {
		return fmt.Sprintf("Waiting for the old pods of replaced members: %s", remaining.Describe(d.Options.Teardown, 0, nil))
	}
	if strings.HasPrefix(d.Status.Blocked, replacing) {
		return d.Status.Blocked
	}
	return replacing + "its new pod has yet to be created"
}

const replacing = "Replacing a member: "
