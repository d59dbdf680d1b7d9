package grouping_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"

	"github.com/podsteward/podsteward/grouping"
)

// TestMain fixes the property tests' seed; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type (
	pairs   = map[string]string
	sources = []grouping.Source
)

var (
	train  = grouping.Job{Namespace: "ns", Project: "vision", Name: "train"}
	first  = grouping.Submission{Job: train, ID: "s1"}
	second = grouping.Submission{Job: train, ID: "s2"}
)

func podWith(labels, annotations pairs) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "pod", Labels: labels, Annotations: annotations}}
}

func preset(t require.TestingT, name string) grouping.Scheme {
	scheme, err := grouping.Preset(name)
	require.NoError(t, err)
	return scheme
}

func TestDefaultSchemeStampsItsLabelsAndReadsThemWithoutAllocating(t *testing.T) {
	var scheme grouping.Scheme
	template := pairs{"app": "web"}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: template}}
	require.NoError(t, scheme.Stamp(pod, first, "3"))
	assert.Equal(t, metav1.ObjectMeta{Namespace: "ns", Labels: pairs{
		"app": "web", "podsteward.dev/project": "vision", "podsteward.dev/job": "train",
		"podsteward.dev/submission": "s1", "podsteward.dev/member": "3",
	}}, pod.ObjectMeta)
	assert.Equal(t, pairs{"app": "web"}, template, "a shared map is not written to")

	var sub grouping.Submission
	var member string
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		sub, _ = scheme.Read(pod)
		member = scheme.Member(pod)
	}))
	assert.Equal(t, "ns/vision/train/s1", sub.String())
	assert.Equal(t, "3", member)

	require.NoError(t, scheme.Stamp(pod, grouping.Submission{Job: train}, ""))
	assert.Equal(t, pairs{"app": "web", "podsteward.dev/project": "vision", "podsteward.dev/job": "train"}, pod.Labels)
}

func TestObjectsWithoutTheRequiredKeysAreNotRead(t *testing.T) {
	for name, obj := range map[string]metav1.Object{
		"nil":        nil,
		"nil pod":    (*corev1.Pod)(nil),
		"no labels":  podWith(nil, nil),
		"no project": podWith(pairs{"podsteward.dev/job": "train"}, nil),
		"empty job":  podWith(pairs{"podsteward.dev/project": "vision", "podsteward.dev/job": ""}, nil),
		"annotated":  podWith(nil, pairs{"podsteward.dev/project": "vision", "podsteward.dev/job": "train"}),
	} {
		sub, ok := grouping.Scheme{}.Read(obj)
		assert.False(t, ok, name)
		assert.Zero(t, sub, name)
		assert.Empty(t, grouping.Scheme{}.Member(obj), name)
		_, ok = grouping.Detect(obj)
		assert.False(t, ok, name)
	}
}

func TestBadJobsAreRefusedEverywhereWithTheCause(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	for want, job := range map[string]grouping.Job{
		`namespace "": must not be empty`: {Project: "p", Name: "j"},
		`namespace "Prod"`:                {Namespace: "Prod", Project: "p", Name: "j"},
		`namespace "xxx`:                  {Namespace: huge, Project: "p", Name: "j"},
		`project "": must not be empty`:   {Namespace: "ns", Name: "j"},
		`project "a/b"`:                   {Namespace: "ns", Project: "a/b", Name: "j"},
		`job name "": must not be empty`:  {Namespace: "ns", Project: "p"},
		`job name "a,b!=c"`:               {Namespace: "ns", Project: "p", Name: "a,b!=c"},
		`job name "\x1b[2J"`:              {Namespace: "ns", Project: "p", Name: "\x1b[2J"},
		`no more than 63`:                 {Namespace: "ns", Project: "p", Name: huge[:64]},
	} {
		var scheme grouping.Scheme
		sub := grouping.Submission{Job: job, ID: "s1"}
		_, jobErr := scheme.JobSelector(job)
		_, subErr := scheme.SubmissionSelector(sub)
		for _, err := range []error{scheme.Validate(job), scheme.Stamp(&corev1.Pod{}, sub, "0"), jobErr, subErr} {
			require.ErrorIs(t, err, grouping.ErrInvalid)
			require.ErrorContains(t, err, want)
			assert.Less(t, len(err.Error()), 500)
		}
	}
}

func TestARefusedStampChangesNothing(t *testing.T) {
	bare := grouping.Job{Namespace: "ns", Name: "train"}
	for want, tc := range map[string]struct {
		scheme string
		sub    grouping.Submission
		member string
	}{
		`submission ID "a b"`:                   {"default", grouping.Submission{Job: train, ID: "a b"}, "0"},
		`member "worker/0"`:                     {"default", first, "worker/0"},
		`object namespace "ns"`:                 {"ray", grouping.Submission{Job: grouping.Job{Namespace: "other", Name: "j"}}, ""},
		`project "vision": the scheme has no`:   {"ray", grouping.Submission{Job: train}, ""},
		`submission ID "s1": the scheme has no`: {"ray", grouping.Submission{Job: bare, ID: "s1"}, ""},
		`"role" or "role/member"`:               {"ray", grouping.Submission{Job: bare}, "worker/"},
		`valid UTF-8`:                           {"argo", grouping.Submission{Job: bare}, "\xff"},
		`no more than 1024`:                     {"argo", grouping.Submission{Job: bare}, strings.Repeat("x", 1025)},
	} {
		pod := podWith(pairs{"app": "web"}, nil)
		err := preset(t, tc.scheme).Stamp(pod, tc.sub, tc.member)
		require.ErrorIs(t, err, grouping.ErrInvalid)
		require.ErrorContains(t, err, want)
		assert.Equal(t, podWith(pairs{"app": "web"}, nil), pod)
	}
	require.ErrorIs(t, grouping.Scheme{}.Stamp((*corev1.Pod)(nil), first, ""), grouping.ErrInvalid)
}

func TestBadLayoutsAreRefused(t *testing.T) {
	job := sources{grouping.Label("job")}
	for want, layout := range map[string]grouping.Layout{
		"holds the job":             {Project: job},
		`key ""`:                    {Job: sources{{}}},
		`key "a b"`:                 {Job: job, Member: sources{grouping.Annotation("a b")}},
		`label "job" is used twice`: {Job: job, Submission: job},
	} {
		_, err := grouping.NewScheme(layout)
		require.ErrorIs(t, err, grouping.ErrInvalid)
		require.ErrorContains(t, err, want)
	}
}

func TestASchemeDoesNotShareItsLayout(t *testing.T) {
	layout := grouping.Layout{Job: sources{grouping.Label("job")}}
	scheme, err := grouping.NewScheme(layout)
	require.NoError(t, err)
	layout.Job[0] = grouping.Label("changed")
	scheme.Layout().Job[0] = grouping.Label("changed")
	assert.Equal(t, sources{grouping.Label("job")}, scheme.Layout().Job)
	assert.Equal(t, "custom", scheme.Name())
}

func TestAValueThatFitsNoLabelGoesToTheAnnotationBehindIt(t *testing.T) {
	const key = "yunikorn.apache.org/app-id"
	pod := podWith(pairs{key: "stale"}, nil)
	sub := grouping.Submission{Job: grouping.Job{Namespace: "ns", Name: "nightly run"}}
	require.NoError(t, preset(t, "yunikorn").Stamp(pod, sub, ""))
	assert.Equal(t, podWith(nil, pairs{key: "nightly run"}), pod)
}

func TestWhatIsStampedIsReadBackAndAcceptedByTheServersRules(t *testing.T) {
	value := rapid.SampledFrom([]string{"", "", "", "a", "a", "B.1", "B.1", "a/b", "x y"})
	stamped := 0
	rapid.Check(t, func(t *rapid.T) {
		pod := podWith(nil, nil)
		for range 50 {
			scheme := rapid.SampledFrom(grouping.Presets()).Draw(t, "scheme")
			job := grouping.Job{Namespace: "ns", Project: value.Draw(t, "project"), Name: value.Draw(t, "job")}
			sub, member := grouping.Submission{Job: job, ID: value.Draw(t, "id")}, value.Draw(t, "member")
			if err := scheme.Stamp(pod, sub, member); err != nil {
				require.ErrorIs(t, err, grouping.ErrInvalid)
				continue
			}
			stamped++
			got, ok := scheme.Read(pod)
			require.True(t, ok)
			require.Equal(t, sub, got)
			require.Equal(t, member, scheme.Member(pod))
			require.Empty(t, validation.ValidateObjectMeta(&pod.ObjectMeta, true, validation.NameIsDNSSubdomain, field.NewPath("metadata")))
		}
	})
	assert.Positive(t, stamped)
}
