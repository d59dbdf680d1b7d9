package podstate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// TemplateAnnotation names the containers that a pod had before any webhook saw it.
	TemplateAnnotation = "podsteward.dev/containers"
	// StoppedAnnotation marks a pod whose activeDeadlineSeconds were set only to stop what ran
	// on after its result. It names the containers that had decided that.
	StoppedAnnotation = "podsteward.dev/stopped"
)

// The containers that service meshes, secret managers, storage drivers and agents add to a pod.
// A name that a user may well choose, such as App Mesh's "envoy", is left out.
var (
	injectedContainers = []string{
		"istio-init", "istio-validation", "istio-proxy", "enable-core-dump",
		"linkerd-init", "linkerd-network-validator", "linkerd-proxy", "linkerd-debug",
		"kuma-init", "kuma-validation", "kuma-sidecar",
		"vault-agent-init", "vault-agent",
		"gke-gcsfuse-sidecar", "gke-gcsfuse-metadata-prefetch",
		"daprd", "osm-init", "otc-container",
	}
	// These may be followed by the name of a service, a language or a proxy.
	injectedPrefixes = []string{"consul-connect-inject-init", "consul-dataplane", "opentelemetry-auto-instrumentation", "csql-"}
)

func hasInjectedName(name string) bool {
	return slices.Contains(injectedContainers, name) || slices.ContainsFunc(injectedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// IsInjected reports whether a webhook added the container. Without a TemplateAnnotation
// only its name can tell. A pod always has a regular container that is its own.
func IsInjected(pod *corev1.Pod, name string) bool {
	template := pod.Annotations[TemplateAnnotation]
	isOwn := func(name string) bool {
		return listed(template, name) || template == "" && !hasInjectedName(name)
	}
	if isOwn(name) {
		return false
	}
	for i := range pod.Spec.Containers {
		if isOwn(pod.Spec.Containers[i].Name) {
			return true
		}
	}
	return false
}

// Decides reports whether the pod's result waits for the container: it is one of those
// named or, if none are, a regular container of the pod's own.
func Decides(pod *corev1.Pod, named []string, name string, init bool) bool {
	if len(named) > 0 {
		return slices.Contains(named, name)
	}
	return !init && !IsInjected(pod, name)
}

// DecidersExited reports whether the pod has its result, though a proxy may run on in it.
func DecidersExited(pod *corev1.Pod, named []string) bool {
	if Exited(pod) || IsStopped(pod) {
		return true
	}
	exited := containersWhere(pod, true)
	waitsFor := func(name string, init bool) bool { return Decides(pod, named, name, init) && !listed(exited, name) }
	return exited != "" &&
		!slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return waitsFor(c.Name, false) }) &&
		!slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return waitsFor(c.Name, true) })
}

// IsStopped reports whether the pod has the StoppedAnnotation.
func IsStopped(pod *corev1.Pod) bool { return pod.Annotations[StoppedAnnotation] != "" }

// ContainerNames joins the names of the pod's containers that keep accepts.
func ContainerNames(pod *corev1.Pod, keep func(name string, init bool) bool) string {
	var names []string
	for i, list := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for j := range list {
			if keep(list[j].Name, i == 0) {
				names = append(names, list[j].Name)
			}
		}
	}
	return strings.Join(names, ",")
}

func listed(names, name string) bool {
	for candidate := range strings.SplitSeq(names, ",") {
		if candidate == name {
			return names != ""
		}
	}
	return false
}
