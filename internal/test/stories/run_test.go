package stories

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
	"github.com/podsteward/podsteward/podtest"
)

var succeeds = podtest.Script{}

func TestAJobRunsToSucceededWithOneCreatePerMemberAndFewWrites(t *testing.T) {
	inWorld(t, 600, func(t *testing.T, w *world) {
		w.script = func(_, member int) podtest.Script {
			return podtest.Script{After: time.Second + time.Duration(member/10)*50*time.Millisecond}
		}
		w.start()
		assert.Equal(t, lifecycle.Succeeded, w.after(5*time.Second).State)
		assert.Equal(t, []string{"1 Pending", "1 Running", "1 Succeeding", "1 Succeeded"}, w.history())
		assert.Equal(t, 600, w.count("create pods"))
		assert.LessOrEqual(t, w.count("patch configmaps"), 12)
		assert.Len(t, w.pods(), 600, "finished pods stay for their logs")
	})
}

func TestAnIdleJobCausesNoCallsAndAnIdleStepNoWrites(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.start()
		w.after(time.Hour)
		var before map[string]int
		w.locked(func() { before = maps.Clone(w.calls) })
		w.after(24 * time.Hour)
		w.edit(func() {})
		before["get configmaps"]++
		w.locked(func() {
			before["watch pods"] = w.calls["watch pods"]
			assert.Equal(t, before, w.calls)
		})
	})
}

func TestPodsAreStampedAndTheTemplateIsLeftAlone(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Owner = &metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "owner", UID: "u"}
		before := template.DeepCopy()
		w.start()
		pod := w.pods()[0]
		submission, _ := grouping.Scheme{}.Read(&pod)
		assert.Equal(t, grouping.Submission{Job: job, ID: w.after(0).Submission}, submission)
		assert.Equal(t, []metav1.OwnerReference{*w.spec.Owner}, pod.OwnerReferences)
		assert.Equal(t, corev1.RestartPolicyNever, pod.Spec.RestartPolicy)
		assert.Equal(t, before, template)
	})
}

func TestPodNamesAreStableHostNames(t *testing.T) {
	name := func(jobName string) string {
		named := grouping.Job{Namespace: "ns", Project: "team", Name: jobName}
		return podsteward.Member{Submission: grouping.Submission{Job: named, ID: "s1"}, Index: lifecycle.MaxMembers - 1}.PodName()
	}
	assert.Equal(t, "train-41edd6e8804a-99999", name("train"), "running jobs are found by this name")
	for _, jobName := range []string{"My_Job.v2", strings.Repeat("a", 63), strings.Repeat("a-", 31) + "a", "日本"} {
		assert.Empty(t, validation.IsDNS1123Label(name(jobName)), jobName)
	}
	assert.NotEqual(t, name("a.b"), name("a_b"))
}

func TestAPodThatTheInformerHasNotShownIsNeitherFailedNorCreatedAgain(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.client.SetLag(10 * time.Minute)
		w.start()
		w.after(300 * time.Millisecond)
		w.edit(func() {})
		assert.Equal(t, lifecycle.Pending, w.after(0).State)
		assert.Equal(t, lifecycle.Running, w.after(2*time.Minute).State, "expiry reads the pods")
		assert.Equal(t, 3, w.count("create pods"))
	})
}

func TestAPodCreatedAndRemovedWhileTheWatchIsDownIsSettledByALiveRead(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.MaxRetries, w.spec.Suspend = &lifecycle.Retries{}, true
		w.start()
		w.client.DropWatches(podtest.Silenced)
		w.edit(func() { w.spec.Suspend = false })
		w.remove(0)
		status := w.after(61 * time.Second)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Equal(t, "Vanished", status.Reason)
		assert.Equal(t, 1, w.count("create pods"))
	})
}

func TestAnUnansweredCreateIsSentAgainAndCostsNoRetry(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.client.SetLag(time.Second)
		w.client.Intercept(podtest.LoseReply("create", "pods", 1))
		w.client.Intercept(podtest.Fail("create", "pods", 2, apierrors.NewServiceUnavailable("later")))
		w.start()
		status := w.after(time.Minute)
		assert.Equal(t, lifecycle.Running, status.State)
		assert.Equal(t, int32(1), status.Attempt)
		assert.Empty(t, status.Blocked)
		assert.Len(t, w.pods(), 4)
	})
}

func TestACreateThatIsRepeatedAfterItsTTLCountsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{})
		require.NoError(t, err)
		client, spec := cluster.NewClient("controller"), specOf(1)
		steward := attached(t.Context(), t, client, &lifecycle.MemoryStore{}, podsteward.Options{}, func(grouping.Job) {})
		client.SetLag(time.Hour)
		client.Intercept(podtest.Fail("create", "pods", 1, apierrors.NewTimeoutError("no answer", 0)))
		result, err := steward.Sync(t.Context(), job, spec)
		require.Error(t, err)
		submission := grouping.Submission{Job: job, ID: result.Status.Submission}
		assert.Empty(t, steward.Pods(submission, spec), "the create may have made no pod")

		time.Sleep(2 * time.Minute)
		_, err = steward.Sync(t.Context(), job, spec)

		require.NoError(t, err)
		assert.Len(t, steward.Cache().Job(job), 1)
		assert.Len(t, steward.Pods(submission, spec), 1)
	})
}

func TestAFullQuotaCostsAHandfulOfCallsAndShowsInTheStatus(t *testing.T) {
	inWorld(t, 500, func(t *testing.T, w *world) {
		w.cluster.SetQuota(job.Namespace, 5)
		w.start()
		assert.Contains(t, w.after(0).Blocked, "exceeded quota")
		assert.LessOrEqual(t, w.count("create pods"), 11, "five, and at most six that were in flight")
		require.NoError(t, w.lastError())

		w.after(10 * time.Minute)
		w.start()
		assert.Equal(t, lifecycle.Running, w.after(19*time.Minute).State)
		status := w.after(time.Minute + time.Second)
		assert.Equal(t, lifecycle.Failed, status.State, "the deadline survives a restart")
		assert.Equal(t, "CreateRefused", status.Reason)
	})
}

func TestAQuotaConflictIsRetriedAndIsNotAlreadyExists(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.client.Intercept(podtest.Fail("create", "pods", 1, apierrors.NewConflict(corev1.Resource("resourcequotas"), "q", errors.New("modified"))))
		w.start()
		assert.Equal(t, lifecycle.Running, w.after(time.Second).State)
		assert.Len(t, w.pods(), 1)
	})
}

func TestAStrangerThatHoldsAMembersNameIsWaitedForAndNeverDeleted(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Suspend = true
		w.start()
		stranger := template.DeepCopy()
		stranger.Name = w.podName(0)
		_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(t.Context(), stranger, metav1.CreateOptions{})
		require.NoError(t, err)

		w.edit(func() { w.spec.Suspend = false })
		assert.Contains(t, w.after(time.Minute).Blocked, "holds the name")
		assert.Zero(t, w.CacheStats().Assumed)
		w.abort()
		assert.Equal(t, lifecycle.Aborted, w.after(time.Second).State)
		assert.Zero(t, w.count("delete pods"))
	})
}

func TestAnInvalidPodFailsTheJob(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.spec.Pod = func(context.Context, podsteward.Member) (*corev1.Pod, error) { return &corev1.Pod{}, nil }
		w.start()
		status := w.after(0)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Equal(t, "InvalidPod", status.Reason)
		assert.Contains(t, status.Message, "containers")
	})
}

func TestAnErrorFromTheSpecsPodShowsInTheStatus(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Pod = func(context.Context, podsteward.Member) (*corev1.Pod, error) { return nil, context.DeadlineExceeded }
		w.start()
		assert.Contains(t, w.after(0).Blocked, "build the pod of member 0")
		assert.ErrorIs(t, w.lastError(), context.DeadlineExceeded)
	})
}

func TestAFinishedPodThatIsRemovedOrChangesItsMindChangesNothing(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.start()
		w.play(0, succeeds)
		w.play(1, succeeds)
		w.after(2 * time.Second)
		w.stop()
		w.remove(0)
		w.patch(1, `{"status":{"phase":"Failed","reason":"Evicted"}}`, "status")
		w.start()
		w.after(time.Hour)
		w.play(2, succeeds)
		assert.Equal(t, lifecycle.Succeeded, w.after(time.Second).State)
		assert.Equal(t, 3, w.count("create pods"))
	})
}

func TestAPodThatFinishesAndGoesBetweenTwoStepsStillSucceeded(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.start()
		w.after(time.Minute)
		restore := w.client.Intercept(podtest.Fail("get", "configmaps", -1, apierrors.NewServiceUnavailable("later")))
		w.play(0, succeeds)
		w.after(2 * time.Second)
		w.remove(0)
		w.after(time.Second)
		restore()
		assert.Equal(t, lifecycle.Succeeded, w.after(time.Minute).State)
		assert.Equal(t, 1, w.count("create pods"))
	})
}

func TestAPodThatIsDeletedAndExits0BetweenTwoStepsDidNotSucceed(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.MaxRetries = &lifecycle.Retries{}
		w.script = func(int, int) podtest.Script { return podtest.Script{Fate: podtest.Runs, StopAfter: 3 * time.Second} }
		w.start()
		w.after(time.Minute)
		restore := w.client.Intercept(podtest.Fail("get", "configmaps", -1, apierrors.NewServiceUnavailable("later")))
		w.remove(0)
		w.after(5 * time.Second)
		restore()
		assert.Equal(t, "DeletedByOthers", w.after(time.Minute).Reason)
	})
}

func TestAPodThatLosesItsLabelsIsStillJudged(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.start()
		w.patch(0, `{"metadata":{"labels":null}}`)
		assert.Equal(t, lifecycle.Running, w.after(time.Hour).State)
		w.play(0, succeeds)
		assert.Equal(t, lifecycle.Succeeded, w.after(16*time.Minute).State)
		assert.Equal(t, 1, w.count("create pods"))
	})
}

func TestAPodThatLosesItsLabelsBeforeItIsRecordedIsStillJudged(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.script = always(podtest.Script{After: time.Minute})
		mend := w.client.Intercept(podtest.Fail("patch", "configmaps", -1, errors.New("no leader")))
		w.start()
		w.stop()
		w.patch(0, `{"metadata":{"labels":null}}`)
		mend()
		w.start()

		assert.Equal(t, lifecycle.Succeeded, w.after(2*time.Minute).State)
	})
}

func TestTheDriverDecidesAndAProxyDoesNotKeepItRunning(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		withProxy := template.DeepCopy()
		withProxy.Spec.Containers = append(withProxy.Spec.Containers, corev1.Container{Name: "proxy", Image: "proxy"})
		w.spec.Pod = func(context.Context, podsteward.Member) (*corev1.Pod, error) { return withProxy, nil }
		w.spec.Deciders, w.spec.Containers = []int{0}, func(podsteward.Member) []string { return []string{"main"} }
		w.start()

		w.play(1, podtest.Script{ExitCode: 1})
		assert.Equal(t, lifecycle.Running, w.after(10*time.Minute).State)
		w.play(0, podtest.Script{Container: "main"})
		assert.Equal(t, lifecycle.Succeeded, w.after(time.Second).State)
		require.Len(t, w.pods(), 2, "the follower that still ran is deleted")
		assert.Equal(t, corev1.PodFailed, w.pods()[0].Status.Phase, "the driver's proxy is stopped")
	})
}

type nilInformer struct{ podcache.Informer }

func TestBadInputIsNamedAndNothingIsTouched(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		steward, err := podsteward.New(w.client.CoreV1(), w.store, podsteward.Options{})
		require.NoError(t, err)
		for want, change := range map[string]func(*grouping.Job, *podsteward.Spec){
			"job name":       func(j *grouping.Job, _ *podsteward.Spec) { j.Name = "a,b=c" },
			"namespace":      func(j *grouping.Job, _ *podsteward.Spec) { j.Namespace = "" },
			"0 members":      func(_ *grouping.Job, s *podsteward.Spec) { s.Members = 0 },
			"100001 members": func(_ *grouping.Job, s *podsteward.Spec) { s.Members = 100_001 },
			"Pod is nil":     func(_ *grouping.Job, s *podsteward.Spec) { s.Pod = nil },
			"revision -1":    func(_ *grouping.Job, s *podsteward.Spec) { s.Revision = -1 },
			"retry budget":   func(_ *grouping.Job, s *podsteward.Spec) { s.MaxRetries = &lifecycle.Retries{User: -1} },
			"decider 1":      func(_ *grouping.Job, s *podsteward.Spec) { s.Deciders = []int{1} },
		} {
			job, spec := job, specOf(1)
			change(&job, &spec)
			_, err := steward.Sync(t.Context(), job, spec)
			require.ErrorIs(t, err, podsteward.ErrInvalid)
			require.ErrorContains(t, err, want)
		}
		_, err = steward.Sync(t.Context(), job, specOf(1))
		require.ErrorIs(t, err, podcache.ErrNotSynced)
		_, err = steward.Report(t.Context(), grouping.Submission{Job: job, ID: "s"}, lifecycle.Aborted, lifecycle.Cause{})
		require.ErrorIs(t, err, podsteward.ErrInvalid)

		for want, opts := range map[string]podsteward.Options{
			"Retention": {Retention: -1}, "AssumeTTL": {AssumeTTL: -1}, "Parallelism": {Parallelism: -1},
		} {
			_, err := podsteward.New(w.client.CoreV1(), w.store, opts)
			require.ErrorIs(t, err, podsteward.ErrInvalid)
			require.ErrorContains(t, err, want)
		}
		_, err = podsteward.New(nil, w.store, podsteward.Options{})
		require.ErrorContains(t, err, "nil")
		_, err = podsteward.New((*typedcorev1.CoreV1Client)(nil), w.store, podsteward.Options{})
		require.ErrorContains(t, err, "nil")
		require.ErrorContains(t, steward.Attach((*nilInformer)(nil), func(grouping.Job) {}), "nil")
		assert.Empty(t, w.calls)
	})
}
