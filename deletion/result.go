package deletion

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Result says how far a deletion has come. It is meaningful beside an error too.
type Result struct {
	// Total counts the pods, whether they remain or not.
	Total int
	// Remaining has the pods that do not meet the condition yet.
	Remaining []Blocker
	// Objects has the owners and other resources that remain.
	Objects []metav1.Object
	// Forced names the pods that this call deleted by force, or may have: a forced delete that got
	// no clear answer counts. Their processes may still be running.
	Forced []string
	// Waited is the time since the teardown began, which for a job or submission may be several
	// calls ago. Request and Inspect leave it zero.
	Waited time.Duration
	// RequeueAfter is when to look again if no pod changes first. It is zero once done.
	RequeueAfter time.Duration

	until Condition
	// unconfirmed is set when there may be pods that Remaining does not have.
	unconfirmed bool
}

// Done reports whether nothing remains. It is false for a result returned with an error.
func (r Result) Done() bool {
	return len(r.Remaining) == 0 && len(r.Objects) == 0 && !r.unconfirmed
}

// String describes the result in one short line, such as "12 of 64 pods gone; 1 held by finalizer
// example.com/x". It has no countdown, so it can go into a status without causing writes.
func (r Result) String() string {
	state := "gone"
	if r.until == Stopped {
		state = "gone or stopped"
	}
	parts := []string{fmt.Sprintf("%d of %d pods %s", r.Total-len(r.Remaining), r.Total, state)}
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+text)
		}
	}

	reasons, finalizers := map[Reason]int{}, map[string]int{}
	for _, b := range r.Remaining {
		reasons[b.Reason]++
		for _, name := range b.Finalizers {
			finalizers[name]++
		}
	}
	add(reasons[ReasonDeleteFailed], "could not be deleted")
	add(reasons[ReasonNotTerminating], "not yet terminating")
	add(reasons[ReasonGracePeriod], "within the grace period")
	add(reasons[ReasonOverdue], "overdue, waiting for the kubelet")
	if len(r.Objects) == 1 {
		add(1, "other object remains: "+printable(r.Objects[0].GetName()))
	} else {
		add(len(r.Objects), "other objects remain")
	}
	for _, obj := range r.Objects {
		if obj.GetDeletionTimestamp() != nil {
			for _, name := range obj.GetFinalizers() {
				finalizers[name]++
			}
		}
	}

	const maxNamed = 3
	names := slices.Sorted(maps.Keys(finalizers))
	for _, name := range names[:min(len(names), maxNamed)] {
		add(finalizers[name], "held by finalizer "+printable(name))
	}
	add(len(names)-maxNamed, "more finalizers")
	if r.unconfirmed && len(r.Remaining)+len(r.Objects) == 0 {
		parts = append(parts, "not confirmed")
	}
	return strings.Join(parts, "; ")
}

// printable shortens a name and escapes its control characters.
func printable(name string) string {
	quoted := fmt.Sprintf("%.100q", name)
	return quoted[1 : len(quoted)-1]
}
