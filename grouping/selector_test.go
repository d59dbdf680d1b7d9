package grouping_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/podsteward/podsteward/grouping"
)

// spell returns the selector's text, or the kind of its error.
func spell(selector labels.Selector, err error) string {
	switch {
	case errors.Is(err, grouping.ErrNoSelector):
		return "none"
	case errors.Is(err, grouping.ErrInvalid):
		return "invalid"
	}
	return selector.String()
}

func TestSelectorsUseWhatLabelsCanExpress(t *testing.T) {
	for _, tc := range []struct {
		scheme, project, id            string
		byProject, byJob, bySubmission string
	}{
		{
			"default", "p", "s",
			"podsteward.dev/job,podsteward.dev/project=p",
			"podsteward.dev/job=j,podsteward.dev/project=p",
			"podsteward.dev/job=j,podsteward.dev/project=p,podsteward.dev/submission=s",
		},
		{"default", "", "s", "invalid", "invalid", "invalid"},
		{"ray", "", "", "ray.io/cluster", "ray.io/cluster=j", "ray.io/cluster=j"},
		{"ray", "", "s", "ray.io/cluster", "ray.io/cluster=j", "invalid"},
		{"spark", "", "", "sparkoperator.k8s.io/app-name", "sparkoperator.k8s.io/app-name=j", "invalid"},
		{"kueue", "p", "", "kueue.x-k8s.io/queue-name=p", "kueue.x-k8s.io/queue-name=p", "kueue.x-k8s.io/queue-name=p"},
		{"job", "", "s", "none", "none", "none"},
		// Leaving the empty project out would select the same job in every project.
		{"mlrun", "", "", "none", "none", "none"},
	} {
		scheme, job := preset(t, tc.scheme), grouping.Job{Namespace: "ns", Project: tc.project, Name: "j"}
		assert.Equal(t, tc.byProject, spell(scheme.ProjectSelector(grouping.Project{Namespace: "ns", Name: tc.project})), tc)
		assert.Equal(t, tc.byJob, spell(scheme.JobSelector(job)), tc)
		assert.Equal(t, tc.bySubmission, spell(scheme.SubmissionSelector(grouping.Submission{Job: job, ID: tc.id})), tc)
	}
}

func TestASelectorKeepsItsObjectsAndNeverMatchesEverything(t *testing.T) {
	checked := 0
	rapid.Check(t, func(t *rapid.T) {
		pod := podWith(pairs{}, pairs{})
		level := func(name string, least int) (list sources) {
			for _, suffix := range []string{"", "-old"}[:rapid.IntRange(least, 2).Draw(t, name+" sources")] {
				source, holder := grouping.Label(name+suffix), pod.Labels
				if rapid.Bool().Draw(t, "annotation") {
					source, holder = grouping.Annotation(name+suffix), pod.Annotations
				}
				if value := rapid.SampledFrom([]string{"a", "b", "", "absent"}).Draw(t, "value"); value != "absent" {
					holder[name+suffix] = value
				}
				list = append(list, source)
			}
			return list
		}
		scheme, err := grouping.NewScheme(grouping.Layout{
			Project: level("project", 0), Job: level("job", 1), Submission: level("id", 0),
			ProjectOptional: rapid.Bool().Draw(t, "optional"),
		})
		require.NoError(t, err)
		sub, ok := scheme.Read(pod)
		if !ok {
			return
		}
		check := func(selector labels.Selector, err error) {
			if errors.Is(err, grouping.ErrNoSelector) {
				return
			}
			require.NoError(t, err)
			sent, err := labels.Parse(selector.String())
			require.NoError(t, err)
			require.True(t, sent.Matches(labels.Set(pod.Labels)), sent)
			require.False(t, sent.Matches(labels.Set{"app": "web"}), sent)
			checked++
		}
		check(scheme.ProjectSelector(grouping.Project{Namespace: "ns", Name: sub.Job.Project}))
		check(scheme.JobSelector(sub.Job))
		if sub.ID != "" {
			check(scheme.SubmissionSelector(sub))
		}
	})
	assert.Positive(t, checked)
}
