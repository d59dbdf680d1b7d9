package execute

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/objectname"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/lifecycle"
)

// buildPod asks the spec for a member's pod, and adds what the Steward needs of it.
func (s *step) buildPod(ctx context.Context, row *members.Row) (*corev1.Pod, error) {
	submission := s.state.table.Submission
	build, member := s.request.Pod, s.state.table.Member(row)
	template, err := callHook(ctx, s.hooks, func(ctx context.Context) (*corev1.Pod, error) { return build(ctx, member) })
	if err != nil {
		return nil, err
	}
	if template == nil {
		return nil, fmt.Errorf("%w: Spec.Pod returned no pod", lifecycle.ErrInvalid)
	}
	template = template.DeepCopy()
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: row.Name, GenerateName: string(s.state.table.Names()), Namespace: template.Namespace,
		Labels: template.Labels, Annotations: template.Annotations, OwnerReferences: template.OwnerReferences,
		Finalizers: slices.DeleteFunc(template.Finalizers, func(name string) bool { return name == podstate.TrackingFinalizer }),
	}}
	if err := s.config.Scheme.Stamp(pod, submission, strconv.Itoa(member.Index)); err != nil {
		return nil, err
	}
	if member.Group != "" {
		tellPlace(pod, member)
	}
	podstate.DropHistory(pod) // the template may be a saved pod
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, members.CreatedForAnnotation, submission.ID)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, podstate.TemplateAnnotation, podstate.ContainerNames(pod, func(string, bool) bool { return true }))
	if delete(pod.Annotations, members.AttemptAnnotation); s.input.Spec.ChoosesID {
		pod.Annotations[members.AttemptAnnotation] = members.AttemptOf(&s.input.Status)
	}
	if owner := s.request.Owner; owner != nil {
		same := func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID && ref.Name == owner.Name }
		pod.OwnerReferences = append(slices.DeleteFunc(pod.OwnerReferences, same), *owner.DeepCopy())
	}
	if pod.Spec.RestartPolicy == "" {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever // the server's default never finishes
	}
	if s.input.Spec.TrackPods {
		pod.Finalizers = append(pod.Finalizers, podstate.TrackingFinalizer)
	}
	if s.input.Spec.GatedStart && !podstate.HasGate(pod) {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: podstate.Gate})
	}
	return pod, nil
}

// tellPlace lets a pod and its peers know its group and index, unless its template says otherwise.
func tellPlace(pod *corev1.Pod, member members.Member) {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, members.GroupLabel, member.Group)
	if pod.Spec.Hostname == "" {
		pod.Spec.Hostname = objectname.Host(member.Submission.Job, member.Group, member.Index)
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			// They come first, so that the template's own variables can refer to them.
			env := []corev1.EnvVar{{Name: "PODSTEWARD_GROUP", Value: member.Group}, {Name: "PODSTEWARD_INDEX", Value: strconv.Itoa(member.Index)}}
			env = slices.DeleteFunc(env, func(ours corev1.EnvVar) bool {
				return slices.ContainsFunc(containers[i].Env, func(theirs corev1.EnvVar) bool { return theirs.Name == ours.Name })
			})
			containers[i].Env = append(env, containers[i].Env...)
		}
	}
}
