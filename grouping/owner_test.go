package grouping_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podsteward/podsteward/grouping"
)

func TestOwnerSchemeFitsAnyNameAndTellsASuccessorApart(t *testing.T) {
	scheme := grouping.OwnerScheme()
	for _, name := range []string{"short", strings.Repeat("a.", 126) + "a"} {
		owner := &metav1.ObjectMeta{Namespace: "ns", Name: name, UID: "first"}
		submission := grouping.Submission{Job: grouping.JobOf(owner), ID: "s1"}
		pod := &metav1.ObjectMeta{}
		require.NoError(t, scheme.Stamp(pod, submission, "0"))
		read, _ := scheme.Read(pod)
		assert.Equal(t, submission, read)

		own, err := scheme.JobSelector(submission.Job)
		require.NoError(t, err)
		assert.True(t, own.Matches(labels.Set(pod.Labels)))
		owner.UID = "second"
		successor, err := scheme.JobSelector(grouping.JobOf(owner))
		require.NoError(t, err)
		assert.False(t, successor.Matches(labels.Set(pod.Labels)))
	}
}

func TestAnOwnersPodsAreDetectedWhateverItsName(t *testing.T) {
	for _, name := range []string{"short", strings.Repeat("a", 64)} {
		owner := &metav1.ObjectMeta{Namespace: "ns", Name: name, UID: "uid"}
		submission := grouping.Submission{Job: grouping.JobOf(owner), ID: "s1"}
		pod := podWith(pairs{"kueue.x-k8s.io/pod-group-name": "inner"}, nil)
		require.NoError(t, grouping.OwnerScheme().Stamp(pod, submission, "0"))
		scheme, _ := grouping.Detect(pod)
		read, _ := scheme.Read(pod)
		assert.Equal(t, submission, read)
	}
}

func TestOwnerNeedsANameButNoUID(t *testing.T) {
	scheme := grouping.OwnerScheme()
	require.NoError(t, scheme.Validate(grouping.JobOf(&metav1.ObjectMeta{Namespace: "ns", Name: "fake"})))
	require.ErrorIs(t, scheme.Validate(grouping.JobOf(nil)), grouping.ErrInvalid)
}
