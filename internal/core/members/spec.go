package members

import (
	"fmt"

	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file says how the spec stands to the status.

// SpecErr says why the spec cannot be followed for the present status.
func (v *View) SpecErr() error {
	spec, status := &v.Spec, &v.Status
	// An external job never restarts, so no revision changes its shape.
	sameSubmission := spec.Revision == status.Revision || spec.Revision > status.Revision && status.PodOrigin == origin.External
	switch {
	case spec.Err != nil, v.Call != Sync, !status.State.Active(), !sameSubmission:
		return spec.Err
	case status.PodOrigin == origin.External && (spec.PodOrigin != origin.External || spec.Members != int(status.Members)):
		return fmt.Errorf("%w: the job started as an external one of %d members, which cannot change", lifecycle.ErrInvalid, status.Members)
	case spec.Members != int(status.Members):
		return fmt.Errorf("%w: revision %d started with %d members and now has %d; raise the revision",
			lifecycle.ErrInvalid, spec.Revision, status.Members, spec.Members)
	case !v.HasShapeOfSpec():
		return fmt.Errorf("%w: revision %d started with other Spec.Groups; raise the revision", lifecycle.ErrInvalid, spec.Revision)
	case spec.PodOrigin != status.PodOrigin && status.PodOrigin != origin.Adopted:
		return fmt.Errorf("%w: the pods of revision %d now have another source (Pod, Launch or External); raise the revision", lifecycle.ErrInvalid, spec.Revision)
	}
	return nil
}

// HasShapeOfSpec reports whether the submission has the groups, slices and sizes that the spec asks for.
func (v *View) HasShapeOfSpec() bool {
	if v.Spec.Groups == nil || v.Status.Groups == "" {
		return v.Spec.Groups == nil && v.Status.Groups == ""
	}
	return v.Spec.Groups.HasShapeOf(v.Layout())
}

// HasCurrentSpec reports whether there is a spec to follow that is no older than the status.
func (v *View) HasCurrentSpec() bool {
	return v.Call == Sync && v.SpecErr() == nil && v.Spec.Revision >= v.Status.Revision
}

// HasStaleSpec reports whether the spec is older than the status.
func (v *View) HasStaleSpec() bool { return v.Call == Sync && v.Spec.Revision < v.Status.Revision }

// RunsSpec reports whether the submission is active, and is what the spec asks for.
func (v *View) RunsSpec() bool {
	return v.TakesResults() && v.Spec.Revision == v.Status.Revision && !v.Spec.Suspend
}

// TakesResults reports whether the pods can still decide the submission.
func (v *View) TakesResults() bool { return v.Status.State.Active() && v.HasCurrentSpec() }

// AsksForRestart reports whether the spec has a higher revision that calls for a new submission.
func (v *View) AsksForRestart() bool {
	return v.Spec.Revision > v.Status.Revision && (v.Spec.RestartKey == "" || v.Spec.RestartKey != v.Status.RestartKey)
}

// Judges reports whether the pods' issues are of any consequence.
func (v *View) Judges() bool {
	failsExternally := v.Status.PodOrigin == origin.External && v.Status.State == lifecycle.Failing && v.HasCurrentSpec()
	return v.Call == Observe || v.TakesResults() || failsExternally
}
