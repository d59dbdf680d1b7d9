package teardown

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KueueFinalizer stays on a pod of a group until Kueue has seen its replacement.
const KueueFinalizer = "kueue.x-k8s.io/managed"

// Summary counts the pods that remain, by why. The zero value has none.
type Summary struct {
	pods       int
	reasons    map[Reason]int
	finalizers map[string]int
	// nodes counts the overdue pods.
	nodes map[string]int
}

// Add counts a pod, or with n of -1 takes it off again.
func (s *Summary) Add(b Blocker, n int) {
	if b.Reason == "" {
		return
	}
	if s.reasons == nil {
		s.reasons, s.finalizers, s.nodes = map[Reason]int{}, map[string]int{}, map[string]int{}
	}
	s.pods += n
	s.reasons[b.Reason] += n
	for _, name := range b.Finalizers {
		addTo(s.finalizers, name, n)
	}
	if b.Reason == Overdue && b.Node != "" {
		addTo(s.nodes, b.Node, n)
	}
}

func addTo(counts map[string]int, name string, n int) {
	if counts[name] += n; counts[name] == 0 {
		delete(counts, name)
	}
}

// overdue words the wait for kubelets that do not answer.
func (s Summary) overdue() string {
	const waiting = "overdue, waiting for the kubelet"
	if len(s.nodes) == 0 {
		return waiting
	}
	nodes := "node " + escaped(slices.Min(slices.Collect(maps.Keys(s.nodes))))
	if len(s.nodes) > 1 {
		nodes += fmt.Sprintf(" and %d more", len(s.nodes)-1)
	}
	return waiting + " of " + nodes + " (if it is down for good, delete the Node or taint it out-of-service)"
}

// Describe returns one short line, such as "12 of 64 pods gone; 1 held by finalizer
// example.com/x". It has no countdown, so it can go into a status without causing writes.
func (s Summary) Describe(policy Policy, total int, objects []metav1.Object) string {
	state := "gone"
	if policy.UntilStopped {
		state = "gone or stopped"
	}
	total = max(total, s.pods)
	parts := []string{fmt.Sprintf("%d of %d pods %s", total-s.pods, total, state)}
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+text)
		}
	}
	add(s.reasons[DeleteFailed], "could not be deleted")
	add(s.reasons[NotTerminating], "not yet terminating")
	add(s.reasons[GracePeriod], "within the grace period")
	add(s.reasons[Overdue], s.overdue())
	if len(objects) == 1 {
		add(1, "other object remains: "+escaped(objects[0].GetName()))
	} else {
		add(len(objects), "other objects remain")
	}

	finalizers := map[string]int{}
	maps.Copy(finalizers, s.finalizers)
	for _, obj := range objects {
		if obj.GetDeletionTimestamp() != nil {
			for _, name := range obj.GetFinalizers() {
				finalizers[name]++
			}
		}
	}
	const maxNamed = 3
	names := slices.Sorted(maps.Keys(finalizers))
	for _, name := range names[:min(len(names), maxNamed)] {
		add(finalizers[name], "held by finalizer "+escaped(name))
	}
	add(len(names)-maxNamed, "more finalizers")
	if s.finalizers[KueueFinalizer] > 0 && !policy.UntilStopped {
		parts = append(parts, "Kueue keeps its finalizer until it sees a replacement, so set Until to deletion.Stopped")
	}
	return strings.Join(parts, "; ")
}

// escaped shortens a name and escapes its control characters.
func escaped(name string) string {
	quoted := fmt.Sprintf("%.100q", name)
	return quoted[1 : len(quoted)-1]
}

// Stuck reports whether any pod remains for more than its grace period.
func (s Summary) Stuck() bool { return s.reasons[Overdue]+s.reasons[Finalizers] > 0 }
