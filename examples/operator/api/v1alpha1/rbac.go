package v1alpha1

// What an operator of this API needs. The first block is for the lease.

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create,namespace=gangjob-system
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=gangjob-operator,verbs=get;update,namespace=gangjob-system
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch,namespace=gangjob-system

// +kubebuilder:rbac:groups=example.podsteward.dev,resources=gangjobs,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=example.podsteward.dev,resources=gangjobs/status,verbs=patch
// +kubebuilder:rbac:groups=example.podsteward.dev,resources=gangjobs/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=pods,verbs=create;get;list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=services,verbs=create;get;list;delete
// +kubebuilder:rbac:groups="",resources=events,verbs=list
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
