package podtest

import (
	"cmp"
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	applybatchv1 "k8s.io/client-go/applyconfigurations/batch/v1"
	typedbatchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/utils/ptr"
)

const defaultBackoffLimit int32 = 6

var jobKind = &kind[*batchv1.Job]{
	name:      "Job",
	resource:  "jobs",
	group:     batchv1.GroupName,
	empty:     func() *batchv1.Job { return &batchv1.Job{} },
	transmit:  viaProtobuf[*batchv1.Job],
	hasStatus: true,
	orphans:   true,
	prepare:   prepareJob,
}

func prepareJob(job, old *batchv1.Job, subresource string) field.ErrorList {
	if subresource == "status" {
		job.Spec = old.Spec
		return nil
	}
	spec, path := &job.Spec, specPath.Child("template")
	if spec.Completions == nil && spec.Parallelism == nil {
		spec.Completions = ptr.To[int32](1)
	}
	spec.Parallelism = cmp.Or(spec.Parallelism, ptr.To[int32](1))
	spec.BackoffLimit = cmp.Or(spec.BackoffLimit, ptr.To(defaultBackoffLimit))
	spec.CompletionMode = cmp.Or(spec.CompletionMode, ptr.To(batchv1.NonIndexedCompletion))
	spec.Suspend = cmp.Or(spec.Suspend, ptr.To(false))
	defaultSpec(&spec.Template.Spec)
	if old == nil {
		job.Generation, job.Status = 1, batchv1.JobStatus{}
		generateSelector(job)
	}

	errs := validateSpec(&spec.Template.Spec)
	for _, err := range errs {
		err.Field = path.String() + "." + err.Field
	}
	errs = append(errs, metav1validation.ValidateLabels(spec.Template.Labels, path.Child("labels"))...)
	errs = append(errs, apivalidation.ValidateNonnegativeField(int64(*spec.Parallelism), specPath.Child("parallelism"))...)
	if spec.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		errs = append(errs, field.Required(path.Child("spec", "restartPolicy"), `valid values: "OnFailure", "Never"`))
	}
	if *spec.CompletionMode == batchv1.IndexedCompletion && spec.Completions == nil {
		errs = append(errs, field.Required(specPath.Child("completions"), "when completion mode is Indexed"))
	}
	if old != nil {
		if job.Status = old.Status; !equality.Semantic.DeepEqual(job.Spec, old.Spec) {
			job.Generation++
		}
		errs = append(errs, apivalidation.ValidateImmutableField(spec.Template, old.Spec.Template, path)...)
	}
	return errs
}

// generateSelector labels the Job's pods as its own. A Job without labels takes theirs.
func generateSelector(job *batchv1.Job) {
	template, uid := &job.Spec.Template, string(job.UID)
	if !ptr.Deref(job.Spec.ManualSelector, false) {
		job.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: uid}}
		template.Labels = labels.Merge(template.Labels, labels.Set{
			batchv1.ControllerUidLabel: uid, "controller-uid": uid,
			batchv1.JobNameLabel: job.Name, "job-name": job.Name,
		})
	}
	if len(job.Labels) == 0 {
		job.Labels = template.Labels
	}
}

type batchClient struct {
	typedbatchv1.BatchV1Interface
	client *Client
}

func (c batchClient) Jobs(namespace string) typedbatchv1.JobInterface {
	if m := c.client.cluster.controllers; m != nil {
		return jobClient{resourceClient[*batchv1.Job]{c.client, &m.jobs, namespace}}
	}
	return c.BatchV1Interface.Jobs(namespace)
}

type jobClient struct {
	resourceClient[*batchv1.Job]
}

func (c jobClient) List(ctx context.Context, opts metav1.ListOptions) (*batchv1.JobList, error) {
	p, err := c.list(ctx, opts)
	return &batchv1.JobList{ListMeta: p.ListMeta, Items: values(p.items)}, err
}

func (jobClient) Apply(context.Context, *applybatchv1.JobApplyConfiguration, metav1.ApplyOptions) (*batchv1.Job, error) {
	return &batchv1.Job{}, unsupported("server-side apply")
}

func (c jobClient) ApplyStatus(ctx context.Context, job *applybatchv1.JobApplyConfiguration, opts metav1.ApplyOptions) (*batchv1.Job, error) {
	return c.Apply(ctx, job, opts)
}
