package podlist_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podlist"
	"github.com/podsteward/podsteward/podtest"
)

var job = grouping.Job{Namespace: "ns", Project: "ml", Name: "train"}

func pod(t *testing.T, scheme grouping.Scheme, job grouping.Job, name string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "image"}}},
	}
	require.NoError(t, scheme.Stamp(pod, grouping.Submission{Job: job}, ""))
	return pod
}

func TestLargeJobIsPagedAndSurvivesAnExpiredToken(t *testing.T) {
	cluster, err := podtest.New(podtest.Options{})
	require.NoError(t, err)
	for i := range 1100 {
		_, err := cluster.CoreV1().Pods("ns").Create(t.Context(), pod(t, grouping.Scheme{}, job, fmt.Sprint("p-", i)), metav1.CreateOptions{})
		require.NoError(t, err)
	}
	for expire, want := range map[bool][]int64{false: {500, 500, 500}, true: {500, 500, 0}} {
		var limits []int64
		client := cluster.NewClient("lister")
		client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			limits = append(limits, r.ListOptions.Limit)
			if expire && r.ListOptions.Continue != "" {
				return apierrors.NewResourceExpired("the continue token is too old")
			}
			return next()
		})
		pods, version, err := podlist.Job(t.Context(), client.CoreV1(), grouping.Scheme{}, job)
		require.NoError(t, err)
		require.Len(t, pods, 1100)
		require.NotEmpty(t, version)
		require.Equal(t, want, limits)
	}
}

func TestSchemeWithoutASelectorIsFilteredInTheClient(t *testing.T) {
	scheme, err := grouping.NewScheme(grouping.Layout{
		Project: []grouping.Source{grouping.Annotation("project")},
		Job:     []grouping.Source{grouping.Annotation("job")},
	})
	require.NoError(t, err)
	other := grouping.Job{Namespace: "ns", Project: "web", Name: "train"}
	client := fake.NewClientset(pod(t, scheme, job, "mine"), pod(t, scheme, other, "theirs"))

	pods, _, err := podlist.Job(t.Context(), client.CoreV1(), scheme, job)
	require.NoError(t, err)
	require.Len(t, pods, 1)
	require.Equal(t, "mine", pods[0].Name)
}

func TestBadJobOrEndedContextListsNothing(t *testing.T) {
	client := fake.NewClientset()
	_, _, err := podlist.Job(t.Context(), client.CoreV1(), grouping.Scheme{}, grouping.Job{Namespace: "ns", Project: "ml", Name: "a,b"})
	require.ErrorIs(t, err, grouping.ErrInvalid)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err = podlist.Job(ctx, client.CoreV1(), grouping.Scheme{}, job)
	require.ErrorIs(t, err, context.Canceled)
	require.Empty(t, client.Actions())
}
