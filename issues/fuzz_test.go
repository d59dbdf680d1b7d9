package issues_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/issues"
)

func FuzzClassifier(f *testing.F) {
	seed := func(m member) {
		data, err := json.Marshal([]member{m, {Pod: exited(1, 0)}})
		require.NoError(f, err)
		f.Add(data, int32(600))
	}
	for _, tc := range timedShapes() {
		seed(member{Pod: tc.pod, Events: tc.events})
	}
	for _, tc := range untimedShapes() {
		seed(member{Pod: tc.pod, Containers: []string{"main"}})
	}
	rules, err := issues.ReadRules(strings.NewReader(goldenRules(f)))
	require.NoError(f, err)
	classifiers := []*issues.Classifier{nil, withRules(f, rules...)}

	f.Fuzz(func(t *testing.T, data []byte, seconds int32) {
		var list, original []member
		if json.Unmarshal(data, &list) != nil || json.Unmarshal(data, &original) != nil {
			return
		}
		now := t0.Add(time.Duration(seconds) * sec)
		for _, c := range classifiers {
			v := c.Judge(list, now)
			requireSound(t, v.Issue, now)
			require.Len(t, v.Issues, len(list))
			require.Equal(t, v.Cause >= 0, v.Issue.Kind != "" && v.Issue.Kind != issues.KindStarting)
			for i, m := range list {
				requireSound(t, v.Issues[i], now)
				requireSound(t, c.Classify(m.Pod, m.Events, now), now)
				requireBoundedEvidence(t, m.Pod, m.Events, v.Issues[i])
			}
		}
		require.Equal(t, original, list, "arguments are read-only")
	})
}

func requireSound(t *testing.T, issue issues.Issue, now time.Time) {
	t.Helper()
	require.Contains(t, []issues.Action{issues.ActionNone, issues.ActionWait, issues.ActionRetry, issues.ActionFail}, issue.Action)
	require.Equal(t, issue.Kind == "", issue.Action == issues.ActionNone)
	require.Equal(t, issue.Kind == "", issue.Message == "")
	require.Equal(t, printable.Line(issue.Message, 512), issue.Message)
	require.True(t, issue.Deadline.IsZero() || issue.Deadline.After(now), "a past deadline would make a controller spin")
	if issue.Action == issues.ActionRetry || issue.Action == issues.ActionFail {
		require.NotEmpty(t, issue.Blame)
	}
}

func requireBoundedEvidence(t *testing.T, pod *corev1.Pod, list []corev1.Event, issue issues.Issue) {
	t.Helper()
	require.LessOrEqual(t, len(encode(t, issues.NewEvidence(pod, list, issue, t0))), 32<<10)
}
