package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/origin"
)

// This file keeps finished pods from the garbage collector when their owner is one of the job's
// other objects. Each gets a second owner. To orphan them instead would leave behind all else
// that the owner has, such as its Services.

// isJobsOwner reports whether the UID is that of the object which the job stands for.
func (r Rules) isJobsOwner(table *members.Table, uid types.UID) bool {
	return uid != "" && (uid == r.owner || string(uid) == table.Submission.Job.Project)
}

func (m *marker) markDependent() {
	row := m.Row
	//safeguard:never finished pods outlive their owner
	kept := m.keepsFinishedPods() && !m.Marks.Unwanted && row.HasResult()
	if !m.options.HasResources || !kept || m.call != members.Sync {
		return
	}
	lasts := func(ref metav1.OwnerReference) bool { return ref.UID == row.Pod.UID || m.isJobsOwner(m.Table, ref.UID) }
	m.Set(members.Dependent, len(row.Pod.OwnerReferences) > 0 && !slices.ContainsFunc(row.Pod.OwnerReferences, lasts))
}

// ownersAmong returns those of the objects that the pod may go with. If a launched pod's
// controller is none of them, any may be that one's owner, as a JobSet is a Job's.
func (p *planner) ownersAmong(objects []members.Object, row *members.Row) []members.Object {
	owners := slices.DeleteFunc(slices.Clone(objects), func(obj members.Object) bool {
		return !slices.ContainsFunc(row.Pod.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == obj.GetUID() })
	})
	indirect := controllerOf(row) != nil && p.Status.PodOrigin != origin.External
	if len(owners) == 0 && indirect {
		return objects
	}
	return owners
}

// controllerOf returns what would create the pod again, or nil. A Steward's pod has none, and a pod creates no other twice.
func controllerOf(row *members.Row) *metav1.OwnerReference {
	if ref := metav1.GetControllerOfNoCopy(row.Pod); ref != nil && ref.Kind != "Pod" && !row.Own {
		return ref
	}
	return nil
}

func (p *planner) dependents() []*members.Row {
	return p.Table.All(members.Dependent)
}

// cannotBeKept reports whether the pod goes with its owner. An external pod is never patched.
func (p *planner) cannotBeKept(row *members.Row) bool {
	return row.KeepRefusal != "" || p.Status.PodOrigin == origin.External
}

// keepDependents patches the pods that would go with objects. kept says that none is left to patch.
func (p *planner) keepDependents(objects []members.Object) (planned, kept bool) {
	var rows []*members.Row
	for _, row := range p.dependents() {
		if len(rows) < p.Step.Batch && !p.cannotBeKept(row) && len(p.ownersAmong(objects, row)) > 0 {
			rows = append(rows, row)
		}
	}
	if len(rows) > 0 && p.May(members.Keeping) {
		p.plan.Keep = rows
	}
	return len(p.plan.Keep) > 0, len(rows) == 0
}

// withoutOwnersThatStay leaves out the owners of pods that cannot be kept without them. Those
// stay for the retention too, unless a pod still runs, which only its owner's deletion stops for good.
func (p *planner) withoutOwnersThatStay(objects []members.Object) []members.Object {
	if len(objects) == 0 || p.Count(members.Dependent) == 0 {
		return objects
	}
	for _, row := range p.Table.All(members.KeptIfItExits) {
		if row.Verified && len(p.ownersAmong(objects, row)) > 0 {
			return objects
		}
	}
	stay := map[types.UID]bool{}
	for _, row := range p.dependents() {
		if p.cannotBeKept(row) {
			for _, owner := range p.ownersAmong(objects, row) {
				stay[owner.GetUID()] = true
			}
		}
	}
	return slices.DeleteFunc(objects, func(obj members.Object) bool { return stay[obj.GetUID()] })
}

// withoutPodsThatWouldReturn leaves out the pods that an owner which stays does not know to have finished.
func (p *planner) withoutPodsThatWouldReturn(rows []*members.Row) []*members.Row {
	if p.Count(members.Dependent) == 0 {
		return rows
	}
	staying := slices.DeleteFunc(slices.Clone(p.Notes.List.Objects), func(obj members.Object) bool { return obj.DeleteSent || obj.GetDeletionTimestamp() != nil })
	return slices.DeleteFunc(rows, func(row *members.Row) bool {
		return row.Exited && !podstate.Finished(row.Pod) && len(p.ownersAmong(staying, row)) > 0
	})
}
