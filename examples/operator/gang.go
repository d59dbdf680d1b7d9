package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/examples/operator/api/v1alpha1"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

const (
	roleLabel = "example.podsteward.dev/role"
	// driver is the driver's member number. The workers follow it.
	driver = 0
)

var identity = grouping.OwnerScheme()

// specOf says what a GangJob runs.
func specOf(gang *v1alpha1.GangJob, services client.Client) podsteward.Spec {
	owner := metav1.NewControllerRef(gang, v1alpha1.Kind)
	spec := podsteward.Spec{
		Members:  1 + int(gang.Spec.Workers),
		Deciders: []int{driver},
		Owner:    owner,
		Pod: func(_ context.Context, member podsteward.Member) (*corev1.Pod, error) {
			if gang.Spec.TemplateError != "" {
				return nil, fmt.Errorf("%w spec.template: %s", podsteward.ErrInvalid, gang.Spec.TemplateError)
			}
			return podOf(gang, member), nil
		},
		Prepare: func(ctx context.Context, submission grouping.Submission) error {
			return createService(ctx, services, submission, *owner)
		},

		Revision:   gang.Generation,
		Rerun:      true,
		Suspend:    gang.Spec.Suspend,
		Abort:      gang.Spec.Abort,
		Deadline:   time.Duration(gang.Spec.DeadlineSeconds) * time.Second,
		TrackPods:  gang.Spec.TrackPods,
		GatedStart: gang.Spec.GatedStart,
	}
	if user, infrastructure := gang.Spec.UserRetries, gang.Spec.InfrastructureRetries; user > 0 || infrastructure != nil {
		spec.MaxRetries = &lifecycle.Retries{User: user, Infrastructure: ptr.Deref(infrastructure, 3)}
	}
	if gang.Spec.ReplaceWorkers {
		spec.OnIssue = replaceWorker
	}
	if seconds := gang.Spec.RetentionSeconds; seconds != nil {
		// To the Steward, zero means the default.
		spec.Retention = max(time.Duration(*seconds)*time.Second, time.Nanosecond)
	}
	return spec
}

// replaceWorker replaces a worker whose issue would cost the job an infrastructure retry.
func replaceWorker(member podsteward.Member, issue issues.Issue) podsteward.Response {
	if member.Index != driver && issue.Action == issues.ActionRetry && issue.Blame != issues.BlameUser {
		return podsteward.ReplacePod
	}
	return podsteward.DefaultResponse
}

func podOf(gang *v1alpha1.GangJob, member podsteward.Member) *corev1.Pod {
	template := gang.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = gang.Namespace
	// A replacement has another pod name, and the same host name.
	pod.Spec.Hostname, pod.Spec.Subdomain = member.PodName(), serviceName(member.Submission)

	role, driverMember := "worker", member
	if driverMember.Index = driver; member == driverMember {
		role = "driver"
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, roleLabel, role)
	env := []corev1.EnvVar{
		{Name: "GANG_ROLE", Value: role},
		{Name: "GANG_RANK", Value: strconv.Itoa(member.Index)},
		{Name: "GANG_WORKERS", Value: strconv.Itoa(int(gang.Spec.Workers))},
		{Name: "GANG_DRIVER", Value: driverMember.PodName() + "." + pod.Spec.Subdomain},
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			// In front, so that the template's variables can refer to them.
			containers[i].Env = slices.Concat(env, containers[i].Env)
		}
	}
	return pod
}

// serviceName differs for each attempt, so that no cached DNS answer leads to an earlier one.
func serviceName(submission grouping.Submission) string { return "gang-" + submission.ID }

// +kubebuilder:rbac:groups="",resources=services,verbs=get;create

// createService gives the submission's pods their DNS names. The stamp is how
// the Steward finds the Service to remove it.
func createService(ctx context.Context, services client.Client, submission grouping.Submission, owner metav1.OwnerReference) error {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: serviceName(submission), OwnerReferences: []metav1.OwnerReference{owner}},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true},
	}
	if err := identity.Stamp(service, submission, ""); err != nil {
		return err
	}
	service.Spec.Selector = service.Labels
	// Look first: quota counts, or refuses, even the create of a Service that exists.
	if err := services.Get(ctx, client.ObjectKeyFromObject(service), &corev1.Service{}); !apierrors.IsNotFound(err) {
		return err
	}
	return client.IgnoreAlreadyExists(services.Create(ctx, service))
}

// referenceTo is the reverse of grouping.JobOf, for Events.
func referenceTo(_ context.Context, job grouping.Job) runtime.Object {
	return &corev1.ObjectReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind.Kind,
		Namespace: job.Namespace, Name: job.Name, UID: types.UID(job.Project),
	}
}
