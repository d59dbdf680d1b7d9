package podtest

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
)

const (
	claimProtection   = "kubernetes.io/pvc-protection"
	byClaimProtection = "pvc-protection-controller"
)

var claimKind = &kind[*corev1.PersistentVolumeClaim]{
	name:      "PersistentVolumeClaim",
	resource:  "persistentvolumeclaims",
	empty:     func() *corev1.PersistentVolumeClaim { return &corev1.PersistentVolumeClaim{} },
	transmit:  viaProtobuf[*corev1.PersistentVolumeClaim],
	hasStatus: true,
	prepare:   prepareClaim,
}

func prepareClaim(claim, old *corev1.PersistentVolumeClaim, subresource string) (errs field.ErrorList) {
	switch {
	case subresource == "status":
		claim.Spec = old.Spec
	case old != nil:
		claim.Status = old.Status
	default:
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
	}
	if len(claim.Spec.AccessModes) == 0 {
		errs = append(errs, field.Required(specPath.Child("accessModes"), ""))
	}
	if claim.Spec.Resources.Requests.Storage().Sign() <= 0 {
		errs = append(errs, field.Required(specPath.Child("resources").Key("storage"), ""))
	}
	return errs
}

func protectClaim(claim, old *corev1.PersistentVolumeClaim) error {
	if old == nil && !slices.Contains(claim.Finalizers, claimProtection) {
		claim.Finalizers = append(claim.Finalizers, claimProtection)
	}
	return nil
}

// claimsOf returns the claims that the pod keeps from going. One that has no node keeps none.
func claimsOf(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil && pod.Spec.NodeName != "" {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

func (m *controllers) releaseIfUnused(claim *corev1.PersistentVolumeClaim) {
	if claim.DeletionTimestamp == nil {
		return
	}
	if space := m.cluster.pods.spaces[claim.Namespace]; space != nil {
		for _, pod := range space.objects {
			if slices.Contains(claimsOf(pod), claim.Name) {
				return
			}
		}
	}
	m.cluster.claims.editMetadata(byClaimProtection, claim.Namespace, claim.Name, func(obj metav1.Object) {
		obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return name == claimProtection }))
	})
}

type claimClient struct {
	resourceClient[*corev1.PersistentVolumeClaim]
}

func (c claimClient) List(ctx context.Context, opts metav1.ListOptions) (*corev1.PersistentVolumeClaimList, error) {
	p, err := c.list(ctx, opts)
	return &corev1.PersistentVolumeClaimList{ListMeta: p.ListMeta, Items: values(p.items)}, err
}

func (claimClient) Apply(context.Context, *applycorev1.PersistentVolumeClaimApplyConfiguration, metav1.ApplyOptions) (*corev1.PersistentVolumeClaim, error) {
	return &corev1.PersistentVolumeClaim{}, unsupported("server-side apply")
}

func (c claimClient) ApplyStatus(ctx context.Context, claim *applycorev1.PersistentVolumeClaimApplyConfiguration, opts metav1.ApplyOptions) (*corev1.PersistentVolumeClaim, error) {
	return c.Apply(ctx, claim, opts)
}
