package grouping

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/nilcheck"
)

// ControllerLabel names the controller that a pod or a record belongs to, where several use one scheme.
const ControllerLabel = "podsteward.dev/controller"

// JobOf returns the job that an object, such as a custom resource, stands for.
// The project is the object's UID, so an object that is deleted and created
// again is another job, and a stale copy of the first cannot touch the second.
// For a cluster-scoped object, set Namespace to where its pods run.
func JobOf(owner metav1.Object) Job {
	if nilcheck.IsNil(owner) {
		return Job{}
	}
	return Job{Namespace: owner.GetNamespace(), Project: string(owner.GetUID()), Name: owner.GetName()}
}

// OwnerScheme returns a scheme that fits every job from [JobOf]. It has the
// default scheme's labels, but keeps a name that is not a valid label value, such as one
// of over 63 bytes, in an annotation, and admits the empty UID of a fake client.
func OwnerScheme() Scheme { return ownerScheme(true) }

func ownerScheme(uidOptional bool) Scheme {
	layout := defaultLayout.clone()
	layout.Job = append(layout.Job, Annotation(layout.Job[0].key))
	layout.ProjectOptional = uidOptional
	return Scheme{name: "owner", custom: &layout}
}
