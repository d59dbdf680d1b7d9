package batchjob_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const failureRules = `
podFailurePolicy:
  rules:
  - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  - {action: FailJob, onExitCodes: {containerName: main, operator: In, values: [42]}}
  - {action: Count, onExitCodes: {operator: In, values: [2]}}
`

var scenarios = map[string]struct {
	spec string
	play func(*twins)
}{
	"a window moves through the indexes": {"completions: 4\nparallelism: 2", func(w *twins) {
		w.expect("0,1")
		w.exit(1, 0)
		w.expect("0,2")
		w.exit(0, 0)
		w.exit(2, 0)
		w.expect("3")
		w.exit(3, 0)
		w.expect("Complete/CompletionsReached")
		w.remove(metav1.DeletePropagationBackground, 0)
	}},
	"no completions": {"completions: 0\nparallelism: 1", func(w *twins) { w.expect("Complete/CompletionsReached") }},
	"backoffLimit": {"completions: 3\nparallelism: 3\nbackoffLimit: 1", func(w *twins) {
		w.expect("0,1,2")
		w.exit(0, 1)
		w.expect("0,1,2")
		w.exit(1, 1)
		w.expect("Failed/BackoffLimitExceeded")
	}},
	"an eviction counts, and backoffLimit is lowered": {"completions: 2\nparallelism: 2", func(w *twins) {
		w.expect("0,1")
		w.evict(1)
		w.expect("0,1")
		w.patch(`{"spec":{"backoffLimit":0}}`)
		w.expect("Failed/BackoffLimitExceeded")
	}},
	"restarts under OnFailure": {"completions: 2\nparallelism: 2\nbackoffLimit: 2\ntemplate: {spec: {restartPolicy: OnFailure}}", func(w *twins) {
		for index := range 2 {
			w.expect("0,1")
			w.onPod(index, func(pod *corev1.Pod) error {
				return w.cluster.Kubelet().UpdateStatus(w.Context(), pod, func(s *corev1.PodStatus) { s.ContainerStatuses[0].RestartCount++ })
			})
		}
		w.expect("Failed/BackoffLimitExceeded")
	}},
	"backoffLimitPerIndex": {"completions: 3\nparallelism: 2\nbackoffLimitPerIndex: 1", func(w *twins) {
		w.expect("0,1")
		w.exit(1, 0)
		w.expect("0,2")
		w.exit(0, 1)
		w.expect("0,2")
		w.exit(0, 1)
		w.expect("2")
		w.exit(2, 0)
		w.expect("Failed/FailedIndexes")
	}},
	"maxFailedIndexes": {"completions: 4\nparallelism: 3\nbackoffLimitPerIndex: 0\nmaxFailedIndexes: 1", func(w *twins) {
		w.expect("0,1,2")
		w.exit(0, 1)
		w.expect("1,2,3")
		w.exit(2, 1)
		w.expect("Failed/MaxFailedIndexesExceeded")
	}},
	"maxFailedIndexes is lowered": {"completions: 3\nparallelism: 3\nbackoffLimitPerIndex: 0\nmaxFailedIndexes: 2", func(w *twins) {
		w.expect("0,1,2")
		w.exit(0, 1)
		w.expect("1,2")
		w.patch(`{"spec":{"maxFailedIndexes":0}}`)
		w.expect("Failed/MaxFailedIndexesExceeded")
	}},
	"podFailurePolicy": {"completions: 2\nparallelism: 2\nbackoffLimit: 1" + failureRules, func(w *twins) {
		w.expect("0,1")
		w.evict(0)
		w.exit(1, 2)
		w.expect("0,1")
		w.exit(0, 42)
		w.expect("Failed/PodFailurePolicy")
	}},
	"podFailurePolicy for each index": {"completions: 2\nparallelism: 2\nbackoffLimitPerIndex: 3" + failureRules + "  - {action: FailIndex, onExitCodes: {operator: NotIn, values: [3]}}", func(w *twins) {
		w.expect("0,1")
		w.evict(0)
		w.exit(1, 7)
		w.expect("0")
		w.exit(0, 0)
		w.expect("Failed/FailedIndexes")
	}},
	"successPolicy by index": {"completions: 5\nparallelism: 2\nsuccessPolicy: {rules: [{succeededCount: 4}, {succeededIndexes: '0,2'}]}", func(w *twins) {
		w.expect("0,1")
		w.exit(0, 0)
		w.expect("1,2")
		w.exit(2, 0)
		w.expect("Complete/SuccessPolicy")
	}},
	"successPolicy by count, beside a failed index": {"completions: 4\nparallelism: 4\nbackoffLimitPerIndex: 0\nsuccessPolicy: {rules: [{succeededIndexes: 1-3, succeededCount: 1}]}", func(w *twins) {
		w.expect("0,1,2,3")
		w.exit(0, 0)
		w.exit(1, 1)
		w.expect("2,3")
		w.exit(3, 0)
		w.expect("Complete/SuccessPolicy")
	}},
	"activeDeadlineSeconds": {"completions: 2\nparallelism: 2\nactiveDeadlineSeconds: 9000", func(w *twins) {
		w.expect("0,1")
		w.exit(0, 0)
		w.expect("1")
		w.patch(`{"spec":{"activeDeadlineSeconds":25}}`)
		w.expect("Failed/DeadlineExceeded")
	}},
	"suspension, as Kueue does it": {"completions: 3\nparallelism: 2\nsuspend: true", func(w *twins) {
		w.expect("Suspended/JobSuspended")
		w.patch(`{"spec":{"suspend":false,"template":{"spec":{"nodeSelector":{"pool":"a"}}}}}`)
		w.expect("0,1")
		w.exit(0, 0)
		w.expect("1,2")
		w.patch(`{"spec":{"suspend":true}}`)
		w.expect("Suspended/JobSuspended")
		w.patch(`{"status":{"startTime":null}}`, "status")
		w.patch(`{"spec":{"suspend":false,"template":{"spec":{"nodeSelector":{"pool":"b"}}}}}`)
		w.expect("1,2")
		w.exit(1, 0)
		w.exit(2, 0)
		w.expect("Complete/CompletionsReached")
	}},
	"parallelism is raised from 0": {"completions: 3\nparallelism: 0", func(w *twins) {
		w.expect("")
		w.patch(`{"spec":{"parallelism":2}}`)
		w.expect("0,1")
		w.remove(metav1.DeletePropagationForeground, 0)
	}},
	"a shrink forgets results, and a growth runs them again": {"completions: 4\nparallelism: 4", func(w *twins) {
		w.expect("0,1,2,3")
		w.exit(0, 0)
		w.exit(3, 0)
		w.expect("1,2")
		w.patch(`{"spec":{"completions":2,"parallelism":2}}`)
		w.expect("1")
		w.patch(`{"spec":{"completions":5,"parallelism":5}}`)
		w.expect("1,2,3,4")
		w.patch(`{"spec":{"completions":1,"parallelism":1}}`)
		w.expect("Complete/CompletionsReached")
	}},
	"deletion":           {"completions: 3\nparallelism: 2", func(w *twins) { w.expect("0,1"); w.remove(metav1.DeletePropagationBackground, 0) }},
	"deletion by orphan": {"completions: 3\nparallelism: 2", func(w *twins) { w.expect("0,1"); w.remove(metav1.DeletePropagationOrphan, 2) }},
}

func TestAJobRunsAsUnderTheJobController(t *testing.T) {
	runAndKill(t)
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var spec batchv1.JobSpec
			require.NoError(t, yaml.UnmarshalStrict([]byte(scenario.spec), &spec))
			scenario.play(newTwins(t, spec))
		})
	}
}
