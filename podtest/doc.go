// Package podtest is an in-process cluster for testing controllers that run pods.
//
// It models pods, ConfigMaps, Secrets, volume claims, core/v1 events and custom resources, and
// with Options.Controllers also batch Jobs, Services and garbage collection. Every other
// resource falls through to client-go's fake clientset, where faults, interceptors
// and the observer do not reach. Every namespace exists. There is no RBAC,
// disruption budget or server-side apply, and the kubelet follows its script, not
// the pod's restartPolicy, probes or resources.
//
// Within those limits a [Cluster] answers as an API server does: UIDs, resource
// versions, selectors, paging, graceful deletion, finalizers, preconditions,
// patches, and watches that replay and expire. [Cluster.Run] plays the scheduler
// and the kubelets, giving each pod the fate that its [Script] describes, in the
// stages in which a real kubelet reports it. Each [Client] has faults of its own.
//
// All time comes from package time and all waiting is on channels, so inside a
// [testing/synctest] bubble an hour of cluster time passes at once.
package podtest
