package main

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// definition is what the user asked to run. It is stored beside the status, and
// plays the part of an operator's custom resource.
type definition struct {
	Revision int64 `json:"revision"`
	Members  int   `json:"members"`
	Retries  int32 `json:"retries"`
	// DefaultRetries says that the user has set no budget.
	DefaultRetries bool        `json:"defaultRetries,omitempty"`
	Template       *corev1.Pod `json:"template"`
}

// spec completes the part of the spec that the flags gave.
func (d definition) spec(spec podsteward.Spec, owner *corev1.ConfigMap) podsteward.Spec {
	if spec.Members, spec.Revision = d.Members, d.Revision; !d.DefaultRetries {
		spec.MaxRetries = &lifecycle.Retries{Infrastructure: d.Retries}
	}
	if spec.Launch == nil {
		spec.Pod = func(context.Context, podsteward.Member) (*corev1.Pod, error) { return d.Template, nil }
		spec.Owner = &metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID, Controller: ptr.To(true)}
	}
	return spec
}

// define returns the job's ConfigMap, which it creates from blank if the job is new.
func define(ctx context.Context, client typedcorev1.CoreV1Interface, blank *corev1.ConfigMap, opts options) (*corev1.ConfigMap, error) {
	configMaps := client.ConfigMaps(blank.Namespace)
	cm, err := configMaps.Get(ctx, blank.Name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return cm, err
	}
	if opts.abort || opts.resubmit {
		return nil, fmt.Errorf("job %s is unknown: %w", opts.job, err)
	}
	if opts.adopt != "" {
		if err := checkAdoption(ctx, client, opts); err != nil {
			return nil, err
		}
	}
	d := definition{Revision: 1, Members: opts.pods, Retries: int32(opts.retries), DefaultRetries: !opts.given["retries"], Template: opts.template}
	if err := d.writeTo(blank); err != nil {
		return nil, err
	}
	cm, err = configMaps.Create(ctx, blank, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return configMaps.Get(ctx, blank.Name, metav1.GetOptions{})
	}
	return cm, err
}

// checkAdoption refuses a wrong -adopt or -pods before the job is stored, which Sync would only do afterwards.
func checkAdoption(ctx context.Context, client typedcorev1.PodsGetter, opts options) error {
	selector, err := grouping.Scheme{}.SubmissionSelector(grouping.Submission{Job: opts.job, ID: opts.adopt})
	if err != nil {
		return err
	}
	pods, err := client.Pods(opts.job.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return err
	}
	if len(pods.Items) == 0 {
		return fmt.Errorf("nothing to adopt: no pod in namespace %s has the labels %s", opts.job.Namespace, selector)
	}
	found := map[string]bool{}
	for i := range pods.Items {
		found[grouping.Scheme{}.Member(&pods.Items[i])] = true
	}
	for member := range opts.pods {
		if !found[strconv.Itoa(member)] {
			return fmt.Errorf("-pods is %d, but submission %s has no pod for member %d", opts.pods, opts.adopt, member)
		}
	}
	return nil
}

// redefine applies the flags that were given to a stored job. The size and the
// template change only with -resubmit.
func redefine(ctx context.Context, configMaps typedcorev1.ConfigMapInterface, cm *corev1.ConfigMap, opts options, out *printer) (*corev1.ConfigMap, error) {
	name := cm.Name
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if cm == nil {
			if cm, err = configMaps.Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		stored, err := readDefinition(cm)
		if err != nil {
			return err
		}
		d := stored
		if opts.given["pods"] {
			d.Members = opts.pods
		}
		if opts.given["f"] && !equality.Semantic.DeepEqual(d.Template, opts.template) {
			d.Template = opts.template
		}
		if d != stored && opts.resubmit {
			d.Revision++
		} else if d != stored {
			out.note("The job keeps its stored size and template. To change them, add -resubmit.")
			d = stored
		}
		if opts.given["retries"] {
			d.Retries, d.DefaultRetries = int32(opts.retries), false
		}
		if d == stored {
			return nil
		}
		if err := d.writeTo(cm); err != nil {
			return err
		}
		if cm, err = configMaps.Update(ctx, cm, metav1.UpdateOptions{}); err != nil {
			cm = nil
		}
		return err
	})
	return cm, err
}

// supersedes reports whether an informer's copy of the ConfigMap is no older than
// the one in hand, which this process may have written a moment ago.
func supersedes(cm, held *corev1.ConfigMap) bool {
	if cm.Name != held.Name {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(cm.ResourceVersion, held.ResourceVersion)
	return err != nil || order >= 0
}
