package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The excuses, which are the limits that docs/guarantees.md lists and no others.
const (
	excuseLateAtTeardown        = "late create: it landed after a teardown's last list (P2, P3)"
	excuseLateAtStart           = "late create: it was still there at the next submission's first pod (P3)"
	excuseLateSecondPod         = "late create: it landed as a stray, after the member's recorded pod had gone (P4)"
	excuseLateReplacement       = "late create: it landed in the place of a recorded pod that had just been lost (P4)"
	excuseLateBesideReplacement = "late create: it was there beside an earlier or later pod of its member (P4)"
	excuseLateResource          = "late create: a resource landed after a teardown's last list (P2, P3)"
	excuseLateRan               = "late create: it ran, without a gated start (P12 does not apply)"
	excuseLateRanPastGate       = "late create: it ran, in the place of an untracked pod or with gates turned off (P12)"
	excuseOverParallelism       = "late create, or lost labels: a group had more pods than its Parallelism (P17)"
	excuseLowered               = "a slice that had begun was completed, or a replica was behind, after Parallelism was lowered (P17)"
	excuseUntraceable           = "a pod lost its labels, and its slice ended or was removed, so that its name was not known (P2, P3, P4)"
	excuseOrderInDoubt          = "a finished pod was deleted, and its status no longer showed which came first (P7)"
	excuseKillUnseen            = "a container that was killed for its probe counted as a success, as its events could not be read (P7)"
	excuseReleasedOverdue       = "a terminating pod was released after a minute, as its result could not be recorded (P11)"
	excuseRemovedUnrecorded     = "an untracked finished pod was removed before that was recorded (P7)"
	excuseUnseenRecord          = "a record came and went between a replica's list and its first write (P3)"
	excuseCollected             = "a finished pod went with an owner that had to be deleted, without the right to patch (P15)"
	excuseForced                = "a pod was deleted by force, by opt-in (P2, P3)"
	excuseStopped               = "a stopped pod counted as gone, by opt-in (P2, P3)"
)

type section string

const (
	faults  section = "Faults played"
	states  section = "States entered"
	reasons section = "Decisions by Sync"
	reached section = "Situations reached"
	costs   section = "Costs"
	excuses section = "Excuses"
	// pairs is not printed.
	pairs section = "Pairs of features"
)

// tally counts what histories contained.
type tally map[topic]int

type topic struct {
	section
	name string
}

func (t tally) add(section section, name string) { t[topic{section, name}]++ }

func (t tally) merge(other tally) {
	for topic, n := range other {
		t[topic] += n
	}
}

func (t tally) String() string {
	var out strings.Builder
	topics := slices.SortedFunc(maps.Keys(t), func(a, b topic) int { return cmp.Compare(a.name, b.name) })
	for _, section := range []section{faults, states, reasons, reached, costs, excuses} {
		fmt.Fprintf(&out, "%s\n", section)
		for _, topic := range topics {
			if topic.section == section {
				fmt.Fprintf(&out, "%10d  %s\n", t[topic], topic.name)
			}
		}
	}
	return out.String()
}
