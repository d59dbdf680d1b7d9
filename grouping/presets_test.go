package grouping_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/grouping"
)

// foreignPods has a pod of each system, and the identity to be read from it.
var foreignPods = map[string]struct {
	labels, annotations pairs
	submission, member  string
}{
	"default": {pairs{
		"podsteward.dev/project": "p", "podsteward.dev/job": "j", "podsteward.dev/submission": "s", "podsteward.dev/member": "0",
	}, nil, "ns/p/j/s", "0"},
	"owner": {
		pairs{"podsteward.dev/project": "p", "podsteward.dev/submission": "s", "podsteward.dev/member": "0"},
		pairs{"podsteward.dev/job": "j"}, "ns/p/j/s", "0",
	},
	"mlrun": {pairs{"mlrun/project": "p", "mlrun/uid": "j", "mpi-job-role": "launcher"}, nil, "ns/p/j/", "launcher"},
	"armada": {pairs{
		"armada_queue_id": "p", "armada_job_id": "j", "armada_job_run_id": "s", "armada_pod_number": "0",
	}, nil, "ns/p/j/s", "0"},
	"argo": {pairs{"workflows.argoproj.io/workflow": "j"}, pairs{"workflows.argoproj.io/node-id": "j-42"}, "ns//j/", "j-42"},
	"spark": {pairs{
		"sparkoperator.k8s.io/app-name": "j", "sparkoperator.k8s.io/submission-id": "s", "spark-role": "executor", "spark-exec-id": "2",
	}, nil, "ns//j/s", "executor/2"},
	"kubeflow": {pairs{
		"training.kubeflow.org/job-name": "j", "training.kubeflow.org/replica-type": "worker", "training.kubeflow.org/replica-index": "1",
	}, nil, "ns//j/", "worker/1"},
	"ray": {pairs{"ray.io/cluster": "j", "ray.io/node-type": "worker", "ray.io/group": "gpu"}, nil, "ns//j/", "worker/gpu"},
	"jobset": {pairs{
		"jobset.sigs.k8s.io/jobset-name": "j", "jobset.sigs.k8s.io/restart-attempt": "1",
		"jobset.sigs.k8s.io/replicatedjob-name": "workers", "jobset.sigs.k8s.io/job-index": "3",
	}, nil, "ns//j/1", "workers/3"},
	"volcano": {
		pairs{"volcano.sh/queue-name": "p", "volcano.sh/job-name": "j", "volcano.sh/task-spec": "ps", "volcano.sh/task-index": "1"},
		pairs{"volcano.sh/job-version": "2"}, "ns/p/j/2", "ps/1",
	},
	"job": {
		pairs{"batch.kubernetes.io/job-name": "j", "batch.kubernetes.io/controller-uid": "s"},
		pairs{"batch.kubernetes.io/job-completion-index": "4"}, "ns//j/s", "4",
	},
	"kueue": {
		pairs{"kueue.x-k8s.io/queue-name": "p", "kueue.x-k8s.io/pod-group-name": "j"},
		pairs{"kueue.x-k8s.io/role-hash": "ab12"}, "ns/p/j/", "ab12",
	},
	"yunikorn": {
		pairs{"yunikorn.apache.org/queue": "root.p", "yunikorn.apache.org/app-id": "j"},
		pairs{"yunikorn.apache.org/task-group-name": "workers"}, "ns/root.p/j/", "workers",
	},
}

func TestEveryPresetIsValidAndDetectsItsOwnPods(t *testing.T) {
	require.Len(t, grouping.Presets(), len(foreignPods))
	for name, tc := range foreignPods {
		t.Run(name, func(t *testing.T) {
			pod := podWith(tc.labels, tc.annotations)
			scheme, ok := grouping.Detect(pod)
			require.True(t, ok)
			assert.Equal(t, name, scheme.Name())
			assert.Equal(t, preset(t, name), scheme)

			sub, _ := scheme.Read(pod)
			assert.Equal(t, tc.submission, sub.String())
			assert.Equal(t, tc.member, scheme.Member(pod))
			_, err := grouping.NewScheme(scheme.Layout())
			require.NoError(t, err)
		})
	}
}

func TestTheOutermostOwnerIsDetected(t *testing.T) {
	for outer, inners := range map[string][]string{
		"default":  {"job", "volcano", "kueue", "yunikorn"},
		"mlrun":    {"spark", "kubeflow", "job"},
		"argo":     {"spark", "kueue"},
		"spark":    {"volcano", "kueue", "yunikorn"},
		"kubeflow": {"job", "volcano"},
		"ray":      {"volcano", "yunikorn"},
		"jobset":   {"job", "kueue"},
		"job":      {"kueue", "yunikorn"},
	} {
		for _, inner := range inners {
			labels := maps.Clone(foreignPods[outer].labels)
			maps.Copy(labels, foreignPods[inner].labels)
			scheme, _ := grouping.Detect(podWith(labels, nil))
			assert.Equal(t, outer, scheme.Name(), "around %s", inner)
		}
	}
}

func TestFallbacksAreReadInOrderAndAProjectMayBeMissing(t *testing.T) {
	const appID, queue, podGroup = "yunikorn.apache.org/app-id", "yunikorn.apache.org/queue", "kueue.x-k8s.io/pod-group-name"
	for _, tc := range []struct {
		scheme              string
		labels, annotations pairs
		want                string
	}{
		{"yunikorn", pairs{appID: "a"}, pairs{appID: "b"}, "ns//a/"},
		{"yunikorn", pairs{appID: "", "applicationId": "c"}, pairs{appID: "b"}, "ns//b/"},
		{"yunikorn", pairs{"applicationId": "c", "spark-app-selector": "d"}, nil, "ns//c/"},
		{"yunikorn", pairs{"spark-app-selector": "d"}, nil, "ns//d/"},
		{"yunikorn", pairs{appID: "a", queue: "root.x", "queue": "root.z"}, pairs{queue: "root.y"}, "ns/root.x/a/"},
		{"yunikorn", pairs{appID: "a", "queue": "root.z"}, pairs{queue: "root.y"}, "ns/root.y/a/"},
		{"yunikorn", pairs{"applicationId": "c", "queue": "root.z"}, nil, "ns/root.z/c/"},
		{"kueue", pairs{podGroup: "label"}, pairs{podGroup: "annotation"}, "ns//annotation/"},
		{"job", pairs{"job-name": "old", "controller-uid": "u"}, nil, "ns//old/u"},
		{"job", pairs{"job-name": "old", "batch.kubernetes.io/job-name": "new"}, nil, "ns//new/"},
		{"mlrun", pairs{"mlrun/uid": "j"}, nil, "ns//j/"},
		{"armada", pairs{"armada_job_id": "j"}, nil, "ns//j/"},
		{"volcano", pairs{"volcano.sh/job-name": "j"}, nil, "ns//j/"},
	} {
		scheme := preset(t, tc.scheme)
		sub, ok := scheme.Read(podWith(tc.labels, tc.annotations))
		require.True(t, ok, tc)
		assert.Equal(t, tc.want, sub.String())
		require.NoError(t, scheme.Validate(sub.Job))
	}
}

func TestAnUnknownPresetListsTheKnownOnes(t *testing.T) {
	_, err := grouping.Preset("slurm")
	require.ErrorIs(t, err, grouping.ErrInvalid)
	require.ErrorContains(t, err, `scheme "slurm": must be one of default, owner, mlrun, `)
}
