package podtest

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

var specPath = field.NewPath("spec")

var podKind = &kind[*corev1.Pod]{
	name:     "Pod",
	resource: "pods",
	empty:    func() *corev1.Pod { return &corev1.Pod{} },
	fields: map[string]func(*corev1.Pod) string{
		"spec.hostNetwork":         func(p *corev1.Pod) string { return strconv.FormatBool(p.Spec.HostNetwork) },
		"spec.nodeName":            func(p *corev1.Pod) string { return p.Spec.NodeName },
		"spec.restartPolicy":       func(p *corev1.Pod) string { return string(p.Spec.RestartPolicy) },
		"spec.schedulerName":       func(p *corev1.Pod) string { return p.Spec.SchedulerName },
		"spec.serviceAccountName":  func(p *corev1.Pod) string { return p.Spec.ServiceAccountName },
		"status.nominatedNodeName": func(p *corev1.Pod) string { return p.Status.NominatedNodeName },
		"status.phase":             func(p *corev1.Pod) string { return string(p.Status.Phase) },
		"status.podIP":             func(p *corev1.Pod) string { return p.Status.PodIP },
	},
	transmit:  viaProtobuf[*corev1.Pod],
	hasStatus: true,
	prepare:   preparePod,
	grace:     podGrace,
}

func finished(pod *corev1.Pod) bool {
	return isFinal(pod.Status.Phase)
}

// podGrace grants no time to a pod in which nothing can be running.
func podGrace(pod *corev1.Pod, asked *int64) int64 {
	if pod.Spec.NodeName == "" || finished(pod) {
		return 0
	}
	return ptr.Deref(asked, *pod.Spec.TerminationGracePeriodSeconds)
}

func preparePod(pod, old *corev1.Pod, subresource string) field.ErrorList {
	if subresource == "status" {
		pod.Spec, pod.OwnerReferences = old.Spec, old.OwnerReferences
		pod.DeletionTimestamp = old.DeletionTimestamp
		pod.Status.ObservedGeneration = cmp.Or(pod.Status.ObservedGeneration, old.Status.ObservedGeneration)
		return nil
	}
	defaultSpec(&pod.Spec)
	errs := validateSpec(&pod.Spec)
	if old == nil {
		pod.Generation = 1
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending}
		if len(pod.Spec.SchedulingGates) > 0 {
			draft{pod, stamp(time.Now())}.setCondition(corev1.PodScheduled, false, corev1.PodReasonSchedulingGated, "Scheduling is blocked due to non-empty scheduling gates")
		}
		return errs
	}
	pod.Status = old.Status
	if !equality.Semantic.DeepEqual(&pod.Spec, &old.Spec) {
		pod.Generation++
		errs = append(errs, validateSpecChange(pod.Spec.DeepCopy(), &old.Spec)...)
	}
	return errs
}

func defaultSpec(spec *corev1.PodSpec) {
	spec.RestartPolicy = cmp.Or(spec.RestartPolicy, corev1.RestartPolicyAlways)
	spec.DNSPolicy = cmp.Or(spec.DNSPolicy, corev1.DNSClusterFirst)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	grace := ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	if grace < 0 {
		grace = 1
	}
	spec.TerminationGracePeriodSeconds = &grace
}

func validateSpec(spec *corev1.PodSpec) (errs field.ErrorList) {
	label := func(path *field.Path, value string) {
		for _, problem := range validation.IsDNS1123Label(value) {
			errs = append(errs, field.Invalid(path, value, problem))
		}
	}
	names := sets.New[string]()
	containers := func(path *field.Path, list []corev1.Container) {
		for i := range list {
			c, path := &list[i], path.Index(i)
			label(path.Child("name"), c.Name)
			if names.Has(c.Name) {
				errs = append(errs, field.Duplicate(path.Child("name"), c.Name))
			}
			names.Insert(c.Name)
			if c.Image == "" {
				errs = append(errs, field.Required(path.Child("image"), ""))
			}
		}
	}
	containers(specPath.Child("containers"), spec.Containers)
	containers(specPath.Child("initContainers"), spec.InitContainers)
	if len(spec.Containers) == 0 {
		errs = append(errs, field.Required(specPath.Child("containers"), ""))
	}
	if spec.Hostname != "" {
		label(specPath.Child("hostname"), spec.Hostname)
	}
	if spec.Subdomain != "" {
		label(specPath.Child("subdomain"), spec.Subdomain)
	}
	policies := []corev1.RestartPolicy{corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever}
	if !slices.Contains(policies, spec.RestartPolicy) {
		errs = append(errs, field.NotSupported(specPath.Child("restartPolicy"), spec.RestartPolicy, policies))
	}
	if seconds := ptr.Deref(spec.ActiveDeadlineSeconds, 1); seconds < 1 || seconds > math.MaxInt32 {
		errs = append(errs, field.Invalid(specPath.Child("activeDeadlineSeconds"), seconds, validation.InclusiveRangeError(1, math.MaxInt32)))
	}
	for i, gate := range spec.SchedulingGates {
		path := specPath.Child("schedulingGates").Index(i)
		for _, problem := range validation.IsQualifiedName(gate.Name) {
			errs = append(errs, field.Invalid(path, gate.Name, problem))
		}
		if slices.Contains(spec.SchedulingGates[:i], gate) {
			errs = append(errs, field.Duplicate(path, gate.Name))
		}
	}
	if spec.NodeName != "" && len(spec.SchedulingGates) > 0 {
		errs = append(errs, field.Forbidden(specPath.Child("nodeName"), "cannot be set until all schedulingGates have been cleared"))
	}
	return errs
}

// validateSpecChange undoes in spec the changes that are allowed, and refuses any that is left.
func validateSpecChange(spec, old *corev1.PodSpec) field.ErrorList {
	for i := range min(len(spec.Containers), len(old.Containers)) {
		spec.Containers[i].Image = old.Containers[i].Image
	}
	for i := range min(len(spec.InitContainers), len(old.InitContainers)) {
		spec.InitContainers[i].Image = old.InitContainers[i].Image
	}
	if ptr.Deref(spec.ActiveDeadlineSeconds, math.MaxInt64) > ptr.Deref(old.ActiveDeadlineSeconds, math.MaxInt64) {
		return field.ErrorList{field.Forbidden(specPath.Child("activeDeadlineSeconds"), "may not be raised or removed")}
	}
	for i := range old.Tolerations {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&old.Tolerations[i]) }) {
			return field.ErrorList{field.Forbidden(specPath.Child("tolerations"), "an existing toleration may change only its tolerationSeconds")}
		}
	}
	spec.ActiveDeadlineSeconds, spec.Tolerations = old.ActiveDeadlineSeconds, old.Tolerations
	isNew := func(gate corev1.PodSchedulingGate) bool { return !slices.Contains(old.SchedulingGates, gate) }
	if len(old.SchedulingGates) > 0 && !slices.ContainsFunc(spec.SchedulingGates, isNew) {
		spec.SchedulingGates, spec.NodeSelector, spec.Affinity = old.SchedulingGates, old.NodeSelector, old.Affinity
	}
	if !equality.Semantic.DeepEqual(spec, old) {
		return field.ErrorList{field.Forbidden(specPath,
			"pod updates may not change fields other than images, activeDeadlineSeconds, tolerations and the removal of scheduling gates")}
	}
	return nil
}
