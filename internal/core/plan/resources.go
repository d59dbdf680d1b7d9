package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

// rejects reports whether the status wants one of the job's other objects gone.
func (p *planner) rejects(obj members.Object) bool {
	s := &p.Status
	switch {
	case s.State == "":
		return false // nothing says whose it is
	case finalizing(p.View):
		return true
	case s.State.Outcome() != "" && s.State.Outcome() != lifecycle.Aborted && isKept(obj, s):
		return false
	case s.State.Outcome() != "":
		return !ledger.WasAdoptedEnded(s) || !p.Now.Before(s.AdoptedAt.Add(retention(p.View, s.State == lifecycle.Failed)))
	case obj.Submission == "" || s.PodOrigin == origin.External, s.PodOrigin == origin.Adopted && s.State.Active():
		return false
	}
	return obj.Submission != s.Submission || s.State == lifecycle.Restarting
}

func isKept(obj members.Object, s *lifecycle.Status) bool {
	_, asked := obj.GetAnnotations()[members.KeepAnnotation]
	return asked && (obj.Submission == "" || obj.Submission == s.Submission)
}

// undeletedObjects returns the objects that must go and are not going.
func (p *planner) undeletedObjects() []members.Object {
	return slices.DeleteFunc(p.rejectedObjects(), func(obj members.Object) bool { return obj.DeleteSent })
}

// rejectedObjects returns the objects that must go, and that the last list did not show going.
func (p *planner) rejectedObjects() []members.Object {
	objects := slices.DeleteFunc(slices.Clone(p.Notes.List.Objects), func(obj members.Object) bool {
		return !p.rejects(obj) || obj.GetDeletionTimestamp() != nil
	})
	return p.withoutOwnersThatStay(objects)
}

func (p *planner) deleteObjects() bool {
	objects := p.undeletedObjects()
	if len(objects) == 0 || p.Count(members.Exiting) > 0 {
		return false
	}
	if planned, kept := p.keepDependents(objects); !kept {
		return planned
	}
	if !p.May(members.DeletingObjects) {
		return false
	}
	p.plan.DeleteObjects = objects[:min(len(objects), p.Step.Batch)]
	return true
}

// ownersAreGoing reports whether whatever may own the job's pods is being deleted, and so
// will not create them again.
func (p *planner) ownersAreGoing() bool {
	return p.Notes.List.ObjectsListed && len(p.undeletedObjects()) == 0
}

// ownersProblem says why pods that must go wait for the other kinds to be listed, or returns "".
func (p *planner) ownersProblem() string {
	if p.Count(members.ToDeleteAfterOwners) == 0 {
		return ""
	}
	return p.Notes.List.ObjectsFailure
}

// remainingObjects returns the objects that a teardown waits for. Succeeded and Failed do not wait
// for one that is going, since a PersistentVolumeClaim stays as long as the finished pods do. The
// next submission waits for any that is going, or it would take that one for its own.
func (p *planner) remainingObjects() (objects []metav1.Object) {
	outcome := p.Status.State.Outcome()
	keepsPods := !finalizing(p.View) && (outcome == lifecycle.Succeeded || outcome == lifecycle.Failed)
	for _, obj := range p.rejectedObjects() {
		objects = append(objects, obj.Object)
	}
	for _, obj := range p.Notes.List.Objects {
		//safeguard:never wait for a resource that is going
		if obj.GetDeletionTimestamp() != nil && !keepsPods {
			objects = append(objects, obj.Object)
		}
	}
	return objects
}
