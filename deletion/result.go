package deletion

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/kube/teardown"
)

// A Result says how far a deletion has come. It is valid even when returned with an error.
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
	// calls ago. Request leaves it zero.
	Waited time.Duration
	// RequeueAfter is when to look again if no pod changes first. It is zero once done.
	RequeueAfter time.Duration

	until Condition
	// unconfirmed is set when there may be pods that Remaining does not have.
	unconfirmed bool
	creating    int
}

// Done reports whether nothing remains. It is false for a result returned with an error.
func (r Result) Done() bool {
	return len(r.Remaining) == 0 && len(r.Objects) == 0 && !r.unconfirmed
}

// String describes the result in one short line, such as "12 of 64 pods gone; 1 held by finalizer
// example.com/x". It has no countdown, so it can go into a status without causing writes.
func (r Result) String() string {
	var summary teardown.Summary
	for _, b := range r.Remaining {
		blocker := teardown.Blocker{Reason: teardown.Reason(b.Reason), Finalizers: b.Finalizers}
		if b.Pod != nil {
			blocker.Node = b.Pod.Spec.NodeName
		}
		summary.Add(blocker, 1)
	}
	text := summary.Describe(teardown.Policy{UntilStopped: r.until == Stopped}, r.Total, r.Objects)
	if r.creating > 0 {
		text += fmt.Sprintf("; %d may still be created", r.creating)
	} else if r.unconfirmed && len(r.Remaining)+len(r.Objects) == 0 {
		text += "; not confirmed"
	}
	return text
}
