package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	projectLabel    = "podsteward.dev/project"
	jobLabel        = "podsteward.dev/job"
	submissionLabel = "podsteward.dev/submission"
	memberLabel     = "podsteward.dev/member"
	statusKey       = "status"
)

// site is where one test runs one job, with a user of its own. When the test
// ends, the namespace's history is checked against the promises.
type site struct {
	t       *testing.T
	cluster *realcluster.Cluster
	user    realcluster.Access
	history *history

	namespace, project, job string
	// template is the path of the pod manifest, and evidence that of the evidence folder.
	template, evidence string
}

func newSite(t *testing.T) *site { return newSiteIn(t, realcluster.Shared()) }

func newSiteIn(t *testing.T, cluster *realcluster.Cluster) *site {
	s := &site{
		t: t, cluster: cluster, namespace: cluster.Namespace(t), project: "vision", job: "train",
		template: filepath.Join("testdata", "pod.yaml"), evidence: t.TempDir(),
	}
	s.user = cluster.Login(t, "owner-of-"+s.namespace, "system:masters")
	s.history = recordHistory(t, cluster.Client, s.namespace)
	return s
}

func (s *site) podClient() typedcorev1.PodInterface {
	return s.cluster.Client.CoreV1().Pods(s.namespace)
}

func (s *site) configMapClient() typedcorev1.ConfigMapInterface {
	return s.cluster.Client.CoreV1().ConfigMaps(s.namespace)
}

func (s *site) selector() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: labels.Set{projectLabel: s.project, jobLabel: s.job}.String()}
}

func (s *site) play(behavior realcluster.Behavior) {
	s.cluster.Kubelet().Play(s.t, s.namespace, behavior)
}

// editTemplate changes the manifest for runners that start later.
func (s *site) editTemplate(edit func(*corev1.Pod)) {
	pod := readYAML[corev1.Pod](s.t, s.template)
	edit(pod)
	manifest, err := yaml.Marshal(pod)
	require.NoError(s.t, err)
	s.template = writeFile(s.t, string(manifest))
}

// pods returns the job's live pods in the order of their members.
func (s *site) pods() []*corev1.Pod {
	list, err := s.podClient().List(s.t.Context(), s.selector())
	require.NoError(s.t, err)
	var pods []*corev1.Pod
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return member(a) - member(b) })
	return pods
}

// waitForPods returns the job's pods once there are n and each is as wanted.
func (s *site) waitForPods(n int, want func(*corev1.Pod) bool) (pods []*corev1.Pod) {
	s.t.Helper()
	waitUntil(s.t, strconv.Itoa(n)+" pods are as wanted", func() bool {
		pods = s.pods()
		return len(pods) == n && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !want(pod) })
	})
	return pods
}

// waitUntilStarted returns the first attempt's n pods once they run and the
// status records them, after which the runner has nothing more to write.
func (s *site) waitUntilStarted(n int) []*corev1.Pod {
	s.t.Helper()
	pods := s.waitForPods(n, running)
	s.waitForState(lifecycle.Running, 1)
	return pods
}

func (s *site) records() []corev1.ConfigMap {
	list, err := s.configMapClient().List(s.t.Context(), s.selector())
	require.NoError(s.t, err)
	return list.Items
}

func (s *site) record() *corev1.ConfigMap {
	s.t.Helper()
	records := s.records()
	require.Len(s.t, records, 1)
	return &records[0]
}

// status returns the job's live status, which is zero until there is one.
func (s *site) status() (status lifecycle.Status) {
	for _, record := range s.records() {
		status = statusOf(&record)
	}
	return status
}

func (s *site) waitForState(state lifecycle.State, attempt int32) (status lifecycle.Status) {
	s.t.Helper()
	waitUntil(s.t, "the job is "+string(state), func() bool {
		status = s.status()
		return status.State == state && status.Attempt == attempt
	})
	return status
}

// staysIn fails the test unless the job is in state now and a moment later.
// States only move forward, so it was in that state all the while.
func (s *site) staysIn(state lifecycle.State) {
	s.t.Helper()
	before := s.status()
	require.Equal(s.t, state, before.State)
	time.Sleep(moment)
	after := s.status()
	require.Equal(s.t, state, after.State)
	require.Equal(s.t, before.Attempt, after.Attempt)
}

// requests returns what the site's user asked of the server; "" matches anything.
func (s *site) requests(verb, resource string) []realcluster.Request {
	requests, err := s.cluster.Requests(realcluster.Request{Username: s.user.Username, Verb: verb, Resource: resource})
	require.NoError(s.t, err)
	return requests
}

func (s *site) assertNothingWasWritten() {
	s.t.Helper()
	for _, request := range s.requests("", "") {
		assert.Contains(s.t, []string{"get", "list", "watch"}, request.Verb, "%+v", request)
	}
}

// exitFromAttempt is a kubelet's Exit by which pods run on until the given attempt, and then succeed.
func (s *site) exitFromAttempt(attempt int32) func(*corev1.Pod) (int32, bool) {
	return func(pod *corev1.Pod) (int32, bool) { return 0, s.history.attemptOf(pod) >= attempt }
}

func member(pod *corev1.Pod) int {
	i, err := strconv.Atoi(pod.Labels[memberLabel])
	if err != nil {
		return -1
	}
	return i
}

func running(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

func succeeded(pod *corev1.Pod) bool   { return pod.Status.Phase == corev1.PodSucceeded }
func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func readYAML[T any](t *testing.T, path string) *T {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var value T
	require.NoError(t, yaml.UnmarshalStrict(data, &value))
	return &value
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
