package stories

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file has the ways in which a finished pod, and so its log, stays for the retention: P15.

var mainExits = podtest.Script{Container: "main", After: time.Minute}

func forbidden(verb, resource string) podtest.Interceptor {
	return podtest.Fail(verb, resource, -1,
		apierrors.NewForbidden(corev1.Resource(resource), "", errors.New(`User "controller" cannot `+verb+` resource "`+resource+`"`)))
}

func (w *world) phases() (phases []corev1.PodPhase) {
	for _, pod := range w.pods() {
		phases = append(phases, pod.Status.Phase)
	}
	return phases
}

// assertKeptForTheRetention expects n pods that finished about now.
func (w *world) assertKeptForTheRetention(n int) {
	w.t.Helper()
	w.after(55 * time.Minute)
	assert.Equal(w.t, n, w.undeleted())
	if w.after(10 * time.Minute); w.spec.External {
		assert.Equal(w.t, n, w.undeleted())
	} else {
		assert.Empty(w.t, w.pods())
	}
}

func TestAnInjectedProxyIsStoppedOnceItsPodHasItsResult(t *testing.T) {
	for outcome, code := range map[lifecycle.State]int32{lifecycle.Succeeded: 0, lifecycle.Failed: 3} {
		t.Run(string(outcome), tale{
			members: 2,
			setUp: func(w *world) {
				w.script = always(podtest.Script{Container: "main", After: time.Minute, ExitCode: code})
				w.webhook = func(pod *corev1.Pod) error { withProxy(pod); return nil }
			},
			check: func(t *testing.T, w *world) {
				status := w.endsAs(outcome, 1, 5*time.Minute)
				if w.after(2 * time.Second); w.spec.External {
					assert.Equal(t, []corev1.PodPhase{corev1.PodRunning, corev1.PodRunning}, w.phases())
					assert.Zero(t, w.count("patch pods"))
				} else {
					assert.Equal(t, []corev1.PodPhase{corev1.PodFailed, corev1.PodFailed}, w.phases())
				}
				assert.Empty(t, status.Blocked)
				assert.Equal(t, code == 0, issues.Classify(&w.pods()[0], nil, time.Now()).Kind == "")
				w.assertKeptForTheRetention(2)
			},
		}.tell)
	}
}

func TestAProxyOfAnyNameIsStoppedWhileThePeersRunOn(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.webhook = func(pod *corev1.Pod) error {
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "house-mesh", Image: "proxy"})
			return nil
		}
		w.script = firstMember(mainExits)
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "patch" && r.Resource == "pods" && r.Name == w.pods()[0].Name {
				assert.True(t, w.statusOf(job).Finished.Has(0), "the result is recorded first")
			}
			return next()
		})
		w.start()
		w.after(2 * time.Minute)
		assert.Equal(t, []corev1.PodPhase{corev1.PodFailed, corev1.PodRunning}, w.phases())
		w.start()
		w.play(1, mainExits)
		w.endsAs(lifecycle.Succeeded, 1, 2*time.Minute)
		assert.Equal(t, 2, w.count("patch pods"))
	})
}

func TestAPodOfAKueueGroupIsStoppedOnlyWithTheJobAndAsksForNoReplacement(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.webhook = func(pod *corev1.Pod) error {
			withProxy(pod)
			pod.Labels["kueue.x-k8s.io/pod-group-name"] = "train"
			return nil
		}
		w.script = firstMember(mainExits)
		w.start()
		w.after(10 * time.Minute)
		assert.Zero(t, w.count("patch pods"))
		w.play(1, mainExits)
		w.endsAs(lifecycle.Succeeded, 1, 2*time.Minute)
		for _, pod := range w.pods() {
			assert.Equal(t, "false", pod.Annotations["kueue.x-k8s.io/retriable-in-group"])
		}
		w.assertKeptForTheRetention(2)
	})
}

func TestAProxyThatCannotBeStoppedRunsUntilTheRetentionEnds(t *testing.T) {
	type obstacle struct {
		arrange func(*world)
		saying  string
		logged  int
	}
	forEachCase(t, 40, map[string]obstacle{
		"no right": {func(w *world) { w.client.Intercept(forbidden("patch", "pods")) }, `cannot patch resource "pods"`, 1},
		"a quota": {arrange: func(w *world) {
			w.client.Intercept(podtest.Fail("patch", "pods", -1, apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("exceeded quota: terminating"))))
		}, saying: "exceeded quota"},
		"an owner": {arrange: func(w *world) {
			w.launchWith(w.createsMembers(40))
			w.shape = func(pod *corev1.Pod) {
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "work", UID: "1", Controller: ptr.To(true)}}
			}
		}, saying: "Job work would run it again"},
	}, func(t *testing.T, w *world, c obstacle) {
		w.script, w.webhook = always(mainExits), func(pod *corev1.Pod) error { withProxy(pod); return nil }
		c.arrange(w)
		w.start()
		w.endsAs(lifecycle.Succeeded, 1, 65*time.Second)
		assert.Regexp(t, "runs on in it until the retention ends: .*"+c.saying, w.after(2*time.Second).Blocked)
		assert.NotContains(t, w.phases(), corev1.PodFailed)
		w.assertKeptForTheRetention(40)
		assert.Empty(t, w.after(0).Blocked)
		assert.LessOrEqual(t, w.count("patch pods"), 40)
		assert.Len(t, w.logLines("lacks a right"), c.logged)
		assert.NoError(t, w.lastError())
	})
}

func (w *world) report(outcome lifecycle.State) {
	guard := attached(w.t.Context(), w.t, w.cluster, w.truth, podsteward.Options{}, func(grouping.Job) {})
	_, err := guard.Report(w.t.Context(), grouping.Submission{Job: w.job, ID: w.after(0).Submission}, outcome, lifecycle.Cause{Reason: "ItsOwnWord"})
	require.NoError(w.t, err)
	w.edit(func() {})
}

func TestAPodThatReportsItsOutcomeGetsItsGracePeriodToExit(t *testing.T) {
	for outcome, code := range map[lifecycle.State]int32{lifecycle.Succeeded: 0, lifecycle.Failed: 1} {
		t.Run(string(outcome), tale{
			members: 2,
			origins: []string{"created", "launched", "adopted"},
			setUp:   func(w *world) { w.script = firstMember(podtest.Script{After: 80 * time.Second, ExitCode: code}) },
			check: func(t *testing.T, w *world) {
				w.after(time.Minute)
				w.report(outcome)
				w.after(28 * time.Second)
				assert.Equal(t, 2, w.undeleted())
				w.endsAs(outcome, 1, 10*time.Second)
				w.assertKeptForTheRetention(1) // the other ran on, and is deleted
			},
		}.tell)
	}
}

func TestAPodThatReportsAFailureWhichIsNotRetriedGetsItToo(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.script, w.spec.MaxRetries = always(podtest.Script{After: 80 * time.Second, ExitCode: 1}), &lifecycle.Retries{User: 2}
		w.start()
		_, err := w.ReportRetryable(t.Context(), grouping.Submission{Job: job, ID: w.after(time.Minute).Submission}, lifecycle.Cause{Message: "The NIC is down."})
		require.NoError(t, err)
		assert.Equal(t, "The NIC is down. (not retried, as MaxRetries.Infrastructure is 0)", w.endsAs(lifecycle.Failed, 1, time.Minute).Message)
		w.assertKeptForTheRetention(1)
	})
}

var jobsKind = batchv1.SchemeGroupVersion.WithResource("jobs")

// launchesAJob launches an Indexed Job, which replaces a pod that fails. If nested is set, a Training owns it.
func (w *world) launchesAJob(nested bool) {
	kind := jobsKind
	if nested {
		kind = trainingsKind
	}
	w.opts.Resources = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), kind)}
	w.spec.MemberOf = func(pod *corev1.Pod) (int, bool) {
		return int(pod.Annotations[batchv1.JobCompletionIndexAnnotation][0] - '0'), true
	}
	w.launchWith(func(ctx context.Context, _ int, s grouping.Submission) error {
		size := ptr.To(int32(w.spec.Members))
		work := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "work"}, Spec: batchv1.JobSpec{
			Completions: size, Parallelism: size, CompletionMode: ptr.To(batchv1.IndexedCompletion), Template: corev1.PodTemplateSpec{Spec: *template.Spec.DeepCopy()},
		}}
		work.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
		training := &unstructured.Unstructured{}
		training.SetGroupVersionKind(trainingsKind.GroupVersion().WithKind("Training"))
		training.SetName("launched")
		err := errors.Join(grouping.Scheme{}.Stamp(work, s, ""), grouping.Scheme{}.Stamp(training, s, ""), grouping.Scheme{}.Stamp(&work.Spec.Template, s, "0"))
		if err == nil && nested {
			if training, err = w.cluster.Dynamic().Resource(trainingsKind).Namespace(job.Namespace).Create(ctx, training, metav1.CreateOptions{}); err == nil {
				work.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(training, training.GroupVersionKind())}
			}
		}
		if err == nil {
			_, err = w.cluster.BatchV1().Jobs(job.Namespace).Create(ctx, work, metav1.CreateOptions{})
		}
		return err
	})
}

func (w *world) batchJobs() int {
	list, err := w.cluster.BatchV1().Jobs(job.Namespace).List(w.t.Context(), metav1.ListOptions{})
	require.NoError(w.t, err)
	return len(list.Items)
}

func TestALaunchedOwnersFinishedPodsOutliveIt(t *testing.T) {
	for name, nested := range map[string]bool{"a Job": false, "a Job's owner": true} {
		t.Run(name, tale{
			members: 2, cluster: podtest.Options{Controllers: true}, origins: []string{"created"},
			setUp: func(w *world) { w.launchesAJob(nested); w.spec.Deciders = []int{0} },
			check: func(t *testing.T, w *world) {
				w.after(time.Minute)
				driver := w.pods()[0].Name
				require.NoError(t, w.cluster.Play(job.Namespace, driver, podtest.Script{}))
				w.endsAs(lifecycle.Succeeded, 1, time.Minute)
				w.after(time.Second)
				assert.Zero(t, w.batchJobs(), "or it would replace the worker")
				assert.Equal(t, []string{driver}, w.podNames())
				w.assertKeptForTheRetention(1)
			},
		}.tell)
	}
}

func TestWithoutTheRightToPatchAFinishedOwnerStaysForTheRetention(t *testing.T) {
	for _, nested := range []bool{false, true} {
		inWorldWith(t, podtest.Options{Controllers: true}, 2, func(t *testing.T, w *world) {
			w.client.Intercept(forbidden("patch", "pods"))
			w.script = always(podtest.Script{After: time.Minute})
			w.launchesAJob(nested)
			w.start()
			w.endsAs(lifecycle.Succeeded, 1, 2*time.Minute)
			assert.Len(t, w.logLines("patch pods"), 1)
			w.start()
			assert.Equal(t, 1, w.batchJobs())
			w.assertKeptForTheRetention(2)
			assert.Zero(t, w.batchJobs())
		})
	}
}

func TestAnOwnerThatStaysIsGivenNoReasonToRunAPodAgain(t *testing.T) {
	inWorldWith(t, podtest.Options{Controllers: true}, 2, func(t *testing.T, w *world) {
		w.client.Intercept(forbidden("patch", "pods"))
		created := 0
		w.script, w.webhook = always(runs), func(pod *corev1.Pod) error { withProxy(pod); created++; return nil }
		w.launchesAJob(false)
		w.start()
		w.after(time.Minute)
		for _, pod := range w.pods() {
			require.NoError(t, w.cluster.Play(job.Namespace, pod.Name, mainExits))
			w.after(20 * time.Minute)
		}
		w.after(45 * time.Minute)
		assert.Zero(t, w.batchJobs())
		assert.Empty(t, w.pods())
		assert.Equal(t, 2, created)
	})
}

func TestWithoutTheRightToPatchAnOwnerWhosePodsRunIsStillDeleted(t *testing.T) {
	inWorldWith(t, podtest.Options{Controllers: true}, 2, func(t *testing.T, w *world) {
		w.client.Intercept(forbidden("patch", "pods"))
		w.launchesAJob(false)
		w.spec.Deciders = []int{0}
		w.start()
		w.after(time.Minute)
		require.NoError(t, w.cluster.Play(job.Namespace, w.pods()[0].Name, podtest.Script{}))
		w.endsAs(lifecycle.Succeeded, 1, time.Minute)
		assert.Zero(t, w.batchJobs())
		assert.Len(t, w.logLines("lost with an owner"), 1)
	})
}
