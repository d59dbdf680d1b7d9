package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// GangJob is a driver and its workers, which start, restart and stop together, or else groups of pods.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.lifecycle.state`
// +kubebuilder:printcolumn:name="Workers",type=integer,JSONPath=`.spec.workers`
// +kubebuilder:printcolumn:name="Attempt",type=integer,JSONPath=`.status.lifecycle.attempt`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.lifecycle.reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Blocked",type=string,JSONPath=`.status.lifecycle.blocked`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.lifecycle.message`,priority=1
type GangJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   GangJobSpec   `json:"spec"`
	Status GangJobStatus `json:"status,omitempty,omitzero"`
}

// GangJobSpec says what to run. Unless Abort is set, an edit restarts the job, or runs it again if
// it has ended: any edit, or with Groups, one of their templates or their shape.
//
// Every number needs a maximum, since the server admits values that overflow int32.
//
// +kubebuilder:validation:XValidation:rule="has(self.groups) ? !has(self.template) && !has(self.workers) && !has(self.replaceWorkers) : has(self.template)",message="give either groups, or template with workers"
// +kubebuilder:validation:XValidation:rule="!has(self.gatedStart) || !self.gatedStart || !has(self.workers) || self.workers < 50000",message="a gated start takes at most 49999 workers",fieldPath=".workers"
type GangJobSpec struct {
	// Groups are roles, arrays and slices, in place of Template, Workers and ReplaceWorkers.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	Groups []Group `json:"groups,omitempty"`

	// Template is the pod of the driver and of each worker. The driver decides
	// the result.
	Template corev1.PodTemplateSpec `json:"template,omitempty,omitzero"`

	// Workers is the number of pods beside the driver.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=99999
	// +optional
	Workers int32 `json:"workers,omitempty"`

	// UserRetries is how often a run is retried for its own faults.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	UserRetries int32 `json:"userRetries,omitempty"`

	// InfrastructureRetries is how often a run is retried for other faults, such
	// as a preemption. The default is 3. While neither budget is set, the preemption
	// of a run that has lasted for 15 minutes is free.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	InfrastructureRetries *int32 `json:"infrastructureRetries,omitempty"`

	// ReplaceWorkers gives a worker a new pod after a fault of the infrastructure,
	// and leaves the others running. InfrastructureRetries is then also each
	// worker's budget. A fault of the driver still restarts the job.
	ReplaceWorkers bool `json:"replaceWorkers,omitempty"`

	// TrackPods insists on a finalizer that keeps each pod until its result is recorded.
	// Without it, pods have the finalizer if the operator may patch them.
	TrackPods bool `json:"trackPods,omitempty"`

	// GatedStart lets no pod be scheduled until all of them exist.
	GatedStart bool `json:"gatedStart,omitempty"`

	// DeadlineSeconds fails a run that has taken this long. Retries count, and
	// suspension does not.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	DeadlineSeconds int32 `json:"deadlineSeconds,omitempty"`

	// RetentionSeconds is how long a finished pod of a job that has succeeded or
	// failed stays, for its logs. The default is one hour.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	RetentionSeconds *int32 `json:"retentionSeconds,omitempty"`

	// Suspend removes the pods until it is unset.
	Suspend bool `json:"suspend,omitempty"`

	// Abort ends the run as Aborted, unless its outcome is already decided.
	Abort bool `json:"abort,omitempty"`
}

// Group is a podsteward.Group, whose rules the operator checks.
type Group struct {
	// +kubebuilder:validation:MaxLength=63
	Name     string                 `json:"name"`
	Template corev1.PodTemplateSpec `json:"template"`

	Size         Count `json:"size"`
	Slice        Count `json:"slice,omitempty"`
	Parallelism  Count `json:"parallelism,omitempty"`
	MaxFailed    Count `json:"maxFailed,omitempty"`
	MinSucceeded Count `json:"minSucceeded,omitempty"`

	Auxiliary      bool     `json:"auxiliary,omitempty"`
	AfterReady     []string `json:"afterReady,omitempty"`
	AfterSucceeded []string `json:"afterSucceeded,omitempty"`
}

// Count is a number of pods.
//
// +kubebuilder:validation:Minimum=0
// +kubebuilder:validation:Maximum=100000
type Count int32

// GangJobStatus is written by a lifecycle.CustomResourceStore.
type GangJobStatus struct {
	// Lifecycle is where the job stands.
	Lifecycle jobstatus.Status `json:"lifecycle,omitempty,omitzero"`

	// Conditions are Suspended, Running, Succeeded, Failed, Aborted and Finished.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// GangJobList is a list of GangJobs.
//
// +kubebuilder:object:root=true
type GangJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GangJob `json:"items"`
}
