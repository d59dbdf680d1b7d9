package lifecycle_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/lifecycle"
)

func TestANilPointerInAnInterfaceIsRefusedByEachConstructor(t *testing.T) {
	_, err := lifecycle.NewGuard((*lifecycle.MemoryStore)(nil), lifecycle.GuardOptions{})
	require.ErrorIs(t, err, lifecycle.ErrInvalid)
	_, err = lifecycle.NewConfigMapStore((*typedcorev1.CoreV1Client)(nil), lifecycle.ConfigMapOptions{})
	require.ErrorIs(t, err, lifecycle.ErrInvalid)
	gvr := schema.GroupVersionResource{Version: "v1", Resource: "gangjobs"}
	_, err = lifecycle.NewCustomResourceStore((*dynamic.DynamicClient)(nil), gvr, lifecycle.CustomResourceOptions{})
	require.ErrorIs(t, err, lifecycle.ErrInvalid)
}
