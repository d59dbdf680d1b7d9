package stories

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

var (
	badImage  = podtest.Script{Fate: podtest.Waits, Reason: "InvalidImageName"}
	silent    = podtest.Script{Fate: podtest.Unreported}
	preempted = podtest.Script{Fate: podtest.Preempted, After: 10 * time.Second, StopAfter: time.Second, StopCode: 143}
)

// atFirst gives the first attempt's pods a script, and lets later ones succeed.
func atFirst(script func(member int) podtest.Script) func(int, int) podtest.Script {
	return func(attempt, member int) podtest.Script {
		if attempt > 1 {
			return podtest.Script{After: time.Second}
		}
		return script(member)
	}
}

func always(script podtest.Script) func(int, int) podtest.Script {
	return func(int, int) podtest.Script { return script }
}

func TestOnePreemptionCostsOneRetryHoweverItsPeersEnd(t *testing.T) {
	for name, peersExitAfter := range map[string]time.Duration{"peers first": 7 * time.Second, "peers last": 11 * time.Second} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 8, func(t *testing.T, w *world) {
				w.script = atFirst(func(member int) podtest.Script {
					if member == 5 {
						return preempted
					}
					return podtest.Script{After: peersExitAfter, ExitCode: 1}
				})
				w.opts.Backoff = 5 * time.Second // so that the cause stays in the status for a while
				w.start()
				victim := w.podName(5)
				assert.Equal(t, victim, w.after(12*time.Second).Pod)
				w.start()
				status := w.after(time.Minute)
				assert.Equal(t, lifecycle.Succeeded, status.State)
				assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, status.Retries)
			})
		})
	}
}

func TestRetriesBackOffByThemselvesUntilTheBudgetIsSpent(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var opened []time.Duration
		var restarting time.Time
		w.opts.Hooks.Transition = func(_ context.Context, _ grouping.Job, from, to lifecycle.Status) {
			if to.State == lifecycle.Restarting {
				restarting = time.Now()
			} else if from.State == lifecycle.Restarting {
				opened = append(opened, time.Since(restarting).Truncate(time.Second))
			}
		}
		w.script = always(preempted)
		w.start()
		status := w.after(time.Hour)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Equal(t, int32(4), status.Attempt)
		assert.Equal(t, []time.Duration{time.Second, 10 * time.Second, 20 * time.Second}, opened, "the first waits only for the pod to go")
	})
}

func TestANewRevisionDoesNotWaitOutABackoff(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.opts.Backoff, w.script = time.Hour, atFirst(func(int) podtest.Script { return preempted })
		w.start()
		assert.Equal(t, lifecycle.Restarting, w.after(time.Minute).State)
		w.edit(func() { w.spec.Revision++ })
		assert.Equal(t, lifecycle.Succeeded, w.after(time.Minute).State)
	})
}

func TestTheUsersFaultsHaveTheirOwnBudget(t *testing.T) {
	for _, budget := range []int32{0, 2} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.spec.MaxRetries, w.script = &lifecycle.Retries{User: budget, Infrastructure: 9}, always(podtest.Script{ExitCode: 1})
			w.start()
			status := w.after(10 * time.Minute)
			assert.Equal(t, lifecycle.Failed, status.State)
			assert.Equal(t, lifecycle.Retries{User: budget}, status.Retries)
			assert.Len(t, w.pods(), 1, "the failed pod stays for its logs")
		})
	}
}

func TestAJobThatCannotBeScheduledSaysSoAndRetriesAtItsDeadline(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.script = atFirst(func(int) podtest.Script { return podtest.Script{Fate: podtest.Unschedulable} })
		w.start()
		status := w.after(29 * time.Minute)
		assert.Equal(t, lifecycle.Pending, status.State)
		assert.Contains(t, status.Blocked, "scheduled")
		assert.Equal(t, lifecycle.Succeeded, w.after(2*time.Minute).State)
	})
}

func TestADeletionThatArrivesAsATombstoneIsNoticed(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.start()
		w.after(time.Minute)
		w.client.SetLag(time.Hour)
		w.remove(1)
		w.after(time.Second)
		w.client.DropWatches(podtest.Expired)
		w.client.SetLag(0)
		assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, w.after(time.Minute).Retries)
	})
}

func TestAPodThatFailedAfterAllocationIsOfferedRecoveryThenRecordedThenReleased(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var steps []string
		begin := time.Now()
		note := func(what string) {
			steps = append(steps, fmt.Sprintf("%s at %v, %d deletes", what, time.Since(begin).Truncate(time.Second), w.count("delete pods")))
		}
		w.opts.Hooks.Recover = func(context.Context, podsteward.Incident) (bool, error) { note("recover"); return true, nil }
		w.opts.Hooks.Evidence = func(_ context.Context, i podsteward.Incident) error {
			note("evidence of " + string(i.Evidence().Issue.Kind))
			return nil
		}
		w.script = atFirst(func(int) podtest.Script { return silent })
		w.start()
		assert.Contains(t, w.after(5*time.Minute+7*time.Second).Blocked, "Trying to recover")
		w.start()
		assert.Equal(t, lifecycle.Succeeded, w.after(5*time.Minute).State)
		assert.Equal(t, []string{
			"recover at 5m0s, 0 deletes", "recover at 5m5s, 0 deletes", "recover at 5m15s, 0 deletes",
			"evidence of FailedAfterAllocation at 5m35s, 0 deletes",
		}, steps)
	})
}

func TestAPodThatRecoversIsLeftAlone(t *testing.T) {
	for _, during := range []string{"recovery", "evidence", "informer lag"} {
		t.Run(during, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				heal := func(i podsteward.Incident) error { return w.cluster.Play(job.Namespace, i.PodName, runs) }
				switch during {
				case "recovery":
					w.opts.Hooks.Recover = func(_ context.Context, i podsteward.Incident) (bool, error) { return true, heal(i) }
				case "evidence":
					w.opts.Hooks.Evidence = func(_ context.Context, i podsteward.Incident) error { return heal(i) }
				}
				w.script = always(silent)
				w.start()
				if w.after(4 * time.Minute); during == "informer lag" {
					w.client.SetLag(10 * time.Minute)
					w.play(0, runs)
				}
				status := w.after(time.Hour)
				assert.Equal(t, []string{"1 Pending", "1 Running"}, w.history())
				assert.Empty(t, status.Blocked)
				assert.Zero(t, status.Recoveries)
				assert.Zero(t, w.count("delete pods"))
			})
		})
	}
}

func TestNothingIsDeletedUntilAllEvidenceIsSavedAndOneFailureStopsNoOther(t *testing.T) {
	for name, fault := range map[string]func() error{
		"no space":               func() error { return errors.New("no space") },
		"boom":                   func() error { panic("boom") },
		"did not return in time": func() error { time.Sleep(time.Minute); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 3, func(t *testing.T, w *world) {
				var saved, mended atomic.Int32
				w.opts.Hooks.Evidence = func(_ context.Context, i podsteward.Incident) error {
					if strings.HasSuffix(i.PodName, "-0") && mended.Load() == 0 {
						return fault()
					}
					saved.Add(1)
					return nil
				}
				w.script = always(badImage)
				w.start()
				blocked := w.after(10 * time.Minute).Blocked
				assert.Contains(t, blocked, name)
				assert.NotContains(t, blocked, "goroutine")
				assert.Equal(t, int32(2), saved.Load())
				assert.Zero(t, w.count("delete pods"))

				mended.Store(1)
				assert.Equal(t, "BadImage", w.after(2*time.Minute).Reason)
				assert.Equal(t, int32(3), saved.Load())
				assert.Empty(t, w.pods())
			})
		})
	}
}

func TestEvidenceIsSavedAgainForALatePodUnderTheSameName(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var saved atomic.Int32
		w.opts.Hooks.Evidence = func(ctx context.Context, i podsteward.Incident) error {
			if saved.Add(1) > 1 {
				return nil
			}
			pods, late := w.cluster.CoreV1().Pods(job.Namespace), template.DeepCopy()
			late.Name, late.Labels = i.PodName, i.Pod.Labels
			if err := pods.Delete(ctx, i.PodName, *metav1.NewDeleteOptions(0)); err != nil {
				return err
			}
			_, err := pods.Create(ctx, late, metav1.CreateOptions{})
			time.Sleep(time.Second)
			return err
		}
		w.script = always(badImage)
		w.start()

		assert.Equal(t, "BadImage", w.after(time.Minute).Reason)
		assert.Equal(t, int32(2), saved.Load())
	})
}

func TestAHoldKeepsTheStuckPodAndTheJobFailing(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.opts.Hold, w.script = time.Hour, always(badImage)
		w.start()
		status := w.after(59 * time.Minute)
		assert.Equal(t, lifecycle.Failing, status.State)
		assert.Contains(t, status.Blocked, "held for inspection")
		require.Len(t, w.pods(), 1)
		assert.Equal(t, status.Pod, w.pods()[0].Name)
		assert.Equal(t, lifecycle.Failed, w.after(2*time.Minute).State)
		assert.Empty(t, w.pods())
	})
}

func TestAnEventRuleActsThoughThePodNeverChanges(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var err error
		w.opts.Classifier, err = issues.New(issues.Options{Rules: []issues.Rule{
			{Name: "mount", Source: issues.SourceEvent, Reason: "FailedMount", Action: issues.ActionFail, Kind: "BadVolume"},
		}})
		require.NoError(t, err)
		w.opts.Hooks.Events = podsteward.FetchEvents(w.client.CoreV1())
		w.script = always(podtest.Script{Fate: podtest.Waits, Reason: "ContainerCreating"})
		w.start()
		assert.Equal(t, lifecycle.Pending, w.after(time.Minute).State)

		pod := w.pods()[0]
		_, err = w.cluster.CoreV1().Events(job.Namespace).Create(t.Context(), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: "mount"}, Reason: "FailedMount", Type: corev1.EventTypeWarning, LastTimestamp: metav1.Now(),
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.Equal(t, "BadVolume", w.after(time.Minute).Reason)
	})
}

func TestObserveOnlyAnnouncesEachIssueOnceAndActsOnNone(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		var noticed atomic.Int32
		w.opts.ObserveOnly, w.script = true, always(badImage)
		w.opts.Hooks.Issue = func(context.Context, podsteward.Incident) { noticed.Add(1) }
		w.start()
		assert.Contains(t, w.after(time.Hour).Blocked, "InvalidImageName")
		assert.Equal(t, []string{"1 Pending"}, w.history())
		assert.Equal(t, int32(3), noticed.Load())
	})
}

func TestObserveJudgesAnotherSystemsPodsAndOnlyReads(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		scheme, err := grouping.Preset("mlrun")
		require.NoError(t, err)
		pod := template.DeepCopy()
		pod.Name, pod.Labels = "theirs", map[string]string{"mlrun/project": job.Project, "mlrun/uid": job.Name}
		_, err = w.cluster.CoreV1().Pods(job.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
		require.NoError(t, err)
		require.NoError(t, w.cluster.Play(job.Namespace, pod.Name, podtest.Script{Fate: podtest.Unschedulable}))
		steward := attached(t.Context(), t, w.client, w.store, podsteward.Options{Scheme: scheme}, func(grouping.Job) {})

		began := time.Now()
		for action := issues.ActionWait; action == issues.ActionWait; {
			observation, err := steward.Observe(t.Context(), job)
			require.NoError(t, err)
			require.Len(t, observation.Causes, 1)
			if action = observation.Causes[0].Issue.Action; action == issues.ActionWait {
				require.Positive(t, observation.RequeueAfter)
				time.Sleep(observation.RequeueAfter)
			}
		}
		assert.InDelta(t, 30, time.Since(began).Minutes(), 0.1)
		w.locked(func() {
			delete(w.calls, "watch pods")
			delete(w.calls, "list events")
			assert.Equal(t, map[string]int{"list pods": 1, "get /version": 1}, w.calls)
		})
		_, err = steward.Sync(t.Context(), job, specOf(1))
		require.ErrorContains(t, err, "lacks a submission or a member key")
		w.locked(func() {
			assert.Equal(t, map[string]int{"list pods": 1, "get /version": 1, "get configmaps": 1}, w.calls, "Sync looks for a recorded abort")
		})
	})
}

func TestEventsAndMetricsTellTheStoryOfARetry(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var mu sync.Mutex
		counts := map[string]int{}
		count := func(name string) { mu.Lock(); defer mu.Unlock(); counts[name]++ }
		w.opts.Metrics = podsteward.Metrics{
			Transition: func(_, _ lifecycle.State) { count("transition") },
			Refusal:    func(current lifecycle.State) { count("refused in " + string(current)) },
			Issue:      func(kind issues.Kind) { count(string(kind)) },
			Teardown:   func(state lifecycle.State, _ time.Duration) { count("waited in " + string(state)) },
		}
		recorder := events.NewFakeRecorder(100)
		w.opts.Hooks = podsteward.Hooks{}.WithRecorder(recorder, func(context.Context, grouping.Job) runtime.Object { return &corev1.ConfigMap{} })
		w.script = atFirst(func(int) podtest.Script { return preempted })
		w.start()
		_, err := w.Abort(t.Context(), job, w.after(time.Minute).CurrentRun(), "")
		require.ErrorIs(t, err, lifecycle.ErrBackward)

		assert.Equal(t, map[string]int{
			"transition": 7, "refused in Succeeded": 1, "Disrupted": 1, "waited in Restarting": 1, "waited in Succeeding": 1,
		}, counts)
		var published []string
		for len(recorder.Events) > 0 {
			published = append(published, strings.Join(strings.Fields(<-recorder.Events)[:2], " "))
		}
		assert.Equal(t, []string{
			"Normal Pending", "Normal Running", "Warning Disrupted", "Warning Restarting",
			"Normal Pending", "Normal Running", "Normal Succeeding", "Normal Succeeded",
		}, published)
	})
}
