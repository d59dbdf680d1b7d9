// Package v1alpha1 is the GangJob API.
//
// +kubebuilder:object:generate=true
// +groupName=example.podsteward.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The names of the API.
var (
	GroupVersion = schema.GroupVersion{Group: "example.podsteward.dev", Version: "v1alpha1"}
	Kind         = GroupVersion.WithKind("GangJob")
	Resource     = GroupVersion.WithResource("gangjobs")
)

// AddToScheme registers the API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &GangJob{}, &GangJobList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
