package grouping_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
)

func TestTheUIDMakesEachObjectAJob(t *testing.T) {
	scheme, err := grouping.NewScheme(grouping.Layout{Project: []grouping.Source{grouping.Label("app")}, Job: []grouping.Source{grouping.UID()}})
	require.NoError(t, err)
	pod := &metav1.ObjectMeta{Namespace: "default", UID: "1234", Labels: map[string]string{"app": "etl"}}

	submission, ok := scheme.Read(pod)
	require.True(t, ok)
	assert.Equal(t, grouping.Submission{Job: grouping.Job{Namespace: "default", Project: "etl", Name: "1234"}}, submission)
	selector, err := scheme.JobSelector(submission.Job)
	require.NoError(t, err)
	assert.Equal(t, "app=etl", selector.String())

	other := &metav1.ObjectMeta{UID: "5678"}
	require.ErrorIs(t, scheme.Stamp(other, submission, ""), grouping.ErrInvalid)
	assert.Equal(t, &metav1.ObjectMeta{UID: "5678"}, other)

	pod.UID = ""
	_, ok = scheme.Read(pod)
	assert.False(t, ok, "an object that was never stored names no job")
}

func TestTheUIDAloneGivesNoSelector(t *testing.T) {
	scheme, err := grouping.NewScheme(grouping.Layout{Job: []grouping.Source{grouping.UID()}})
	require.NoError(t, err)
	_, err = scheme.JobSelector(grouping.Job{Namespace: "default", Name: "1234"})
	assert.ErrorIs(t, err, grouping.ErrNoSelector)
}

func TestALabelBeforeTheUIDCanBeStamped(t *testing.T) {
	scheme, err := grouping.NewScheme(grouping.Layout{Job: []grouping.Source{grouping.Label("group"), grouping.UID()}})
	require.NoError(t, err)
	pod, want := &metav1.ObjectMeta{UID: "1234"}, grouping.Submission{Job: grouping.Job{Namespace: "default", Name: "etl"}}
	require.NoError(t, scheme.Stamp(pod, want, ""))
	got, _ := scheme.Read(pod)
	assert.Equal(t, want, got)

	want.Job.Name = "no label value"
	assert.ErrorContains(t, scheme.Stamp(pod, want, ""), "the UID, which cannot be set")
}
