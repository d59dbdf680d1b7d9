package stories

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file has results that must be right with no option set.

func withProbe(pod *corev1.Pod) { pod.Spec.Containers[0].LivenessProbe = &corev1.Probe{} }

var probeKill = podtest.Script{Fate: podtest.FailsProbe, After: time.Minute}

func TestAProbesKillWithExit0IsAFailure(t *testing.T) {
	tale{
		members: 1,
		setUp:   func(w *world) { w.shape, w.script = withProbe, always(probeKill) },
		check: func(t *testing.T, w *world) {
			assert.Contains(t, w.endsAs(lifecycle.Failed, 1, 2*time.Minute).Message, "liveness probe")
		},
	}.tell(t)
}

func TestAnExit0WaitsForEventsThatCannotBeReadAndSaysSo(t *testing.T) {
	for outage, outcome := range map[time.Duration]lifecycle.State{20 * time.Minute: lifecycle.Failed, 2 * time.Hour: lifecycle.Succeeded} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.spec.Pod, w.script = podsWith(withProbe), always(probeKill)
			heal := w.client.Intercept(podtest.Fail("list", "events", -1, everyFailure["500"]))
			w.start()
			assert.Contains(t, w.after(10*time.Minute).Blocked, "Waiting for the events")
			w.after(outage)
			heal()
			w.endsAs(outcome, 1, 10*time.Minute)
			assert.Less(t, w.count("list events"), 40)
		})
	}
}

func TestASuccessThatAwaitsItsEventsOutranksTheDeadline(t *testing.T) {
	inWorld(t, 2, func(_ *testing.T, w *world) {
		w.spec.Pod, w.spec.Deadline, w.script = podsWith(withProbe), 10*time.Minute, always(podtest.Script{After: time.Minute})
		w.start()
		w.stop()
		w.after(20 * time.Minute)
		w.start()
		w.endsAs(lifecycle.Succeeded, 1, time.Minute)
	})
}

func TestARoleWithoutEventsRunsJobsAndTheLogSaysOnceWhatIsLost(t *testing.T) {
	inWorld(t, 50, func(t *testing.T, w *world) {
		w.client.Intercept(forbidden("list", "events"))
		w.spec.Pod, w.script = podsWith(withProbe), always(podtest.Script{After: time.Minute})
		w.start()
		status := w.endsAs(lifecycle.Succeeded, 1, 62*time.Second)
		assert.LessOrEqual(t, w.count("list events"), 16, "only those in flight at the first refusal")

		w.after(30 * time.Minute)
		_, err := w.Resubmit(t.Context(), job, status.CurrentRun(), "")
		require.NoError(t, err)
		w.endsAs(lifecycle.Succeeded, 2, 62*time.Second)
		require.Len(t, w.logLines("list events"), 1)
		assert.Contains(t, w.logLines("list events")[0], "killed for a probe")
		assert.NoError(t, w.lastError())
	})
}

func TestAMissingSecretIsNamedAndCostsNoRetry(t *testing.T) {
	const missing = `secret "creds" not found`
	tale{
		members: 1,
		setUp:   func(w *world) { w.script = always(podtest.Script{Fate: podtest.Waits, Reason: "ContainerCreating"}) },
		check: func(t *testing.T, w *world) {
			w.after(time.Minute)
			pod, now := w.pods()[0], metav1.Now()
			_, err := w.cluster.CoreV1().Events(job.Namespace).Create(t.Context(), &corev1.Event{
				ObjectMeta: metav1.ObjectMeta{Name: "mount"}, Type: corev1.EventTypeWarning, FirstTimestamp: now, LastTimestamp: now,
				InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
				Reason:         "FailedMount", Message: `MountVolume.SetUp failed for volume "v" : ` + missing,
			}, metav1.CreateOptions{})
			require.NoError(t, err)
			assert.Contains(t, w.endsAs(lifecycle.Failed, 1, 5*time.Minute).Message, missing)
		},
	}.tell(t)
}

func TestALaunchThatOutlastsItsTimeoutBesideItsMembersCostsNothing(t *testing.T) {
	for _, members := range []int{0, 2} {
		forEachCase(t, members, map[string]func(context.Context) error{
			"it is cut short":        func(ctx context.Context) error { return pause(ctx, time.Hour) },
			"it ignores its context": func(context.Context) error { time.Sleep(5 * time.Minute); return nil },
		}, func(t *testing.T, w *world, linger func(context.Context) error) {
			launched := w.launchWith(func(ctx context.Context, n int, s grouping.Submission) error {
				return errors.Join(w.createsMembers(2)(ctx, n, s), linger(ctx))
			})
			w.startTwo()
			status := w.after(10 * time.Minute)
			assert.Equal(t, lifecycle.Running, status.State)
			assert.True(t, status.LaunchDone)
			assert.Len(t, launched(), 1)
			assert.Equal(t, 2, w.undeleted())
		})
	}
}

func TestAQueuedGangKeepsItsPlace(t *testing.T) {
	tale{
		members: 2,
		setUp: func(w *world) {
			w.script = always(podtest.Script{Fate: podtest.Unschedulable, Message: "pod group is not ready"})
			w.shape = func(pod *corev1.Pod) {
				pod.Spec.SchedulerName = "volcano"
				metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "scheduling.volcano.sh/queue-name", "research")
			}
		},
		check: func(t *testing.T, w *world) {
			status := w.after(12 * time.Hour)
			assert.Equal(t, "1 Pending", fmt.Sprint(status.Attempt, " ", status.State))
			assert.Contains(t, status.Blocked, `queue "research"`)
		},
	}.tell(t)
}

func TestAFailureThatIsPassedOverIsAnnounced(t *testing.T) {
	for name, passOver := range map[string]func(*podsteward.Spec){
		"followers": func(s *podsteward.Spec) { s.Deciders = []int{0} },
		"ignored":   func(s *podsteward.Spec) { s.OnIssue = respond(podsteward.IgnoreIssue) },
	} {
		var told, counted []issues.Kind
		t.Run(name, tale{
			members: 3,
			setUp: func(w *world) {
				told, counted = nil, nil
				passOver(&w.spec)
				w.script = func(_, member int) podtest.Script {
					return []podtest.Script{runs, {After: time.Minute, ExitCode: 137, Reason: "OOMKilled"}, runs}[member]
				}
				w.opts.Hooks.Issue = func(_ context.Context, i podsteward.Incident) { w.locked(func() { told = append(told, i.Issue.Kind) }) }
				w.opts.Metrics.Issue = func(kind issues.Kind) { w.locked(func() { counted = append(counted, kind) }) }
			},
			check: func(t *testing.T, w *world) {
				// The last fails just as the job succeeds.
				w.after(time.Hour)
				pods := w.pods()
				require.NoError(t, w.cluster.Play(job.Namespace, pods[2].Name, podtest.Script{ExitCode: 1}))
				require.NoError(t, w.cluster.Play(job.Namespace, pods[0].Name, podtest.Script{After: time.Millisecond}))
				w.endsAs(lifecycle.Succeeded, 1, time.Minute)
				w.locked(func() {
					assert.Equal(t, []issues.Kind{issues.KindOutOfMemory, issues.KindFailed}, slices.Compact(told))
					assert.Equal(t, []issues.Kind{issues.KindOutOfMemory, issues.KindFailed}, slices.Compact(counted))
				})
			},
		}.tell)
	}
}

func TestADisruptionOfALongRunCostsNoRetryUnlessABudgetIsSet(t *testing.T) {
	type disruption struct {
		play   func(*world)
		after  time.Duration
		budget *lifecycle.Retries
		cost   int32
	}
	plays := func(script podtest.Script) func(*world) {
		return func(w *world) { require.NoError(w.t, w.cluster.Play(job.Namespace, w.pods()[0].Name, script)) }
	}
	drain := func(w *world) {
		require.NoError(w.t, w.cluster.PolicyV1().Evictions(job.Namespace).Evict(w.t.Context(), &policyv1.Eviction{ObjectMeta: w.pods()[0].ObjectMeta}))
	}
	const long = 16 * time.Minute
	cases := map[string]disruption{
		"a drain":              {play: drain, after: long},
		"a preemption":         {play: plays(preempted), after: long},
		"a reboot":             {play: plays(podtest.Script{Fate: podtest.Rebooted}), after: long},
		"a node's shutdown":    {play: plays(podtest.Script{Fate: podtest.Evicted, Reason: "Terminated", Message: "Pod was terminated in response to imminent node shutdown."}), after: long},
		"a lost node":          {play: plays(podtest.Script{Fate: podtest.NodeLost}), after: long},
		"pressure":             {play: plays(podtest.Script{Fate: podtest.Evicted}), after: long, cost: 1},
		"pressure, and exit 0": {play: plays(podtest.Script{Fate: podtest.Evicted, StopAfter: time.Second}), after: long, cost: 1},
		"an early drain":       {play: drain, after: 14 * time.Minute, cost: 1},
		"a budget":             {play: drain, after: long, budget: &lifecycle.Retries{Infrastructure: 3}, cost: 1},
	}
	for name, response := range map[string]podsteward.Response{"restart": podsteward.DefaultResponse, "replacement": podsteward.ReplacePod} {
		t.Run(name, func(t *testing.T) {
			forEachCase(t, 1, cases, func(t *testing.T, w *world, c disruption) {
				w.spec.MaxRetries, w.spec.OnIssue, w.opts.ForceAfter = c.budget, respond(response), new(time.Duration)
				w.start()
				for range 4 {
					w.after(c.after)
					old := w.pods()[0].UID
					c.play(w)
					w.within(10*time.Minute, job, func(s lifecycle.Status) bool {
						return s.State.Terminal() || len(w.pods()) == 1 && w.pods()[0].UID != old
					})
				}
				status := w.after(time.Second)
				assert.Equal(t, c.cost == 0, status.State == lifecycle.Running, "%+v", status)
				if response == podsteward.DefaultResponse {
					assert.Equal(t, 3*c.cost, status.Retries.Infrastructure)
				}
			})
		})
	}
}

func TestABudgetOf0IsNamedInTheFailure(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.MaxRetries, w.script = &lifecycle.Retries{User: 2}, always(preempted)
		w.start()
		assert.Contains(t, w.endsAs(lifecycle.Failed, 1, time.Minute).Message, "MaxRetries.Infrastructure is 0")
	})
}

func heldBy(finalizers ...string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Finalizers = finalizers }
}

func TestAFinalizerOnAStoppedPodWithholdsNoSuccessOrFailure(t *testing.T) {
	for name, c := range map[string]struct {
		scripts []podtest.Script
		outcome lifecycle.State
	}{
		"it never ran":   {[]podtest.Script{{Fate: podtest.Unschedulable}, runs}, lifecycle.Failed},
		"it had to stop": {[]podtest.Script{{After: time.Minute}, runs}, lifecycle.Succeeded},
	} {
		t.Run(name, tale{
			members: 2,
			setUp: func(w *world) {
				w.shape, w.spec.Deciders, w.spec.MaxRetries = heldBy("example.com/hold"), []int{0}, &lifecycle.Retries{}
				w.script = func(_, member int) podtest.Script { return c.scripts[member] }
			},
			check: func(t *testing.T, w *world) {
				w.endsAs(c.outcome, 1, 32*time.Minute)
				if w.edit(func() { w.finalize = true }); !w.spec.External {
					assert.Contains(t, w.after(time.Minute).Blocked, "example.com/hold")
					assert.False(t, w.lastResult().Finalized)
				}
			},
		}.tell)
	}
}

func TestAnAbortAndASuccessorWaitForAFinalizerButASuccessorNotForKueues(t *testing.T) {
	const kueue = "kueue.x-k8s.io/managed"
	for name, response := range map[string]podsteward.Response{"restart": podsteward.DefaultResponse, "replacement": podsteward.ReplacePod} {
		t.Run(name, func(t *testing.T) {
			forEachCase(t, 1, map[string][]string{"Kueue's": {kueue}, "another": {"example.com/hold"}, "both": {kueue, "example.com/hold"}},
				func(t *testing.T, w *world, finalizers []string) {
					w.spec.Pod, w.spec.OnIssue, w.spec.TrackPods = podsWith(heldBy(finalizers...)), respond(response), true
					w.start()
					w.after(time.Minute)
					w.locked(func() { clear(w.livePods) }) // it may stay beside its successor, once it has stopped
					w.play(0, preempted)
					if status := w.after(5 * time.Minute); slices.Equal(finalizers, []string{kueue}) {
						assert.ElementsMatch(t, []corev1.PodPhase{corev1.PodFailed, corev1.PodRunning}, w.phases())
					} else {
						assert.Contains(t, status.Blocked, "example.com/hold")
						assert.Len(t, w.pods(), 1)
					}
					w.abort()
					assert.Equal(t, lifecycle.Aborting, w.after(time.Hour).State)
				})
		})
	}
}

func TestATeardownOnADeadNodeNamesItAndTheRemedy(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.start()
		w.after(time.Minute)
		require.NoError(t, w.cluster.SetNodeDown("node-1", true))
		assert.Contains(t, w.after(time.Hour).Blocked, "node node-1 (if it is down for good, delete the Node or taint it out-of-service)")
	})
}

// troubled is a kind whose List or Delete calls trouble.
type troubled struct {
	onList, onDelete func(context.Context)
}

func (r troubled) List(ctx context.Context, namespace string, selector labels.Selector) ([]metav1.Object, error) {
	name, _ := selector.RequiresExactMatch("podsteward.dev/job")
	if name == job.Name {
		return nil, nil
	}
	if r.onList != nil {
		r.onList(ctx)
	}
	obj := &metav1.ObjectMeta{Namespace: namespace, Name: "leftover"}
	return []metav1.Object{obj}, grouping.Scheme{}.Stamp(obj, grouping.Submission{Job: jobNamed(name), ID: "old"}, "")
}

func (r troubled) Delete(ctx context.Context, _ metav1.Object) error {
	r.onDelete(ctx)
	return nil
}

func TestACallbackThatHangsOrPanicsHoldsUpNoOtherJob(t *testing.T) {
	places := map[string]func(*world, *podsteward.Spec, func(context.Context)){
		"Spec.Pod": func(_ *world, s *podsteward.Spec, trouble func(context.Context)) {
			s.Pod = func(ctx context.Context, _ podsteward.Member) (*corev1.Pod, error) {
				trouble(ctx)
				return template, ctx.Err()
			}
		},
		"Spec.Prepare": func(_ *world, s *podsteward.Spec, trouble func(context.Context)) {
			s.Prepare = func(ctx context.Context, _ grouping.Submission) error { trouble(ctx); return ctx.Err() }
		},
		"Resource.List": func(w *world, _ *podsteward.Spec, trouble func(context.Context)) {
			w.opts.Resources = []deletion.Resource{troubled{onList: trouble}}
		},
		"Resource.Delete": func(w *world, _ *podsteward.Spec, trouble func(context.Context)) {
			w.opts.Resources = []deletion.Resource{troubled{onDelete: trouble}}
		},
	}
	for saying, hangs := range map[string]bool{"did not return in time": true, "panicked": false} {
		t.Run(saying, func(t *testing.T) {
			forEachCase(t, 1, places, func(t *testing.T, w *world, place func(*world, *podsteward.Spec, func(context.Context))) {
				spec := specOf(1)
				place(w, &spec, func(context.Context) {
					if !hangs {
						panic("boom")
					}
					<-t.Context().Done()
				})
				w.workers, w.spec.Suspend, w.script = 3, true, always(podtest.Script{After: time.Minute})
				w.start()
				for i := range 6 {
					other := jobNamed(fmt.Sprint("troubled-", i))
					w.locked(func() { w.neighbours[other] = &neighbour{spec, runs} })
					w.enqueue(other)
				}
				w.after(5 * time.Minute)
				assert.Contains(t, w.statusOf(jobNamed("troubled-0")).Blocked, saying)
				w.edit(func() { w.spec.Suspend = false })
				w.endsAs(lifecycle.Succeeded, 1, 62*time.Second)
			})
		})
	}
}

func TestAKindThatIsNotInstalledHasNoObjects(t *testing.T) {
	notFound := apierrors.NewGenericServerResponse(http.StatusNotFound, "GET", trainingsKind.GroupResource(), "", "404 page not found", 0, true)
	forEachCase(t, 1, map[string]func(*world) (blocked string){
		"not installed": func(*world) string { return "" },
		"a proxy has lost its route": func(w *world) string {
			w.useCustomResource()
			return "the server has that kind in example.com/v1"
		},
		"discovery fails too": func(w *world) string {
			w.client.Intercept(podtest.Fail("get", "/apis", -1, notFound))
			return "discovery failed"
		},
	}, func(t *testing.T, w *world, arrange func(*world) string) {
		blocked := arrange(w)
		w.client.Intercept(podtest.Fail("list", trainingsKind.Resource, -1, notFound))
		w.opts.Resources, w.script = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), trainingsKind)}, always(podtest.Script{})
		w.start()
		status := w.after(time.Minute)
		assert.Equal(t, blocked == "", status.State == lifecycle.Succeeded)
		assert.Contains(t, status.Blocked, blocked)
	})
}
