package conformance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestASecretIsStoredAsData(t *testing.T) {
	onBoth(t, func(s *server) {
		secrets := s.client.CoreV1().Secrets(s.namespace)
		secret, err := secrets.Create(s.ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: "token"}, StringData: map[string]string{"token": "text"}, Immutable: new(true),
		}, metav1.CreateOptions{})
		require.NoError(s, err)
		assert.Equal(s, corev1.SecretTypeOpaque, secret.Type)
		assert.Equal(s, map[string][]byte{"token": []byte("text")}, secret.Data)
		assert.Empty(s, secret.StringData)

		secret.StringData = map[string]string{"token": "other"}
		_, err = secrets.Update(s.ctx, secret, metav1.UpdateOptions{})
		assert.True(s, apierrors.IsInvalid(err), err)
		list, err := s.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(s.namespace).
			List(s.ctx, metav1.ListOptions{FieldSelector: "type=Opaque"})
		require.NoError(s, err)
		assert.Len(s, list.Items, 1)
	})
}

func TestAClaimStaysWhileAScheduledPodNamesIt(t *testing.T) {
	onBoth(t, func(s *server) {
		claims := s.client.CoreV1().PersistentVolumeClaims(s.namespace)
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "scratch"}}
		_, err := claims.Create(s.ctx, claim, metav1.CreateOptions{})
		require.True(s, apierrors.IsInvalid(err), err)
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
		claim, err = claims.Create(s.ctx, claim, metav1.CreateOptions{})
		require.NoError(s, err)
		assert.Equal(s, corev1.ClaimPending, claim.Status.Phase)
		assert.Equal(s, []string{"kubernetes.io/pvc-protection"}, claim.Finalizers)

		s.create("user", bound, func(pod *corev1.Pod) {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
			pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: source}}
		})
		require.NoError(s, claims.Delete(s.ctx, claim.Name, metav1.DeleteOptions{}))
		isGone := func() bool {
			_, err := claims.Get(s.ctx, claim.Name, metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		}
		assert.Never(s, isGone, time.Second, 100*time.Millisecond)
		require.NoError(s, s.pods.Delete(s.ctx, "user", *metav1.NewDeleteOptions(0)))
		s.eventually("the claim is gone", isGone)
	})
}
