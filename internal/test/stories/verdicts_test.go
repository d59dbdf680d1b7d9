package stories

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func classifierOf(t *testing.T, opts issues.Options) *issues.Classifier {
	t.Helper()
	classifier, err := issues.New(opts)
	require.NoError(t, err)
	return classifier
}

func TestTheMemberThatNeverStartedIsBlamedBeforeThePeersThatTimedOutOnIt(t *testing.T) {
	forEachCase(t, 4, map[string]podtest.Script{
		"no node":    {Fate: podtest.Unschedulable},
		"pulls fail": {Fate: podtest.Waits, Message: "429 Too Many Requests"},
	}, func(t *testing.T, w *world, stuck podtest.Script) {
		w.script = atFirst(func(member int) podtest.Script {
			if member == 3 {
				return stuck
			}
			return podtest.Script{After: 10 * time.Minute, ExitCode: 1}
		})
		w.start()
		assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, w.endsAs(lifecycle.Succeeded, 2, time.Hour).Retries)
	})
}

func TestARuleAppliesToAFollowersExit(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.opts.Classifier = classifierOf(t, issues.Options{Rules: []issues.Rule{{
			Name: "gpu-fault", Source: issues.SourceExit, Message: "uncorrectable ECC", Action: issues.ActionRetry, Blame: issues.BlameInfrastructure,
		}}})
		w.spec.Deciders = []int{2}
		w.script = firstMember(podtest.Script{After: time.Minute, ExitCode: 1, Message: "uncorrectable ECC error"})
		w.start()
		w.endsAs(lifecycle.Succeeded, 2, 5*time.Minute)
	})
}

func TestAWaitWithNoTimerIsReported(t *testing.T) {
	forEachCase(t, 2, map[string]func(*world){
		"fetch-data": func(w *world) {
			w.spec.Pod = podsWith(func(pod *corev1.Pod) {
				pod.Spec.InitContainers = []corev1.Container{{Name: "fetch-data", Image: "fetcher"}}
			})
			w.script = always(podtest.Script{Fate: podtest.Runs, Container: "fetch-data"})
		},
		"mesh": func(w *world) {
			w.spec.Pod = podsWith(func(pod *corev1.Pod) {
				pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "mesh", Image: "proxy"})
			})
			w.script = always(podtest.Script{Container: "main", After: time.Minute})
		},
	}, func(t *testing.T, w *world, arrange func(*world)) {
		arrange(w)
		w.start()
		status := w.after(3 * time.Hour)
		assert.Contains(t, status.Blocked, filepath.Base(t.Name()), "it names the container")
		assert.True(t, status.State.Active())
		assert.Zero(t, status.Retries)
	})
}

// The new controller first sees the pod while it stops, or once it has exited 0 under a finalizer.
func TestADeletionDuringARestartIsNoSuccess(t *testing.T) {
	for name, downtime := range map[string]time.Duration{"stopping": time.Second, "stopped": 30 * time.Second} {
		t.Run(name, func(t *testing.T) {
			forEachCase(t, 1, everyHook, func(t *testing.T, w *world, set func(*podsteward.Hooks, func(context.Context) error)) {
				set(&w.opts.Hooks, func(ctx context.Context) error { return pause(ctx, 8*time.Second) })
				w.spec.TrackPods = name == "stopped"
				w.script = atFirst(func(int) podtest.Script { return podtest.Script{Fate: podtest.Runs, StopAfter: 5 * time.Second} })
				w.start()
				w.after(time.Minute)
				w.stop()
				w.remove(0)
				w.after(downtime)
				w.start()
				assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, w.endsAs(lifecycle.Succeeded, 2, 5*time.Minute).Retries)
			})
		})
	}
}

func TestOnlyEventsTellThatAProbeOrAHookKilledAContainer(t *testing.T) {
	probe := func(pod *corev1.Pod) { pod.Spec.Containers[0].LivenessProbe = &corev1.Probe{} }
	hook := func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{}}
	}
	type kill struct {
		edit   func(*corev1.Pod)
		script podtest.Script
		// failedReads is how many reads of events fail first. All do if it is negative.
		failedReads int
		want        lifecycle.State
		says        string
	}
	forEachCase(t, 1, map[string]kill{
		"probe, exit 0":                  {edit: probe, script: podtest.Script{Fate: podtest.FailsProbe}, want: lifecycle.Failed, says: "liveness probe"},
		"probe, exit 137":                {edit: probe, script: podtest.Script{Fate: podtest.FailsProbe, ExitCode: 137}, want: lifecycle.Failed, says: "liveness probe"},
		"hook, exit 0":                   {edit: hook, script: podtest.Script{Fate: podtest.FailsHook}, want: lifecycle.Failed, says: "postStart hook"},
		"hook, exit 137":                 {edit: hook, script: podtest.Script{Fate: podtest.FailsHook, ExitCode: 137}, want: lifecycle.Failed, says: "postStart hook"},
		"probe, exit 0, events are late": {edit: probe, script: podtest.Script{Fate: podtest.FailsProbe}, failedReads: 2, want: lifecycle.Failed, says: "liveness probe"},
		"probe, exit 137, events fail":   {edit: probe, script: podtest.Script{Fate: podtest.FailsProbe, ExitCode: 137}, failedReads: -1, want: lifecycle.Failed, says: "137"},
		"a probe that kills nothing":     {edit: probe, want: lifecycle.Succeeded},
	}, func(t *testing.T, w *world, c kill) {
		w.client.Intercept(podtest.Fail("list", "events", c.failedReads, everyFailure["500"]))
		c.script.After = 10 * time.Second
		w.spec.Pod, w.script = podsWith(c.edit), always(c.script)
		w.start()
		assert.Contains(t, w.endsAs(c.want, 1, time.Minute).Message, c.says)
	})
}

func TestAPodWithNoProbeOrHookSucceedsWithoutAReadOfItsEvents(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.script = everyEnding["success"].script
		w.start()
		w.endsAs(lifecycle.Succeeded, 1, time.Minute)
		assert.Zero(t, w.count("list events"))
	})
}

func TestObserveLetsNoSparkExecutorDecideAndWarnsOfTheFirstSync(t *testing.T) {
	forEachCase(t, 1, map[string]bool{"executor": false, "driver": true}, func(t *testing.T, w *world, driverIsKilled bool) {
		w.script = always(runs)
		steward := attached(t.Context(), t, w.client, w.store, podsteward.Options{}, func(grouping.Job) {})
		for _, role := range []string{"driver", "executor"} {
			pod := template.DeepCopy()
			pod.Name, pod.Labels, pod.Spec.RestartPolicy = role, map[string]string{"spark-role": role}, corev1.RestartPolicyNever
			require.NoError(t, grouping.Scheme{}.Stamp(pod, grouping.Submission{Job: job, ID: "spark"}, ""))
			_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
			require.NoError(t, err)
		}
		w.after(time.Minute)
		require.NoError(t, w.cluster.Play(job.Namespace, filepath.Base(t.Name()), podtest.Script{ExitCode: 137, Reason: "OOMKilled"}))
		w.after(time.Minute)

		observation, err := steward.Observe(t.Context(), job)
		require.NoError(t, err)
		assert.Contains(t, observation.Warning, "Spec.Adopt")
		assert.Equal(t, driverIsKilled, slices.ContainsFunc(observation.Causes, func(cause podsteward.Incident) bool {
			return cause.Issue.Action == issues.ActionFail || cause.Issue.Action == issues.ActionRetry
		}), "%+v", observation.Causes)
	})
}

func TestObserveWarnsOfNothingForAStewardsOwnPods(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.start()
		w.after(time.Minute)
		observation, err := attached(t.Context(), t, w.client, w.store, podsteward.Options{}, func(grouping.Job) {}).Observe(t.Context(), job)
		require.NoError(t, err)
		assert.Zero(t, observation)
	})
}
