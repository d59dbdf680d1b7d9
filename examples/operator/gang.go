package main

import (
	"context"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/examples/operator/api/v1alpha1"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

const roleLabel = "example.podsteward.dev/role"

type gangs struct{ mgr ctrl.Manager }

// specOf says what a GangJob runs.
func (g gangs) specOf(_ context.Context, gang *v1alpha1.GangJob) (podsteward.Spec, error) {
	want := &gang.Spec
	spec := podsteward.Spec{
		Prepare: func(ctx context.Context, s grouping.Submission) error { return g.createService(ctx, gang, s) },
		Rerun:   true, Suspend: want.Suspend, Abort: want.Abort, TrackPods: want.TrackPods, GatedStart: want.GatedStart,
		Deadline: time.Duration(want.DeadlineSeconds) * time.Second,
	}
	if want.UserRetries > 0 || want.InfrastructureRetries != nil {
		spec.MaxRetries = &lifecycle.Retries{User: want.UserRetries, Infrastructure: ptr.Deref(want.InfrastructureRetries, 3)}
	}
	if want.RetentionSeconds != nil { // to the Steward, zero means the default
		spec.Retention = max(time.Duration(*want.RetentionSeconds)*time.Second, time.Nanosecond)
	}
	for _, group := range want.Groups {
		domain := serviceName(gang, grouping.Submission{})
		spec.Groups = append(spec.Groups, podsteward.Group{
			Name: group.Name, Size: int(group.Size), Template: *inRole(group.Template, group.Name, domain),
			Slice: int(group.Slice), Parallelism: int(group.Parallelism), MaxFailed: int(group.MaxFailed), MinSucceeded: int(group.MinSucceeded),
			Auxiliary: group.Auxiliary, AfterReady: group.AfterReady, AfterSucceeded: group.AfterSucceeded,
		})
	}
	if len(want.Groups) == 0 { // member 0 is the driver, and the workers follow it
		spec.Members, spec.Deciders = 1+int(want.Workers), []int{0}
		spec.Pod = func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) { return podOf(gang, m), nil }
		spec.OnIssue = func(m podsteward.Member, issue issues.Issue) podsteward.Response {
			if isLost := issue.Action == issues.ActionRetry && issue.Blame != issues.BlameUser; isLost && want.ReplaceWorkers && m.Index > 0 {
				return podsteward.ReplacePod
			}
			return podsteward.DefaultResponse
		}
	}
	return spec, nil
}

func podOf(gang *v1alpha1.GangJob, m podsteward.Member) *corev1.Pod {
	role, driver, domain := "worker", podsteward.Member{Submission: m.Submission}, serviceName(gang, m.Submission)
	if m.Index == 0 {
		role = "driver"
	}
	template := inRole(gang.Spec.Template, role, domain,
		corev1.EnvVar{Name: "GANG_RANK", Value: strconv.Itoa(m.Index)},
		corev1.EnvVar{Name: "GANG_WORKERS", Value: strconv.Itoa(int(gang.Spec.Workers))},
		corev1.EnvVar{Name: "GANG_DRIVER", Value: driver.PodName() + "." + domain})
	template.Spec.Hostname = m.PodName() // a replacement has another pod name, and the same host name
	return &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
}

func inRole(given corev1.PodTemplateSpec, role, domain string, env ...corev1.EnvVar) *corev1.PodTemplateSpec {
	template := given.DeepCopy()
	template.Namespace, template.Spec.Subdomain = "", domain
	metav1.SetMetaDataLabel(&template.ObjectMeta, roleLabel, role)
	for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i := range containers { // in front, so that the template's variables can refer to them
			containers[i].Env = slices.Concat([]corev1.EnvVar{{Name: "GANG_ROLE", Value: role}, {Name: "GANG_DOMAIN", Value: domain}}, env, containers[i].Env)
		}
	}
	return template
}

// serviceName differs for each attempt, so that no cached DNS answer leads to an earlier one. Groups have
// it in their templates, which outlast an attempt.
func serviceName(gang *v1alpha1.GangJob, s grouping.Submission) string {
	if len(gang.Spec.Groups) > 0 {
		return "gang-" + string(gang.UID)
	}
	return "gang-" + s.ID
}

// createService gives the submission's pods their DNS names. The stamp is how the Steward finds the Service to remove it.
func (g gangs) createService(ctx context.Context, gang *v1alpha1.GangJob, s grouping.Submission) error {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: serviceName(gang, s), OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(gang, v1alpha1.Kind)}},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true},
	}
	if err := grouping.OwnerScheme().Stamp(service, s, ""); err != nil {
		return err
	}
	service.Spec.Selector = service.Labels
	// Look first: quota counts, or refuses, even the create of a Service that exists.
	if err := g.mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(service), &corev1.Service{}); !apierrors.IsNotFound(err) {
		return err
	}
	return client.IgnoreAlreadyExists(g.mgr.GetClient().Create(ctx, service))
}
