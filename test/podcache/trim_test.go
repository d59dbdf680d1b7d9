package podcache_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/podcache"
)

// This fails when the classifier starts to read a field that Trim drops.
func TestTrimmedPodGetsTheSameVerdictAndEvidence(t *testing.T) {
	now := time.Unix(1e9, 0)
	words := []string{"", "", "", "main", "status", "Unschedulable", "Evicted", "OOMKilled", "ErrImagePull", "CrashLoopBackOff"}
	pick := func(c randfill.Continue, from ...string) string { return from[c.Intn(len(from))] }
	filler := randfill.NewWithSeed(1).NilChance(0.6).NumElements(1, 2).MaxDepth(10).Funcs(
		func(s *string, c randfill.Continue) { *s = pick(c, words...) },
		func(n *int64, c randfill.Continue) { *n = c.Int63n(3600) },
		func(at *metav1.Time, c randfill.Continue) {
			at.Time = now.Add(-time.Duration(c.Intn(3600)) * time.Second)
		},
		func(p *corev1.PodPhase, c randfill.Continue) {
			*p = corev1.PodPhase(pick(c, "Pending", "Running", "Failed", "Succeeded"))
		},
		func(p *corev1.PodConditionType, c randfill.Continue) {
			*p = corev1.PodConditionType(pick(c, "PodScheduled", "Ready", "DisruptionTarget"))
		},
		func(s *corev1.ConditionStatus, c randfill.Continue) {
			*s = corev1.ConditionStatus(pick(c, "True", "False"))
		},
	)
	kinds := map[issues.Kind]bool{}
	for i := range 3000 {
		var pod corev1.Pod
		filler.Fill(&pod)
		if i%10 != 0 { // either of these would decide nearly every pod
			pod.DeletionTimestamp, pod.Status.Reason = nil, ""
		}
		obj, err := podcache.Trim(&pod)
		require.NoError(t, err)
		trimmed := obj.(*corev1.Pod)

		issue := issues.Classify(&pod, nil, now)
		kinds[issue.Kind] = true
		require.Equal(t, issue, issues.Classify(trimmed, nil, now))
		require.Equal(t, issues.NewEvidence(&pod, nil, issue, now), issues.NewEvidence(trimmed, nil, issue, now))
	}
	assert.GreaterOrEqual(t, len(kinds), 8, "the random pods reach too little of the classifier")
}
