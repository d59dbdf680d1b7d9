package e2e_test

import (
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const poolLabel = "example.com/pool"

// The real scheduler and controllers bring about each of these situations; the
// tests play only the kubelet. Every pod needs one CPU in its own test's pool of nodes.
func TestWhatKubernetesItselfDoesToAJob(t *testing.T) {
	t.Parallel()
	cluster := realcluster.Own(t, realcluster.Options{
		Scheduler: true,
		Controllers: []string{
			"garbage-collector-controller", "job-controller", "node-lifecycle-controller", "resourcequota-controller",
		},
		ControllerFlags: []string{"--node-monitor-period=1s", "--node-monitor-grace-period=15s"},
	})

	for name, test := range map[string]func(*testing.T, *site){
		"unschedulable":     testUnschedulable,
		"gated":             testGated,
		"preempted":         testPreemptedByPriority,
		"evicted":           testEvictedThroughTheAPI,
		"over quota":        testOverQuota,
		"silent node":       testSilentNode,
		"batch Job":         testBatchJob,
		"ConfigMap deleted": testPodsGoWithTheirConfigMap,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSiteIn(t, cluster)
			s.editTemplate(func(pod *corev1.Pod) {
				pod.Spec.NodeSelector = map[string]string{poolLabel: s.namespace}
				pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
			})
			test(t, s)
		})
	}
}

func (s *site) addNode(cpus int64) *realcluster.Node {
	node := s.cluster.Node(s.t, cpus)
	patch := `{"metadata":{"labels":{"` + poolLabel + `":"` + s.namespace + `"}}}`
	_, err := s.cluster.Client.CoreV1().Nodes().Patch(s.t.Context(), node.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(s.t, err)
	return node
}

func (s *site) podSpec() corev1.PodSpec { return readYAML[corev1.Pod](s.t, s.template).Spec }

func in(d time.Duration) string { return "-now=" + time.Now().Add(d).Format(time.RFC3339) }

func testUnschedulable(t *testing.T, s *site) {
	s.addNode(1)
	s.play(realcluster.Behavior{Scheduled: true})
	r := s.submit("2")

	r.says("Insufficient cpu")
	// The scheduler can refuse one pod before it has bound the other.
	waitUntil(t, "one pod runs", func() bool { return slices.ContainsFunc(s.pods(), running) })
	pods := s.pods()
	pending := pods[slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })]
	verdict := s.explains(pending, "Unschedulable", "wait")
	assert.Equal(t, "infrastructure", verdict.Blame)
	assert.Contains(t, verdict.Message, "Insufficient cpu")
	s.explains(pending, "Unschedulable", "retry", in(31*time.Minute))

	s.addNode(1)
	s.waitForPods(2, running)
	assert.Empty(t, s.triage().Jobs[0].Cause)
	waitUntil(t, "nothing blocks the job", func() bool { return s.status().Blocked == "" })
	assert.EqualValues(t, 1, s.status().Attempt)
}

func testGated(t *testing.T, s *site) {
	s.addNode(1)
	s.editTemplate(func(pod *corev1.Pod) {
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/admission"}}
	})
	s.play(realcluster.Behavior{Scheduled: true, Exit: realcluster.Succeed})
	r := s.submit("1")

	r.says("example.com/admission")
	pod := s.pods()[0]
	s.explains(pod, "SchedulingGated", "wait", in(24*time.Hour))

	_, err := s.podClient().Patch(t.Context(), pod.Name, types.MergePatchType, []byte(`{"spec":{"schedulingGates":null}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	assert.EqualValues(t, 1, r.exits(exitSucceeded).lastLine().Attempt)
}

// disrupt has fault take one of two running pods, and checks what triage and
// jobrunner make of it. Pods stop only after triage has seen them.
func (s *site) disrupt(reason string, fault func(pods []*corev1.Pod)) {
	s.addNode(2)
	var released atomic.Bool
	s.play(realcluster.Behavior{
		Scheduled: true,
		Frozen:    func(pod *corev1.Pod) bool { return terminating(pod) && !released.Load() },
		Exit:      func(pod *corev1.Pod) (int32, bool) { return 0, member(pod) < 0 || s.history.attemptOf(pod) == 2 },
	})
	r := s.submit("2")

	fault(s.waitForPods(2, running))

	pods := s.waitForPods(2, terminating)
	i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == reason })
	})
	require.NotEqual(s.t, -1, i, "no pod has the condition %s", reason)
	assert.Equal(s.t, "infrastructure", s.explains(pods[i], "Disrupted", "retry").Blame)
	released.Store(true)
	r.exits(exitSucceeded)
	s.assertOneRetry(pods[i], "Disrupted")
}

func testPreemptedByPriority(t *testing.T, s *site) {
	class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Value: 1000}
	_, err := s.cluster.Client.SchedulingV1().PriorityClasses().Create(t.Context(), class, metav1.CreateOptions{})
	require.NoError(t, err)

	s.disrupt(corev1.PodReasonPreemptionByScheduler, func([]*corev1.Pod) {
		urgent := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Spec: s.podSpec()}
		urgent.Spec.PriorityClassName = class.Name
		_, err := s.podClient().Create(t.Context(), urgent, metav1.CreateOptions{})
		require.NoError(t, err)
	})
}

func testEvictedThroughTheAPI(t *testing.T, s *site) {
	s.disrupt("EvictionByEvictionAPI", func(pods []*corev1.Pod) {
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pods[1].Name, Namespace: s.namespace}}
		require.NoError(t, s.podClient().EvictV1(t.Context(), eviction))
	})
}

func testOverQuota(t *testing.T, s *site) {
	s.addNode(4)
	quotas := s.cluster.Client.CoreV1().ResourceQuotas(s.namespace)
	quota, err := quotas.Create(t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "small"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("2")}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	waitUntil(t, "the quota is in force", func() bool {
		quota, err = quotas.Get(t.Context(), quota.Name, metav1.GetOptions{})
		require.NoError(t, err)
		return len(quota.Status.Used) > 0
	})
	s.play(realcluster.Behavior{Scheduled: true})
	r := s.submit("4")

	r.says("exceeded quota: small")
	s.waitForPods(2, running)
	assert.Contains(t, s.status().Blocked, "exceeded quota: small")
	waitUntil(t, "triage explains the refusal", func() bool {
		return regexp.MustCompile(`2 pods: wait \(CreateRefused\)\s+cause: .*exceeded quota: small`).MatchString(s.triageText())
	})

	require.NoError(t, quotas.Delete(t.Context(), quota.Name, metav1.DeleteOptions{}))
	s.waitForPods(4, running)
	waitUntil(t, "nothing blocks the job", func() bool { return s.status().Blocked == "" })
	assert.EqualValues(t, 1, s.status().Attempt)
}

func testSilentNode(t *testing.T, s *site) {
	dead := s.addNode(1)
	s.addNode(1)
	s.editTemplate(func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(1)) })
	onDeadNode := func(pod *corev1.Pod) bool { return pod.Spec.NodeName == dead.Name }
	s.play(realcluster.Behavior{
		Scheduled: true,
		Frozen:    func(pod *corev1.Pod) bool { return onDeadNode(pod) && pod.Status.Phase == corev1.PodRunning },
		Exit:      s.exitFromAttempt(2),
	})
	r := s.submit("2", "-force-after", "1s")
	pods := s.waitForPods(2, running)
	i := slices.IndexFunc(pods, onDeadNode)
	lost, peer := pods[i], pods[1-i]

	dead.StopReporting()

	r.says(lost.Name + " is on node " + dead.Name + ", which has stopped reporting")
	assert.Equal(t, "infrastructure", s.explains(lost, "NodeLost", "wait").Blame)
	s.explains(lost, "NodeLost", "retry", in(6*time.Minute))
	require.Equal(t, lifecycle.Running, s.status().State)

	s.exitOne(peer)
	r.exits(exitSucceeded)
	s.assertOneRetry(lost, "NodeLost")
}

func testBatchJob(t *testing.T, s *site) {
	s.addNode(1)
	s.play(realcluster.Behavior{Scheduled: true, Exit: func(*corev1.Pod) (int32, bool) { return 42, true }})
	job, err := s.cluster.Client.BatchV1().Jobs(s.namespace).Create(t.Context(), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "report"},
		Spec:       batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: corev1.PodTemplateSpec{Spec: s.podSpec()}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	waitUntil(t, "the Job has failed", func() bool {
		job, err = s.cluster.Client.BatchV1().Jobs(s.namespace).Get(t.Context(), job.Name, metav1.GetOptions{})
		require.NoError(t, err)
		return job.Status.Failed > 0
	})

	r := s.triage()

	require.Len(t, r.Pods, 1)
	assert.Equal(t, []jobReport{{
		Namespace: s.namespace, Job: job.Name, Submission: string(job.UID), Action: "fail", Cause: r.Pods[0].Name,
	}}, r.Jobs)
	assert.Equal(t, "user", r.Pods[0].Blame)
	assert.Contains(t, r.Pods[0].Message, "42")
}

func testPodsGoWithTheirConfigMap(t *testing.T, s *site) {
	s.addNode(2)
	s.play(realcluster.Behavior{Scheduled: true, Exit: realcluster.Succeed})
	s.submit("2").exits(exitSucceeded)
	require.Len(t, s.pods(), 2)

	require.NoError(t, s.configMapClient().Delete(t.Context(), s.record().Name, metav1.DeleteOptions{}))

	waitUntil(t, "the pods are gone", func() bool { return len(s.pods()) == 0 })
}
