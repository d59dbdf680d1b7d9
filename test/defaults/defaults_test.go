package defaults_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

var (
	succeeded = controller.In(lifecycle.Succeeded)
	succeeds  = realcluster.Behavior{Exit: realcluster.Succeed}
)

func (s *site) kinds(kinds ...schema.GroupVersionResource) (opts podsteward.Options) {
	for _, kind := range kinds {
		opts.Resources = append(opts.Resources, deletion.Dynamic(dynamic.NewForConfigOrDie(s.admin.Config), kind))
	}
	return opts
}

func TestAFinishedPodOutlivesItsJobObjectForTheRetention(t *testing.T) {
	s := newSite(t, succeeds)
	jobs := s.admin.Client.BatchV1().Jobs(s.job.Namespace)
	s.start(s.admin.Client, s.kinds(batchv1.SchemeGroupVersion.WithResource("jobs")), podsteward.Spec{
		Members: 1, Retention: 15 * time.Second,
		Launch: func(ctx context.Context, submission grouping.Submission) error {
			work := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "work"}}
			work.Spec.Template.Spec = controller.SmallPod().Spec
			err := errors.Join(grouping.Scheme{}.Stamp(work, submission, ""), grouping.Scheme{}.Stamp(&work.Spec.Template, submission, "0"))
			if err == nil {
				_, err = jobs.Create(ctx, work, metav1.CreateOptions{})
			}
			return err
		},
	})
	s.await(succeeded)
	_, err := jobs.Get(t.Context(), "work", metav1.GetOptions{})
	require.True(t, apierrors.IsNotFound(err), err)
	poll.Until(t, "the garbage collector has dropped the Job from the pod's owners", func() bool {
		pods := s.pods()
		require.Len(t, pods, 1)
		require.Nil(t, pods[0].DeletionTimestamp)
		return metav1.GetControllerOf(&pods[0]) == nil
	})
	poll.Until(t, "the retention has ended", func() bool { return len(s.pods()) == 0 })
}

func TestAKindThatIsNotInstalledHoldsNoJobUpAndAWrongVersionIsNamed(t *testing.T) {
	t.Run("not installed", func(t *testing.T) {
		s := newSite(t, succeeds)
		s.start(s.admin.Client, s.kinds(
			schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "trainings"},
			batchv1.SchemeGroupVersion.WithResource("gangs"),
		), controller.SpecOf(1, controller.SmallPod()))
		s.await(succeeded)
	})
	t.Run("a wrong version", func(t *testing.T) {
		s := newSite(t, succeeds)
		s.start(s.admin.Client, s.kinds(schema.GroupVersionResource{Group: "batch", Version: "v9", Resource: "jobs"}), controller.SpecOf(1, controller.SmallPod()))
		require.ErrorContains(t, s.awaitError(), "the server has that kind in batch/v1")
	})
}

// exitMain ends the first container of the job's one pod, and leaves the others running.
func (s *site) exitMain() {
	s.await(controller.Started)
	require.NoError(s.t, s.admin.Kubelet().UpdateStatus(s.t.Context(), &s.pods()[0], func(status *corev1.PodStatus) {
		status.ContainerStatuses[0].Ready = false
		status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.Now()}}
	}))
}

func besideAProxy() podsteward.Spec {
	pod := controller.SmallPod()
	pod.Spec.Containers[0].LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}}
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy", Image: "proxy"})
	spec := controller.SpecOf(1, pod)
	spec.Containers = func(podsteward.Member) []string { return []string{"main"} }
	return spec
}

func TestTheRoleOfTheLastReleaseStillRunsJobsAndTheLogSaysWhatIsLost(t *testing.T) {
	s := newSite(t, realcluster.Behavior{})
	user := s.admin.User(t, s.job.Namespace, rule("", "pods", "create", "get", "list", "watch", "delete"), rule("", "configmaps", "create", "get", "patch"))
	s.start(user.Client, podsteward.Options{}, besideAProxy())
	s.exitMain()
	status := s.await(func(status lifecycle.Status) bool { return succeeded(status) && status.Blocked != "" })
	assert.Regexp(t, `runs on in it until the retention ends: .*cannot patch resource "pods"`, status.Blocked)
	assert.Len(t, s.logLines("list events"), 1)
	assert.Len(t, s.logLines("patch pods"), 1)
	assert.Nil(t, s.pods()[0].DeletionTimestamp)
}

func TestAPodIsStoppedInPlaceWhateverDeadlineItHad(t *testing.T) {
	s, spec := newSite(t, realcluster.Behavior{}), besideAProxy()
	pod, err := spec.Pod(t.Context(), podsteward.Member{})
	require.NoError(t, err)
	pod.Spec.ActiveDeadlineSeconds = new(int64(3600))
	s.start(s.admin.Client, podsteward.Options{}, spec)
	s.exitMain()
	poll.Until(t, "the pod is stopped", func() bool { return *s.pods()[0].Spec.ActiveDeadlineSeconds == 1 })
	require.NoError(t, s.admin.Kubelet().UpdateStatus(t.Context(), &s.pods()[0], func(status *corev1.PodStatus) {
		status.Phase, status.Reason = corev1.PodFailed, "DeadlineExceeded"
	}))
	s.await(succeeded)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestAPodThatFinishesWhileItsDeleteIsOnTheWayIsKept(t *testing.T) {
	s := newSite(t, realcluster.Behavior{Exit: func(pod *corev1.Pod) (int32, bool) { return 0, strings.HasSuffix(pod.Name, "-0") }})
	var once sync.Once
	config := rest.CopyConfig(s.admin.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method == http.MethodDelete {
				once.Do(func() { assert.NoError(t, s.admin.Kubelet().Exit(t.Context(), &s.pods()[1], 0)) })
			}
			return next.RoundTrip(request)
		})
	})
	spec := controller.SpecOf(2, controller.SmallPod())
	spec.Deciders = []int{0}
	s.start(kubernetes.NewForConfigOrDie(config), podsteward.Options{}, spec)
	s.await(succeeded)
	assert.Len(t, s.pods(), 2)
}

type aheadClock struct{ clock.RealClock }

func (aheadClock) Now() time.Time                    { return time.Now().Add(2 * time.Hour) }
func (c aheadClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func TestAControllerThatCreatesNoPodGoesByTheServersClock(t *testing.T) {
	s := newSite(t, realcluster.Behavior{Waiting: func(*corev1.Pod) *corev1.ContainerStateWaiting {
		return &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "i/o timeout"}
	}})
	pod := controller.SmallPod()
	pod.Name = "theirs"
	require.NoError(t, grouping.Scheme{}.Stamp(pod, grouping.Submission{Job: s.job}, "0"))
	_, err := s.admin.Client.CoreV1().Pods(s.job.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
	require.NoError(t, err)

	user := s.admin.User(t, s.job.Namespace, rule("", "pods", "get", "list", "watch", "delete"), rule("", "configmaps", "create", "get", "patch"))
	s.start(user.Client, podsteward.Options{Clock: aheadClock{}}, podsteward.Spec{Members: 1, External: true})
	status := s.await(func(status lifecycle.Status) bool { return status.Blocked != "" || status.State.Outcome() != "" })
	assert.Equal(t, lifecycle.Pending, status.State)
	assert.Contains(t, status.Blocked, "i/o timeout")
}

func TestAMissingNamespaceIsNotWorthTryingAgain(t *testing.T) {
	s := newSite(t, succeeds)
	s.job.Namespace += "-missing"
	s.start(s.admin.Client, podsteward.Options{}, controller.SpecOf(1, controller.SmallPod()))
	require.ErrorIs(t, s.awaitError(), podsteward.ErrInvalid)
}
